#include "gate/deployment/workload.h"
#include "tests/unit/unit.h"

#define HEX "00000000000000000000000000000000000000000000000000000000000000ab"
#define POD(spec, status)                                   \
	"{\"kind\":\"Pod\",\"spec\":{\"containers\":[" spec \
	"]},\"status\":{\"containerStatuses\":[" status "]}}"

TEST(test_each_form_gives_a_digest_and_where_to_look_it_up)
{
	static const struct {
		const char *text, *source;
		bool is_known;
	} cases[] = {
		{ "r.example:5000/a:1", "r.example:5000/a:1", false },
		{ "r.example/a@sha256:" HEX, "r.example/a@sha256:" HEX, true },
		{ "r.example/a@sha256:ab", "r.example/a@sha256:ab", false },
		{ "r.example/a@" HEX, "r.example/a@" HEX, false },
		{ POD("{\"name\":\"c\",\"image\":\"a:1\"}",
		      "{\"name\":\"c\",\"imageID\":\"docker-pullable://b@sha256:" HEX "\"}"),
		  "b@sha256:" HEX, true },
		{ POD("{\"name\":\"c\",\"image\":\"a:1\"}",
		      "{\"name\":\"c\",\"imageID\":\"sha256:" HEX "\"}"),
		  "a:1", true },
		{ POD("{\"name\":\"c\",\"image\":\"a@sha256:" HEX "\"}",
		      "{\"name\":\"c\",\"imageID\":\"odd\"}"),
		  "a@sha256:" HEX, false },
		{ POD("", "{\"name\":\"c\",\"imageID\":7}"), "", false },
		{ "{\"Image\":\"" HEX
		  "\",\"ImageName\":\"h:5000/a:1\",\"ImageDigest\":\"sha256:cd\"}",
		  "h:5000/a@sha256:cd", true },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct containers found;

		assert_succeeds(workload_parse(&arena, str_from(cases[i].text), &found, &err),
				&err);
		assert_int_equal(found.len, 1);
		assert_string_equal(found.items->source, cases[i].source);
		assert_int_equal(found.items->digest.bytes[31], cases[i].is_known ? 0xab : 0);
	}
}

TEST(test_an_item_that_is_no_container_is_never_passed_over)
{
	static const char *const texts[] = { "[1]", "[null]", "{}", "{\"items\":7}",
					     "[{\"Id\":\"x\",\"RepoDigests\":[]}]" };

	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct containers found;

		assert_false(workload_parse(&arena, str_from(texts[i]), &found, &err));
		assert_error(&err, FAULT_INPUT, "is not a pod or a container");
	}
}

RUN_TESTS(cmocka_unit_test(test_each_form_gives_a_digest_and_where_to_look_it_up),
	  cmocka_unit_test(test_an_item_that_is_no_container_is_never_passed_over))
