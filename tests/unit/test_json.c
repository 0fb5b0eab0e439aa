#include "base/json/json.h"
#include "tests/unit/unit.h"

TEST(what_parsers_disagree_on_is_refused)
{
	static const char *const cases[][2] = {
		{ "{\"a\":1,\"a\":2}", "duplicate key \"a\"" },
		{ "[{\"a\":1,\"\\u0061\":2}]", "duplicate key" },
		{ "\"good\\u0000evil\"", "NUL" },
		{ "\"\\uZZZZ\"", "broken \\u escape" },
		{ "\"a\tb\"", "control character" },
		{ "\"\xff\"", "not UTF-8" },
		{ "[01]", "malformed number" },
		{ "[1.]", "malformed number" },
		{ "{}\n{}", "more text after" },
		{ "[\n1,", "line 2" },
		{ " ", "no text" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(error) err = { 0 };
		AUTO_JSON document = NULL;

		assert_false(json_parse(str_from(cases[i][0]), &document, &err));
		assert_error(&err, FAULT_INPUT, cases[i][1]);
	}
}

TEST(a_duplicate_is_found_anywhere_in_a_large_object)
{
	for (int repeated = 0; repeated < 40; repeated++) {
		AUTO(error) err = { 0 };
		AUTO_JSON document = NULL;
		AUTO(buf) text = { 0 };

		for (int i = 0; i < 40; i++)
			buf_printf(&text, "%c\"k%d\":0", i ? ',' : '{', i);
		buf_printf(&text, ",\"k%d\":1}", repeated);
		assert_false(json_parse(buf_str(&text), &document, &err));
		assert_error(&err, FAULT_INPUT, "duplicate key");
	}
}

TEST(integers_print_exactly)
{
	AUTO_JSON document =
		JSON_OBJECT({ "absent", json_string(NULL) },
			    { "n", JSON_ARRAY(json_int(1000000000000000),
					      json_int(9007199254740991), json_int(INT64_MIN)) },
			    { "s", json_string("\"\n\x01\xff") });
	AUTO(arena) arena = { 0 };

	assert_string_equal(json_print(&arena, document).ptr,
			    "{\"n\":[1000000000000000,9007199254740991,-9223372036854775808],\"s\":"
			    "\"\\\"\\n\\u0001\xef\xbf\xbd\"}");
}

RUN_TESTS(cmocka_unit_test(what_parsers_disagree_on_is_refused),
	  cmocka_unit_test(a_duplicate_is_found_anywhere_in_a_large_object),
	  cmocka_unit_test(integers_print_exactly))
