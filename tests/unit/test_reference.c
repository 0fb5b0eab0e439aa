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
		{ "docker.io/debian:12", "docker.io", "library/debian", "12" },
		/* A channel's history hangs from its name, so this spelling of the host stays. */
		{ "index.docker.io/team/app", "index.docker.io", "team/app", "latest" },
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

TEST(names_are_read_as_docker_reads_them)
{
	static const struct {
		const char *text, *repository, *target;
	} cases[] = {
		{ "debian:12", "docker.io/library/debian", "12" },
		{ "debian", "docker.io/library/debian", "latest" },
		{ "python:3.12-slim@" DIGEST, "docker.io/library/python", DIGEST },
		{ "team/app:V1", "docker.io/team/app", "V1" },
		{ "team/sub/app", "docker.io/team/sub/app", "latest" },
		{ "docker.io/debian", "docker.io/library/debian", "latest" },
		{ "docker.io/library/debian", "docker.io/library/debian", "latest" },
		{ "index.docker.io/debian:12", "docker.io/library/debian", "12" },
		{ "example.com/app", "example.com/app", "latest" },
		{ "example.com:5000", "docker.io/library/example.com", "5000" },
		{ "localhost/app", "localhost/app", "latest" },
		{ "registry:5000/app", "registry:5000/app", "latest" },
		{ "Registry/app", "registry/app", "latest" },
	};
	static const char *const refused[] = { "",	  "Debian",
					       "debian:", "team/App",
					       "/app",	  "me:secret@host/app",
					       "a b",	  "https://host/app" };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct reference name;

		assert_succeeds(reference_parse_docker(&arena, cases[i].text, &name, &err), &err);
		assert_string_equal(reference_repository(&arena, &name), cases[i].repository);
		assert_string_equal(reference_target(&arena, &name), cases[i].target);
	}
	for (size_t i = 0; i < ARRAY_LEN(refused); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct reference name;

		assert_false(reference_parse_docker(&arena, refused[i], &name, &err));
		assert_int_equal(err.fault, FAULT_INPUT);
		assert_null(strstr(err.message, "secret"));
	}
}

TEST(only_docker_hub_has_another_host_for_its_api)
{
	assert_string_equal(reference_api_host("docker.io"), "registry-1.docker.io");
	assert_string_equal(reference_api_host("docker.io.example.com"), "docker.io.example.com");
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
	  cmocka_unit_test(names_are_read_as_docker_reads_them),
	  cmocka_unit_test(only_docker_hub_has_another_host_for_its_api),
	  cmocka_unit_test(malformed_references_are_explained))
