#include "builder/inputs/python/distribution.h"
#include "builder/inputs/python/marker.h"
#include "builder/inputs/python/requirement.h"
#include "tests/unit/unit.h"

static const struct platform arm = { "linux/arm64", "arm64", "aarch64" };
static const struct python_target bookworm = {
	&arm, NULL, "3.11.2", "3.11", 11, .glibc_minor = 36
};

TEST(test_markers_are_evaluated_for_the_image)
{
	static const struct {
		const char *marker;
		bool holds;
	} cases[] = {
		{ "python_version > '3.9'", true },
		{ "python_full_version == '3.11.*'", true },
		{ "'3.12' <= python_version", false },
		{ "platform_machine=='aarch64'and os.name!=\"nt\"", true },
		{ "os_name == 'posix' or os_name == 'nt' and sys_platform == 'win32'", true },
		{ "(os_name == 'posix' or os_name == 'nt') and sys_platform == 'win32'", false },
		{ "'arm' not in platform_machine and 'lin' in sys_platform", true },
		{ "platform_release >= '20'", false },
		{ "extra == 'Fast_Path' and 'fast-path' in extras", true },
		{ "extra != 'fast-path' or 'dev' in dependency_groups", false },
	};
	const struct marker_scope scope = { &bookworm, STRINGS("fast-path") };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(error) err = { 0 };

		assert_succeeds(python_marker_check(cases[i].marker, &err), &err);
		assert_int_equal(python_marker_holds(cases[i].marker, &scope), cases[i].holds);
	}
}

TEST(test_requirements_get_one_spelling)
{
	static const char *const cases[][2] = {
		{ " Foo_.Bar ", "foo-bar" },
		{ "a [ Y , x ] ( >= 1.0 , != 1.5.* ) ; os_name=='nt'",
		  "a[x,y]>=1.0,!=1.5.*; os_name=='nt'" },
		{ "a[]~=2.1", "a~=2.1" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct python_requirement parsed;

		assert_succeeds(
			python_requirement_parse(&arena, str_from(cases[i][0]), &parsed, &err),
			&err);
		assert_string_equal(python_requirement_text(&arena, &parsed), cases[i][1]);
	}
}

TEST(test_malformed_requirements_are_refused)
{
	static const char *const cases[] = {
		"",
		"-a",
		"a b",
		"a[x",
		"a==",
		"a>=one",
		"a (>=1",
		"a;",
		"a; os_name",
		"a; (os_name=='a'",
		"a; os_name == 'a",
		"a; os_name == 'a' and",
		"a; os_name == 'a\n-e b'",
		"a\n-e b",
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct python_requirement parsed;

		assert_false(python_requirement_parse(&arena, str_from(cases[i]), &parsed, &err));
		assert_error(&err, FAULT_INPUT, "is not a");
	}
}

TEST(test_the_most_specific_file_is_chosen)
{
	static const char *const worst_first[] = {
		"A.b-1.0.tar.gz",
		"a_b-1.0-py38-none-any.whl",
		"a_b-1.0-py2.py3-none-any.whl",
		"a_b-1.0-2-py3-none-any.whl",
		"a_b-1.0-10-py3-none-any.whl",
		"a_b-1.0-py3-none-manylinux1_aarch64.whl",
		"a_b-1.0-cp37-abi3-manylinux_2_28_aarch64.whl",
		"a_b-1.0-cp310-abi3-manylinux_2_17_aarch64.whl",
		"a_b-1.0-cp311-cp311-linux_aarch64.whl",
		"a_b-1.0-cp311-cp311-manylinux2014_aarch64.whl",
		"a_b-1.0.0-cp311-cp311-manylinux_2_36_aarch64.musllinux_1_2_aarch64.whl",
	};
	AUTO(arena) arena = { 0 };
	struct distributions files = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(worst_first); i++) {
		struct distribution file;

		assert_true(distribution_parse(&arena, "a-b", worst_first[i], &file));
		vec_push(&arena, &files, file);
		assert_string_equal(distributions_best(&files, "1.0", &bookworm)->filename,
				    worst_first[i]);
	}
}

TEST(test_wheels_for_other_systems_do_not_fit)
{
	static const char *const tags[] = {
		"py2-none-any",
		"py312-none-any",
		"cp310-cp310-linux_aarch64",
		"cp312-abi3-linux_aarch64",
		"cp311-cp311t-linux_aarch64",
		"pp311-pypy311_pp73-linux_aarch64",
		"py3-none-manylinux_2_37_aarch64",
		"py3-none-manylinux2014_x86_64",
		"py3-none-musllinux_1_1_aarch64",
		"py3-none-macosx_11_0_arm64",
	};
	const struct python_target alpine = { &arm, .minor = 11, .has_musl = true };

	for (size_t i = 0; i < ARRAY_LEN(tags); i++) {
		AUTO(arena) arena = { 0 };
		struct distribution file;

		assert_true(distribution_parse(&arena, "a",
					       arena_printf(&arena, "a-1-%s.whl", tags[i]), &file));
		assert_false(distribution_fits(&file, &bookworm));
		assert_int_equal(distribution_fits(&file, &alpine),
				 strstr(tags[i], "musl") != NULL);
	}
}

RUN_TESTS(cmocka_unit_test(test_markers_are_evaluated_for_the_image),
	  cmocka_unit_test(test_requirements_get_one_spelling),
	  cmocka_unit_test(test_malformed_requirements_are_refused),
	  cmocka_unit_test(test_the_most_specific_file_is_chosen),
	  cmocka_unit_test(test_wheels_for_other_systems_do_not_fit))
