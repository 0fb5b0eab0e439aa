#include "builder/inputs/apt/install/batches.h"
#include "builder/inputs/apt/install/keystore.h"
#include "sbom/metadata/deb_copyright.h"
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

TEST(licence_names_are_translated_and_never_guessed)
{
	static const char *const cases[][2] = {
		{ "GPL-2+", "GPL-2.0-or-later" },
		{ "lgpl-2.1", "LGPL-2.1-only" },
		{ "Expat", "MIT" },
		{ "Apache-2 or BSD-3-clause", "Apache-2.0 OR BSD-3-Clause" },
		{ "GPL-1+ or Artistic, and Zlib",
		  "(GPL-1.0-or-later OR LicenseRef-Artistic) AND Zlib" },
		{ "Apache-2.0 with LLVM exception", "Apache-2.0 WITH LLVM-exception" },
		{ "GPL-2+ with OpenSSL exception",
		  "LicenseRef-GPL-2-or-later-with-OpenSSL-exception" },
		{ "GFDL-NIV-1.3+", "GFDL-1.3-no-invariants-or-later" },
		{ "GPL", "LicenseRef-GPL" },
		{ "public domain", "LicenseRef-public-domain" },
	};
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *text = arena_printf(&arena,
						"Format: copyright-format/1.0/\n\nFiles: "
						"*\nLicense: %s\n text\n\nLicense: ISC\n unused\n",
						cases[i][0]);

		assert_string_equal(copyright_license(&arena, str_from(text)), cases[i][1]);
	}
	assert_null(
		copyright_license(&arena, str_from("This is free software.\n\nLicense: GPL-2\n")));
	assert_null(copyright_license(
		&arena, str_from("Format: dep5\n\nFiles: *\nLicense:\n MIT style\n")));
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
	  cmocka_unit_test(licence_names_are_translated_and_never_guessed),
	  cmocka_unit_test(pre_depends_come_in_earlier_batches),
	  cmocka_unit_test(key_stores_made_on_two_days_become_one))
