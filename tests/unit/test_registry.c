#include "mirrors/registry/client.h"
#include "tests/unit/unit.h"

TEST(the_bearer_challenge_is_picked_out)
{
	static const struct {
		const char *header, *realm, *service, *scope;
	} cases[] = {
		{ "Bearer realm=\"r\",service=\"s\",scope=\"repository:a:pull,push\"", "r", "s",
		  "repository:a:pull,push" },
		{ "bearer  Service = s , REALM=\"a\\\"b\"", "a\"b", "s", "-" },
		{ "Basic realm=\"x\", Bearer realm=\"r\", Other realm=\"y\"", "r", "-", "-" },
		{ "Basic realm=\"Bearer realm=x\"", "-", "-", "-" },
		{ "Bearer realm=\"unended\\", "unended\\", "-", "-" },
		{ "Negotiate abc==, =,,", "-", "-", "-" },
		{ "", "-", "-", "-" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		struct registry_challenge challenge = { 0 };

		registry_challenge_parse(&arena, cases[i].header, &challenge);
		assert_string_equal(challenge.realm ?: "-", cases[i].realm);
		assert_string_equal(challenge.service ?: "-", cases[i].service);
		assert_string_equal(challenge.scope ?: "-", cases[i].scope);
	}
}

TEST(only_loopback_and_the_flag_allow_plain_http)
{
	static const struct {
		const char *registry, *target;
		bool plain_http, allowed;
	} cases[] = {
		{ "https://example.com", "https://storage.example.com", false, true },
		{ "https://example.com", "http://storage.example.com", false, false },
		{ "https://example.com", "http://127.0.0.1", false, false },
		{ "http://localhost", "http://127.8.9.10:5000", false, true },
		{ "http://localhost", "http://[::1]", false, true },
		{ "http://localhost", "http://127.0.0.1.example.com", false, false },
		{ "http://localhost", "http://localhost.example.com", false, false },
		{ "http://example.com", "http://storage.example.com", true, true },
		{ "http://example.com", "file:///srv/blob", true, false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct registry *registry = arena_new(&arena, struct registry);
		struct url target;

		registry->settings.plain_http = cases[i].plain_http;
		assert_succeeds(url_parse(&arena, cases[i].registry, &registry->api, &err), &err);
		assert_succeeds(url_parse(&arena, cases[i].target, &target, &err), &err);
		assert_int_equal(registry_may_reach(registry, &target), cases[i].allowed);
	}
}

RUN_TESTS(cmocka_unit_test(the_bearer_challenge_is_picked_out),
	  cmocka_unit_test(only_loopback_and_the_flag_allow_plain_http))
