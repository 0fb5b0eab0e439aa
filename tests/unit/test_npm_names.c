#include "builder/inputs/npm/names.h"
#include "tests/unit/unit.h"

TEST(test_a_location_stays_within_node_modules)
{
	static const char *const good[] = { "node_modules/a", "node_modules/@s/a.js",
					    "node_modules/A/node_modules/@s/.b" };
	static const char *const bad[] = {
		"",
		"a",
		"/node_modules/a",
		"node_modules/",
		"node_modules/a/",
		"node_modules/..",
		"node_modules/.bin",
		"node_modules/@s",
		"node_modules/@s/..",
		"node_modules/a/b",
		"node_modules/a b",
		"node_modules/node_modules",
		"node_modules/a/node_modules",
	};

	for (size_t i = 0; i < ARRAY_LEN(good); i++)
		assert_true(npm_is_location(good[i]));
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(npm_is_location(bad[i]));
}

TEST(test_the_nearest_package_is_found)
{
	static const char *const places[] = { "node_modules/b", "node_modules/@s/a/node_modules/b",
					      "node_modules/@s/c" };
	static const char *const cases[][3] = {
		{ "", "b", "node_modules/b" },
		{ "node_modules/x", "b", "node_modules/b" },
		{ "node_modules/@s/a", "b", "node_modules/@s/a/node_modules/b" },
		{ "node_modules/@s/a/node_modules/y", "b", "node_modules/@s/a/node_modules/b" },
		{ "node_modules/@s/a/node_modules/y", "@s/c", "node_modules/@s/c" },
		{ "node_modules/@s/a", "c", "nothing" },
	};
	AUTO(arena) arena = { 0 };
	struct map locations = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		map_put(&arena, &locations, places[i], places[i]);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_string_equal(npm_locate(&locations, cases[i][0], cases[i][1]) ?: "nothing",
				    cases[i][2]);
}

RUN_TESTS(cmocka_unit_test(test_a_location_stays_within_node_modules),
	  cmocka_unit_test(test_the_nearest_package_is_found))
