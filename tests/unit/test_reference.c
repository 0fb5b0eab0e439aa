#include "oci/image/reference.h"
#include "tests/unit/unit.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(references_split_into_host_path_and_target)
{
	static const struct {
		const char *text, *host, *path, *target;
	} cases[] = {
		{ "example.com/app", "example.com", "app", "latest" },
		{ "docker://Example.COM:443/a/b:V1.0_x", "example.com:443", "a/b", "V1.0_x" },
		{ "localhost/a.b__c--d_e", "localhost", "a.b__c--d_e", "latest" },
		{ "registry:5000/app:5000", "registry:5000", "app", "5000" },
		{ "[::1]:5000/app@" DIGEST, "[::1]:5000", "app", DIGEST },
		{ "example.com/app:1@" DIGEST, "example.com", "app", DIGEST },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct reference reference;

		assert_succeeds(reference_parse(&arena, cases[i].text, &reference, &err), &err);
		assert_string_equal(reference.host, cases[i].host);
		assert_string_equal(reference.path, cases[i].path);
		assert_string_equal(reference_target(&arena, &reference), cases[i].target);
	}
}

TEST(malformed_references_are_explained)
{
	static const struct {
		const char *text, *words;
	} cases[] = {
		{ "", "names no registry" },
		{ "team/app", "names no registry" },
		{ "./out/app", "names no registry" },
		{ "app@" DIGEST, "names no registry" },
		{ "example.com:65536/app", "names no registry" },
		{ "example.com/", "repository's name" },
		{ "example.com/a//b", "repository's name" },
		{ "example.com/a/../b", "repository's name" },
		{ "example.com/a___b", "repository's name" },
		{ "example.com/a?b", "repository's name" },
		{ "example.com/app:", "cannot be a tag" },
		{ "example.com/app:-x", "cannot be a tag" },
		{ "example.com/app:1+2", "cannot be a tag" },
		{ "example.com/app@sha256:12", "64 hexadecimal digits" },
		{ "https://example.com/app", "neither a scheme nor a login" },
		{ "me:secret@example.com/app", "neither a scheme nor a login" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct reference reference;

		assert_false(reference_parse(&arena, cases[i].text, &reference, &err));
		assert_error(&err, FAULT_INPUT, cases[i].words);
	}
}

RUN_TESTS(cmocka_unit_test(references_split_into_host_path_and_target),
	  cmocka_unit_test(malformed_references_are_explained))
