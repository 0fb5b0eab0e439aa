#include "base/io/file.h"
#include "base/json/json.h"
#include "base/text/pairs.h"
#include "sbom/packages/table.h"
#include "sbom/purl.h"
#include "tests/unit/unit.h"

TEST(test_purls_become_canonical)
{
	static const char *const cases[][2] = {
		{ "PKG://NPM/@a/b/", "pkg:npm/%40a/b" },
		{ "pkg:deb/Debian/jq@1:1+b1?B=2&a=&a-b=1", "pkg:deb/debian/jq@1:1%2Bb1?a-b=1&b=2" },
		{ "pkg:pypi/A_b@1RC1#./x/../y/", "pkg:pypi/a-b@1RC1#x/y" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct purl purl;

		assert_succeeds(purl_parse(&arena, cases[i][0], &purl, &err), &err);
		assert_string_equal(purl_format(&arena, &purl), cases[i][1]);
	}
}

TEST(test_malformed_purls_are_refused)
{
	static const char *const cases[][2] = {
		{ "", "does not start" },
		{ "pkg:", "type is malformed" },
		{ "pkg:npm", "no name" },
		{ "pkg:npm/a%zz", "percent escape" },
		{ "pkg:npm/a%00", "percent escape" },
		{ "pkg:npm/a?x=1&X=2", "repeated" },
		{ "pkg:npm/a?=1", "key is malformed" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct purl purl;

		assert_false(purl_parse(&arena, cases[i][0], &purl, &err));
		assert_error(&err, FAULT_INPUT, cases[i][1]);
	}
}

static struct purl purl_of_parts(struct arena *arena, const cJSON *parts)
{
	struct purl purl = { json_text(parts, "type") ?: "", json_text(parts, "namespace"),
			     json_text(parts, "name") ?: "", json_text(parts, "version"),
			     .subpath = json_text(parts, "subpath") };

	pairs_from_json(arena, json_get(parts, "qualifiers"), &purl.qualifiers);
	return purl;
}

static void assert_same_parts(struct purl *found, struct purl expected)
{
	assert_string_equal(found->type, expected.type);
	assert_string_equal(found->name, expected.name);
	assert_true(streq(found->namespace, expected.namespace));
	assert_true(streq(found->version, expected.version));
	assert_true(streq(found->subpath, expected.subpath));
	strings_sort_unique(&found->qualifiers);
	strings_sort_unique(&expected.qualifiers);
	assert_true(strings_equal(&found->qualifiers, &expected.qualifiers));
}

/* Formatting checks nothing, so a purl that must not be built is one that does not parse. */
static void run_published_case(const cJSON *test)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct purl purl = purl_of_parts(&arena, json_get(test, "input"));
	const char *text = json_text(test, "input") ?: purl_format(&arena, &purl);
	const char *canonical = json_text(test, "expected_output");

	if (cJSON_IsTrue(json_get(test, "expected_failure"))) {
		assert_false(purl_parse(&arena, text, &purl, &err));
		return;
	}
	if (!json_text(test, "input"))
		assert_string_equal(text, canonical);
	assert_succeeds(purl_parse(&arena, text, &purl, &err), &err);
	if (canonical)
		assert_string_equal(purl_format(&arena, &purl), canonical);
	else
		assert_same_parts(&purl, purl_of_parts(&arena, json_get(test, "expected_output")));
}

TEST(test_the_specifications_own_cases_pass)
{
	static const char *const names[] = { "deb", "generic", "github",       "npm",
					     "oci", "pypi",    "specification" };
	const char *data = getenv("IMGBUILD_TEST_DATA") ?: "../shared/data";

	if (!file_is_folder(data))
		skip();
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		AUTO_JSON suite = NULL;
		const char *path =
			arena_printf(&arena, "%s/purl-tests/%s-test.json", data, names[i]);
		struct str text;

		assert_succeeds(file_read(&arena, path, MIB, &text, &err) &&
					json_parse(text, &suite, &err),
				&err);
		assert_non_null(json_first(json_get(suite, "tests")));
		json_each (test, json_get(suite, "tests"))
			run_published_case(test);
	}
}

RUN_TESTS(cmocka_unit_test(test_purls_become_canonical),
	  cmocka_unit_test(test_malformed_purls_are_refused),
	  cmocka_unit_test(test_the_specifications_own_cases_pass))
