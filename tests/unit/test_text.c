#include "base/text/encoding.h"
#include "base/text/path.h"
#include "base/text/pattern_table.h"
#include "base/text/suggest.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "tests/unit/unit.h"

#define BYTES(literal) ((struct str){ literal, sizeof(literal) - 1 })

TEST(saved_text_becomes_plain_utf8)
{
	const struct str saved[] = { BYTES("é\nb"), BYTES("\xef\xbb\xbfé\r\nb"),
				     BYTES("\xff\xfe\xe9\0\r\0\n\0b\0"),
				     BYTES("\xfe\xff\0\xe9\0\n\0b") };
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct str text = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(saved); i++) {
		assert_succeeds(text_decode(&arena, saved[i], &text, &err), &err);
		assert_string_equal(text.ptr, "é\nb");
	}
	assert_false(text_decode(&arena, BYTES("a\n\xed\xa0\x80"), &text, &err));
	assert_error(&err, FAULT_INPUT, "line 2 is not UTF-8");
}

TEST(utf16_has_characters_of_every_length_and_no_halves)
{
	const struct str saved[] = { BYTES("\xff\xfe\x7f\0\xff\x07\xac\x20\xff\xdb\xff\xdf"),
				     BYTES("\xfe\xff\0\x7f\x07\xff\x20\xac\xdb\xff\xdf\xff") };
	const struct str broken[] = { BYTES("\xff\xfez"), BYTES("\xff\xfe\x3d\xd8"),
				      BYTES("\xff\xfe\x3d\xd8z\0"),
				      BYTES("\xff\xfe\0\xde\x3d\xd8") };
	AUTO(arena) arena = { 0 };
	struct str text = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(saved); i++) {
		AUTO(error) err = { 0 };

		assert_succeeds(text_decode(&arena, saved[i], &text, &err), &err);
		assert_string_equal(text.ptr, "\x7f\u07ff€\U0010ffff");
	}
	for (size_t i = 0; i < ARRAY_LEN(broken); i++) {
		AUTO(error) err = { 0 };

		assert_false(text_decode(&arena, broken[i], &text, &err));
		assert_error(&err, FAULT_INPUT, "starts as UTF-16 but is not");
	}
}

TEST(nothing_printed_can_steer_a_terminal)
{
	AUTO(arena) arena = { 0 };

	assert_string_equal(text_printable(&arena, "é\033[2J\n\xc2\x9b\xff"),
			    "é\\x1b[2J\\x0a\\xc2\\x9b\\xff");
}

TEST(sizes_take_their_usual_spellings)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} cases[] = { { "512m", 512 * MIB },  { "512Mi", 512 * MIB }, { " 512 MiB ", 512 * MIB },
		      { "1.5G", 1536 * MIB }, { "2MB", 2000000 },     { "7", 7 } };
	static const char *const refused[] = { "",	     "m",	 "-1m",
					       "1.5",	     "5 apples", "99999999999999999999",
					       "9999999999T" };
	AUTO(error) err = { 0 };
	uint64_t bytes = 0;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_succeeds(size_parse(cases[i].text, &bytes, &err), &err);
		assert_int_equal(bytes, cases[i].bytes);
	}
	for (size_t i = 0; i < ARRAY_LEN(refused); i++) {
		assert_false(size_parse(refused[i], &bytes, &err));
		assert_error(&err, FAULT_INPUT, "is not a size");
	}
}

TEST(durations_need_a_unit)
{
	AUTO(error) err = { 0 };
	uint64_t milliseconds = 0;

	assert_succeeds(duration_parse("1h30m", &milliseconds, &err), &err);
	assert_string_equal(duration_format(milliseconds).text, "90m");
	assert_succeeds(duration_parse("0.5 seconds", &milliseconds, &err), &err);
	assert_int_equal(milliseconds, 500);
	assert_false(duration_parse("90", &milliseconds, &err));
	assert_error(&err, FAULT_INPUT, "\"90s\"");
}

