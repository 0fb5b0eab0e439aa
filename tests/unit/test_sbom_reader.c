#include "sbom/diff.h"
#include "sbom/formats/cyclonedx.h"
#include "sbom/formats/reader.h"
#include "sbom/formats/spdx.h"
#include "sbom/packages/table.h"
#include "sbom/purl.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define LIBSSL \
	"pkg:deb/debian/libssl3@3.0-1%2Bb1?arch=amd64&distro=debian-12&upstream=openssl%403.0-1"

static struct inventory sample(struct arena *arena)
{
	struct inventory inventory = { "app",	   "1",
				       "amd64",	   digest_of(str_from("image")),
				       86400,	   { "debian", "12" },
				       .size = 900 };
	struct component library = { "deb",
				     "libssl3",
				     "3.0-1+b1",
				     LIBSSL,
				     "openssl",
				     "3.0-1",
				     "Team <team@example.com>",
				     "https://example.com/",
				     "TLS",
				     "Apache-2.0 OR LicenseRef-Own",
				     .origin = origin_of_package("deb", "libssl3"),
				     .size = 700 };
	struct component program = { "npm", "@a/b", "1.0.0", "pkg:npm/%40a/b@1.0.0",
				     .requested = true };

	library.artifact.digest = digest_of(str_from("deb"));
	strings_push(arena, &program.depends_on, LIBSSL);
	vec_push(arena, &inventory.components, program);
	vec_push(arena, &inventory.components, library);
	inventory_settle(arena, &inventory);
	return inventory;
}

static cJSON *(*const writers[])(const struct inventory *) = { spdx_document, cyclonedx_document };

static void check_round_trips(struct arena *arena, const struct inventory *written)
{
	for (size_t i = 0; i < ARRAY_LEN(writers); i++) {
		AUTO(error) err = { 0 };
		AUTO_JSON document = writers[i](written);
		struct inventory read;

		assert_succeeds(sbom_parse(arena, json_print(arena, document), &read, &err), &err);
		assert_int_equal(inventory_diff(arena, written, &read).unchanged,
				 written->components.len);
		for (size_t j = 0; j < ARRAY_LEN(writers); j++) {
			AUTO_JSON before = writers[j](written);
			AUTO_JSON after = writers[j](&read);

			assert_string_equal(json_print(arena, after).ptr,
					    json_print(arena, before).ptr);
		}
	}
}

TEST(test_either_format_reads_back_all_that_both_are_written_from)
{
	AUTO(arena) arena = { 0 };
	struct inventory inventory = sample(&arena);

	check_round_trips(&arena, &inventory);
}

static const char *one_of(unsigned *seed, struct strings choices)
{
	return choices.items[rand_r(seed) % choices.len];
}

static const char *awkward_word(struct arena *arena, unsigned *seed)
{
	const struct strings pieces =
		STRINGS("a", "é", "+", "%", "@", "?", "#", "\"", "\\", "~", "=", "&");

	return arena_printf(arena, "x%s%s1", one_of(seed, pieces), one_of(seed, pieces));
}

static struct component random_component(struct arena *arena, unsigned *seed)
{
	struct purl purl = { one_of(seed, STRINGS("deb", "npm", "pypi", "generic")),
			     .name = awkward_word(arena, seed),
			     .version = awkward_word(arena, seed) };
	bool is_deb = streq(purl.type, "deb");
	struct component component = {
		purl.type,
		.version = purl.version,
		.supplier =
			one_of(seed, STRINGS(NULL, "Zoë", "A (B) C", "A: \"B\" <a@example.com>")),
		.homepage = one_of(seed, STRINGS(NULL, "https://example.com/a?b=%20")),
		.summary = one_of(seed, STRINGS(NULL, "two\nlines", "NONE")),
		.license =
			one_of(seed, STRINGS(NULL, "MIT", "LicenseRef-a", "Zlib AND (ISC OR MIT)",
					     "GPL-2.0-only WITH Classpath-exception-2.0")),
		.origin = origin_parse(rand_r(seed) % 2 ? awkward_word(arena, seed) : NULL),
		.requested = rand_r(seed) % 2,
		.size = rand_r(seed) % 3,
	};

	purl.namespace = is_deb					       ? "debian"
			 : streq(purl.type, "npm") && rand_r(seed) % 2 ? "@scope"
								       : NULL;
	if (is_deb) {
		component.source_name = "source";
		component.source_version = awkward_word(arena, seed);
		strings_pushf(arena, &purl.qualifiers, "upstream=source@%s",
			      component.source_version);
	}
	if (rand_r(seed) % 2)
		component.artifact.digest = digest_of(str_from(purl.name));
	purl_normalize(arena, &purl);
	component.name = purl_package_name(arena, &purl);
	component.purl = purl_format(arena, &purl);
	return component;
}

