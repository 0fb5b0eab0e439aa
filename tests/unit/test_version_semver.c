#include "sbom/versions/semver.h"
#include "tests/unit/unit.h"

TEST(test_versions_sort_by_precedence)
{
	static const char *const ascending[] = {
		"0.0.0-0",	 "0",
		"0.9.0",	 "0.10.0",
		"1.0.0-2",	 "1.0.0-10",
		"1.0.0--",	 "1.0.0-1a",
		"1.0.0-RC",	 "1.0.0-alpha",
		"1.0.0-alpha.1", "1.0.0-alpha.beta",
		"1.0.0-alpha-1", "1.0.0-beta.2",
		"1.0.0-beta.11", "1.0.0",
		"1.0.1",	 "99999999999999999999999.0.0",
	};

	for (size_t i = 0; i < ARRAY_LEN(ascending); i++)
		for (size_t j = 0; j < ARRAY_LEN(ascending); j++)
			assert_int_equal(COMPARE(semver_compare(ascending[i], ascending[j]), 0),
					 COMPARE(i, j));
}

TEST(test_spelling_and_build_metadata_do_not_count)
{
	static const char *const same[][2] = {
		{ "1.2.3+linux-1", "1.2.3" },  { "1.2.3-rc.1+a", "1.2.3-rc.1+b" },
		{ "v1.2.3", " =1.2.3 " },      { "1.2", "1.2.0" },
		{ "1.0.0beta", "1.0.0-beta" }, { "", "0.0.0" },
	};

	for (size_t i = 0; i < ARRAY_LEN(same); i++)
		assert_int_equal(semver_compare(same[i][0], same[i][1]), 0);
}

RUN_TESTS(cmocka_unit_test(test_versions_sort_by_precedence),
	  cmocka_unit_test(test_spelling_and_build_metadata_do_not_count))
