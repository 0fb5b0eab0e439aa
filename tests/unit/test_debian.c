#include "builder/inputs/apt/install/batches.h"
#include "builder/inputs/apt/install/keystore.h"
#include "sbom/versions/deb.h"
#include "tests/unit/unit.h"

TEST(versions_follow_dpkgs_order)
{
	static const char *const ascending[] = { "1.0~~", "1.0~rc1",  "1.0",  "1.0-1~deb12u1",
						 "1.0-1", "1.0-1+b1", "1.0a", "1.0+dfsg",
						 "1.9",	  "1.10",     "1:0.1" };

	for (size_t i = 0; i < ARRAY_LEN(ascending); i++)
		for (size_t j = 0; j < ARRAY_LEN(ascending); j++)
			assert_int_equal(deb_version_compare(ascending[i], ascending[j]),
					 COMPARE(i, j));
	assert_int_equal(deb_version_compare("0:1.00-0", "1.0"), 0);
}

TEST(pre_depends_come_in_earlier_batches)
{
	static const struct deb_package packages[] = {
		{ "app", "1", .pre_depends = "absent | tool", .depends = "data" },
		{ "data", "1" },
		{ "dpkg", "1", .depends = "libc (>= 1)", .essential = true },
		{ "libc", "1" },
		{ "real-tool", "1", .pre_depends = "runtime", .provides = "tool" },
		{ "runtime", "1", .pre_depends = "libc" },
	};
	AUTO(arena) arena = { 0 };
	AUTO(buf) order = { 0 };
	struct catalog pinned = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(packages); i++)
		catalog_add(&arena, &pinned, &packages[i]);
	struct batches batches = batches_plan(&arena, &(struct catalog){ 0 }, &pinned, false);

	vec_each (batch, &batches) {
		vec_each (package, &batch->packages)
			buf_printf(&order, "%s ", (*package)->name);
		buf_puts(&order, batch->is_bootstrap ? "|| " : "| ");
	}
	assert_string_equal(order.data, "dpkg libc || runtime | real-tool | app data | ");
}

TEST(key_stores_made_on_two_days_become_one)
{
	char keystore[] = "\xfe\xed\xfe\xed\0\0\0\2\0\0\0\1"
			  "\0\0\0\2"
			  "\0\1a"
			  "12345678"
			  "\0\1X"
			  "\0\0\0\1c"
			  "checksum of 20 bytes";
	const struct str whole = { keystore, sizeof(keystore) - 1 };
	struct str first = { 0 }, second = { 0 };
	AUTO(arena) arena = { 0 };

	assert_true(keystore_set_dates(&arena, whole, 1, &first));
	keystore[20] = keystore[whole.len - 1] = '!';
	assert_true(keystore_set_dates(&arena, whole, 1, &second));
	assert_true(str_eq(first, second));
	assert_memory_equal(first.ptr + 19, "\0\0\0\0\0\0\3\xe8", 8);
	for (size_t len = 0; len < whole.len; len++)
		assert_false(keystore_set_dates(&arena, (struct str){ keystore, len }, 1, &second));
}

RUN_TESTS(cmocka_unit_test(versions_follow_dpkgs_order),
	  cmocka_unit_test(pre_depends_come_in_earlier_batches),
	  cmocka_unit_test(key_stores_made_on_two_days_become_one))