TEST(times_honour_their_zone)
{
	int64_t seconds = 0;

	assert_true(time_parse("2001-09-09T03:46:40.25+02:00", &seconds));
	assert_int_equal(seconds, 1000000000);
	assert_true(time_parse_rfc2822("Sun, 09 Sep 2001 01:46:41 UTC", &seconds));
	assert_string_equal(time_format(seconds).text, "2001-09-09T01:46:41Z");
	assert_string_equal(time_format(EARLIEST_TIME).text, "0000-01-01T00:00:00Z");
	assert_false(time_parse("2030-02-31T00:00:00Z", &seconds));
	assert_false(time_parse("2001-09-09T01:46:40", &seconds));
}

TEST(base64_round_trips_every_length_and_refuses_junk)
{
	AUTO(arena) arena = { 0 };
	struct str decoded = { 0 };

	for (size_t len = 0; len <= 5; len++) {
		struct str bytes = { "\xfb\xff\0\xfe!", len };

		assert_true(
			base64_decode(&arena, str_from(base64_encode(&arena, bytes)), &decoded));
		assert_true(str_eq(decoded, bytes));
	}
	assert_true(base64_decode(&arena, str_from("-_8"), &decoded));
	assert_true(str_is(decoded, "\xfb\xff"));
	assert_false(base64_decode(&arena, str_from("ab=c"), &decoded));
	assert_false(base64_decode(&arena, str_from("ab c"), &decoded));
}

TEST(patterns_match_a_component_at_a_time)
{
	static const struct {
		const char *pattern, *path;
		bool matches;
	} cases[] = {
		{ "/a/*", "/a/b", true },	    { "/a/*", "/a/b/c", false },
		{ "/a/**", "/a/b/c", true },	    { "/a/**", "/a", false },
		{ "/**/*.pyc", "/x.pyc", true },    { "/**/b/*.c", "/b/b/x/b/y.c", true },
		{ "/**/b/*.c", "/b/x/y.c", false }, { "/[ab]?", "/bc", true },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_int_equal(path_matches(cases[i].pattern, cases[i].path), cases[i].matches);
}

TEST(a_pattern_table_finds_the_first_row_that_matches)
{
	static const char *const rows[] = {
		"/a",	      "/a/*",
		"/**/b",      "/**/a/**/long.name.of.a.folder/**",
		"/**/*.?",    "/long.name.of.a.folder/*/a",
		"/**/x.c/a*", "/b/**",
	};
	static const char *const names[] = {
		"", "/a", "/b", "/ab", "/x.c", "/long.name.of.a.folder"
	};
	const size_t count = ARRAY_LEN(names);
	AUTO(arena) arena = { 0 };
	unsigned rows_found = 0;

	for (size_t n = 1; n < count * count * count * count; n++) {
		const char *path = "";
		size_t first = 0;

		for (size_t rest = n; rest; rest /= count)
			path = arena_printf(&arena, "%s%s", path, names[rest % count]);
		while (first < ARRAY_LEN(rows) && !path_matches(rows[first], path))
			first++;
		assert_ptr_equal(pattern_table_find(rows, path),
				 first < ARRAY_LEN(rows) ? &rows[first] : NULL);
		rows_found |= 1U << first;
	}
	assert_int_equal(rows_found, (2U << ARRAY_LEN(rows)) - 1);
}

TEST(only_near_names_are_suggested)
{
	const struct strings known = STRINGS("curl", "python3", "python3-pip", "jq");
	AUTO(arena) arena = { 0 };

	assert_string_equal(suggest(&arena, "crul", &known), "\"curl\"");
	assert_string_equal(suggest(&arena, "python", &known), "\"python3\"");
	assert_null(suggest(&arena, "emacs", &known));
}

RUN_TESTS(cmocka_unit_test(saved_text_becomes_plain_utf8),
	  cmocka_unit_test(utf16_has_characters_of_every_length_and_no_halves),
	  cmocka_unit_test(nothing_printed_can_steer_a_terminal),
	  cmocka_unit_test(sizes_take_their_usual_spellings),
	  cmocka_unit_test(durations_need_a_unit), cmocka_unit_test(times_honour_their_zone),
	  cmocka_unit_test(base64_round_trips_every_length_and_refuses_junk),
	  cmocka_unit_test(patterns_match_a_component_at_a_time),
	  cmocka_unit_test(a_pattern_table_finds_the_first_row_that_matches),
	  cmocka_unit_test(only_near_names_are_suggested))
