#include "sbom/versions/pep440.h"
#include "tests/unit/unit.h"

TEST(test_versions_sort_as_the_specification_lists_them)
{
	static const char *const rising[] = {
		"1.0+",
		"nonsense",
		"0.9",
		"1.dev0",
		"1.0.dev456",
		"1.0a1",
		"1.0a2.dev456",
		"1.0a12",
		"1.0b1.dev456",
		"1.0b2",
		"1.0b2.post345.dev456",
		"1.0b2.post345",
		"1.0rc1",
		"1.0",
		"1.0+abc",
		"1.0+abc.5",
		"1.0+abc.7",
		"1.0+abcd",
		"1.0+5",
		"1.0+10",
		"1.0.post0.dev1",
		"1.0.post0",
		"1.0.post456",
		"1.0.15",
		"1.1.dev1",
		"99999999999999999999999",
		"1!0.1",
	};

	for (size_t i = 0; i < ARRAY_LEN(rising); i++)
		for (size_t j = 0; j < ARRAY_LEN(rising); j++)
			assert_int_equal(COMPARE(pep440_compare(rising[i], rising[j]), 0),
					 COMPARE(i, j));
}

TEST(test_spellings_of_one_version_are_equal)
{
	static const char *const pairs[][2] = {
		{ "1.0", " v01.0.0 " },		 { "1.0a0", "1.0-ALPHA" },
		{ "1rc2", "1.preview_2" },	 { "1.0.post3", "1.0-3" },
		{ "1.post0", "1rev" },		 { "1rc1", "0!1c1" },
		{ "1+ubuntu.1", "1+Ubuntu-01" }, { "1a0.post1", "1a.post1" },
	};

	for (size_t i = 0; i < ARRAY_LEN(pairs); i++)
		assert_int_equal(pep440_compare(pairs[i][0], pairs[i][1]), 0);
}

TEST(test_specifiers_admit_what_they_should)
{
	static const struct {
		const char *version, *specifiers;
		bool admitted;
	} cases[] = {
		{ "3.11.2", "", true },		 { "3.11.2", ">=3.8, <4", true },
		{ "3.11.2", ">=3.12", false },	 { "3.11.2", "==3.11.*", true },
		{ "3.11.2", "!=3.11.*", false }, { "3.1", "==3.11.*", false },
		{ "2.5", "~=2.2", true },	 { "2.5", "~=2.2.0", false },
		{ "1.0+cpu", "==1.0", true },	 { "1.0", "==1.0+cpu", false },
		{ "2.0rc1", "<2.0", false },	 { "2.0rc1", "<2.0rc2", true },
		{ "1.0.post1", ">1.0", false },	 { "1.0+x", ">1.0", false },
		{ "1.0", "===1.0.0", false },	 { "1.0", "=1.0", false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_int_equal(pep440_satisfies(cases[i].version, cases[i].specifiers),
				 cases[i].admitted);
}

RUN_TESTS(cmocka_unit_test(test_versions_sort_as_the_specification_lists_them),
	  cmocka_unit_test(test_spellings_of_one_version_are_equal),
	  cmocka_unit_test(test_specifiers_admit_what_they_should))
