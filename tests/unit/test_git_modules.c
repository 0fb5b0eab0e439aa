#include "builder/inputs/git/modules.h"
#include "tests/unit/unit.h"

TEST(test_a_url_is_found_by_its_path)
{
	static const char text[] =
		"[submodule \"a\"]\r\n\turl = ../a.git # why\r\n\tPath = \"x y\"\r\n"
		"[submodule \"b\"]\n\tpath = b\n"
		"[submodule \"c\"]\n\tpath=c\n\turl=../c";
	static const char *const cases[][2] = {
		{ "x y", "../a.git" }, { "b", "none" }, { "c", "../c" }, { "a", "none" }
	};
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_string_equal(git_modules_url(&arena, str_from(text), cases[i][0]) ?: "none",
				    cases[i][1]);
}

TEST(test_only_a_relative_url_within_the_mirror_is_followed)
{
	static const char *const cases[][2] = {
		{ "../lib.git", "team/lib.git" },
		{ "../../other/lib/", "other/lib" },
		{ "./lib", "team/app.git/lib" },
		{ "../../../lib", "none" },
		{ "../a/../../../lib", "none" },
		{ "../../", "none" },
		{ "https://example.com/a", "none" },
		{ "git@example.com:a", "none" },
		{ "/srv/lib", "none" },
	};
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_string_equal(git_modules_sibling(&arena, "team/app.git", cases[i][0])
					    ?: "none",
				    cases[i][1]);
}

RUN_TESTS(cmocka_unit_test(test_a_url_is_found_by_its_path),
	  cmocka_unit_test(test_only_a_relative_url_within_the_mirror_is_followed))
