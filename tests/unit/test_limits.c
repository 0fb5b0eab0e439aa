#include "sandbox/limits.h"

#include "tests/unit/unit.h"

static bool read_limits(const char *text, struct limits *out, struct error *err)
{
	AUTO_JSON json = NULL;

	return json_parse(str_from(text), &json, err) && limits_from_json(json, out, err);
}

TEST(test_limits_survive_json)
{
	static const uint64_t millicpus[] = { 10, 570, 1001, 2000, 4095999 };

	for (size_t i = 0; i < ARRAY_LEN(millicpus); i++) {
		const struct limits written = { 1, 2, millicpus[i], 3 * GIB, 4, 5, 6, 7, 8 };
		AUTO_JSON json = limits_to_json(&written);
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct limits read;

		assert_succeeds(read_limits(json_print(&arena, json).ptr, &read, &err), &err);
		assert_memory_equal(&read, &written, sizeof(read));
		assert_succeeds(limits_from_json(json, &read, &err), &err);
		assert_memory_equal(&read, &written, sizeof(read));
	}
}

TEST(test_no_limit_is_dropped_or_rounded)
{
	static const struct {
		const char *json, *words;
	} cases[] = {
		{ "[]", "must be an object" },
		{ "{\"memory\": 1}", "unknown limit \"memory\"" },
		{ "{\"memory_bytes\": \"1GiB\"}", "whole number" },
		{ "{\"processes\": -1}", "whole number" },
		{ "{\"processes\": 0.4}", "whole number" },
		{ "{\"processes\": 1e300}", "whole number" },
		{ "{\"cpus\": 0.0001}", "\"cpus\" must be" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(error) err = { 0 };
		struct limits limits;

		assert_false(read_limits(cases[i].json, &limits, &err));
		assert_error(&err, FAULT_INPUT, cases[i].words);
	}
}

TEST(test_differences_show_even_one_byte)
{
	const struct limits expected = { .timeout = 60000, .memory = GIB + 1, .inodes = 5 },
			    found = { .millicpus = 500, .memory = GIB + 2, .inodes = 5 };
	AUTO(arena) arena = { 0 };
	const struct strings sentences = limits_differences(&arena, &found, &expected);

	assert_string_equal(strings_join(&arena, &sentences, "; "),
			    "timeout is unlimited, not 1m; cpus is 0.5, not unlimited; "
			    "memory is 1073741826 B, not 1073741825 B");
	assert_int_equal(limits_differences(&arena, &found, &found).len, 0);
}

RUN_TESTS(cmocka_unit_test(test_limits_survive_json),
	  cmocka_unit_test(test_no_limit_is_dropped_or_rounded),
	  cmocka_unit_test(test_differences_show_even_one_byte))