TEST(test_random_inventories_survive_both_formats)
{
	for (unsigned round = 1; round <= 50; round++) {
		AUTO(arena) arena = { 0 };
		struct inventory inventory = sample(&arena);
		unsigned seed = round;

		for (unsigned i = 0; i < round % 20; i++)
			vec_push(&arena, &inventory.components, random_component(&arena, &seed));
		vec_each (component, &inventory.components)
			while (rand_r(&seed) % 2)
				strings_push(
					&arena, &component->depends_on,
					inventory.components
						.items[rand_r(&seed) % inventory.components.len]
						.purl);
		inventory_settle(&arena, &inventory);
		check_round_trips(&arena, &inventory);
	}
}

static void read_and_compare(const cJSON *document)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct inventory read;

	if (sbom_parse(&arena, json_print(&arena, document), &read, &err))
		assert_int_equal(inventory_diff(&arena, &read, &read).len, 0);
	else
		assert_int_equal(err.fault, FAULT_INPUT);
}

static void spoil_each_value(const cJSON *document, cJSON *parent)
{
	for (cJSON *value = parent->child; value; value = value->next) {
		const cJSON saved = *value;

		for (int type = cJSON_False; type <= cJSON_Object; type <<= 1) {
			value->type = type;
			value->valuestring = type == cJSON_String ? "" : NULL;
			value->child = NULL;
			read_and_compare(document);
		}
		*value = saved;
		spoil_each_value(document, value);
	}
}

TEST(test_any_value_of_the_wrong_type_is_passed_over_or_refused)
{
	for (size_t i = 0; i < ARRAY_LEN(writers); i++) {
		AUTO(arena) arena = { 0 };
		struct inventory inventory = sample(&arena);
		AUTO_JSON document = writers[i](&inventory);

		spoil_each_value(document, document);
	}
}

static struct component read_one(struct arena *arena, const char *purl, const char *version)
{
	AUTO_JSON document = JSON_OBJECT(
		{ "bomFormat", json_string("CycloneDX") }, { "specVersion", json_string("1.6") },
		{ "components", JSON_ARRAY(JSON_OBJECT({ "name", json_string("a") },
						       { "purl", json_string(purl) },
						       { "version", json_string(version) })) });
	AUTO(error) err = { 0 };
	struct inventory read;

	assert_succeeds(sbom_parse(arena, json_print(arena, document), &read, &err), &err);
	assert_int_equal(read.components.len, 1);
	return read.components.items[0];
}

TEST(test_a_range_or_a_placeholder_is_not_taken_for_a_version)
{
	static const struct {
		const char *purl, *stated, *version, *range;
	} cases[] = {
		{ "pkg:pypi/a" },
		{ "pkg:pypi/a", "UNKNOWN" },
		{ "pkg:golang/a@(devel)" },
		{ "pkg:pypi/a", ">=1.26,<1.26.6", .range = ">=1.26,<1.26.6" },
		{ "pkg:pypi/a", "~=1.2", .range = "~=1.2" },
		{ "pkg:pypi/a", "==1.*", .range = "==1.*" },
		{ "pkg:npm/a@%5E1.2.0", "1.2.0", .range = "^1.2.0" },
		{ "pkg:npm/a@1.x", .range = "1.x" },
		{ "pkg:npm/a@latest", .range = "latest" },
		{ "pkg:maven/g/a", "[1.0,2.0)", .range = "[1.0,2.0)" },
		{ "pkg:maven/g/a", "1.+", .range = "1.+" },
		{ "pkg:deb/debian/a", "1.+", .version = "1.+" },
		{ "pkg:pypi/a", "== 1.2", .version = "1.2" },
		{ "pkg:pypi/a", "1!2.0+local", .version = "1!2.0+local" },
		{ "pkg:npm/a", "1.0.0-rc.x", .version = "1.0.0-rc.x" },
		{ "pkg:rpm/fedora/a@1.0~rc1%5Egit2-1?epoch=3", .version = "3:1.0~rc1^git2-1" },
		{ "pkg:generic/a", "latest", .version = "latest" },
	};
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct component read = read_one(&arena, cases[i].purl, cases[i].stated);

		assert_string_equal(read.version ?: "none", cases[i].version ?: "none");
		assert_string_equal(read.version_range ?: "none", cases[i].range ?: "none");
	}
}

TEST(test_an_rpms_source_is_named_without_the_rest_of_its_file_name)
{
	AUTO(arena) arena = { 0 };
	struct component read = read_one(
		&arena, "pkg:rpm/rocky/libs@3.0-1.el9?epoch=1&upstream=open-ssl-3.0-1.el9.src.rpm",
		NULL);

	assert_string_equal(read.source_name, "open-ssl");
	assert_string_equal(read.source_version, "1:3.0-1.el9");
}

RUN_TESTS(cmocka_unit_test(test_a_range_or_a_placeholder_is_not_taken_for_a_version),
	  cmocka_unit_test(test_an_rpms_source_is_named_without_the_rest_of_its_file_name),
	  cmocka_unit_test(test_either_format_reads_back_all_that_both_are_written_from),
	  cmocka_unit_test(test_random_inventories_survive_both_formats),
	  cmocka_unit_test(test_any_value_of_the_wrong_type_is_passed_over_or_refused))
