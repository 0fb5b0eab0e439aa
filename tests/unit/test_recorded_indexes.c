#include "builder/inputs/step/indexes/formats.h"
#include "mirrors/recorder/tokens.h"
#include "tests/unit/unit.h"

TEST(test_an_answers_role_follows_from_its_url_and_type)
{
	static const struct {
		const char *path, *type;
		enum answer_role role;
	} cases[] = {
		{ "dists/stable/InRelease", "", ROLE_APT_INDEX },
		{ "dists/stable/main/binary-amd64/by-hash/SHA256/ab", "", ROLE_APT_INDEX },
		{ "pool/main/j/jq/jq_1.6_amd64.deb", "", ROLE_FILE },
		{ "simple/six/", "text/html", ROLE_INDEX },
		{ "six-1.0-py3-none-any.whl.metadata", "", ROLE_METADATA },
		{ "left-pad", "application/json", ROLE_INDEX },
		{ "model/tokenizer.json", "application/json", ROLE_FILE },
		{ "linux-64/repodata.json.zst", "", ROLE_INDEX },
		{ "se/rd/serde", "", ROLE_INDEX },
		{ "3/s/syn", "", ROLE_INDEX },
		{ "2/cc", "", ROLE_INDEX },
		{ "dl/v2/tool", "", ROLE_FILE },
		{ "src/contrib/PACKAGES.gz", "", ROLE_INDEX },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		const struct answer answer = {
			.url = arena_printf(&arena, "https://example.com/%s", cases[i].path),
			.headers = STRINGS(arena_printf(&arena, "content-type=%s", cases[i].type)),
			.body.digest = digest_of(str_from("body")),
		};

		assert_int_equal(answer_role(&answer), cases[i].role);
	}
}

TEST(test_an_index_is_cut_to_what_was_taken)
{
	static const struct {
		index_cutter *cut;
		const char *taken, *index, *kept, *dropped;
	} cases[] = {
		{ cut_apt_packages, "pool/a_1_all.deb",
		  "Package: a\nFilename: pool/a_1_all.deb\n\nPackage: b\nFilename: "
		  "pool/b_1_all.deb\n",
		  "Package: a", "Package: b" },
		{ cut_python_page, "a-1.0-py3-none-any.whl",
		  "<a href='a-1.0-py3-none-any.whl#sha256=ab'>1</a><a href=a-2.0.tar.gz>2</a>",
		  "whl#sha256=ab", "2.0" },
		{ cut_python_page, "a-1.0-py3-none-any.whl",
		  "{\"files\":[{\"url\":\"a-1.0-py3-none-any.whl\"},{\"url\":\"a-2.0.tar.gz\"}]}",
		  "a-1.0", "2.0" },
		{ cut_npm_document, "a/-/a-1.0.0.tgz",
		  "{\"name\":\"a\",\"dist-tags\":{\"latest\":\"2.0.0\"},"
		  "\"versions\":{\"1.0.0\":{},\"2.0.0\":{}}}",
		  "\"latest\": \"1.0.0\"", "2.0.0" },
		{ cut_conda_repodata, "linux-64/a-1-0.conda",
		  "{\"packages.conda\":{\"b-1-0.conda\":{\"x\":\"\\\"}\"},\"a-1-0.conda\":{}}}",
		  "a-1-0.conda", "b-1-0" },
		{ cut_cargo_entries, "crates/itoa/1.0.1/download",
		  "{\"name\":\"itoa\",\"vers\":\"1.0.0\"}\n{\"name\":\"itoa\",\"vers\":\"1.0.1\"}\n"
		  "{\"name\":\"itoa\",\"vers\":\"1.0.2\"}\n",
		  "1.0.1", "1.0.0" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(buf) cut = { 0 };
		struct answer file = { .url = arena_printf(&arena, "https://example.com/%s",
							   cases[i].taken),
				       .body.digest = digest_of(str_from("body")) };
		struct taken taken = { .arena = &arena };
		const struct index index = { .arena = &arena,
					     .taken = &taken,
					     .own_files = &taken.files,
					     .text = str_from(cases[i].index) };

		taken_add(&taken, "install", &(struct answers){ .items = &file, .len = 1 });
		assert_true(cases[i].cut(&index, &cut));
		assert_true(str_contains(buf_str(&cut), cases[i].kept));
		assert_false(str_contains(buf_str(&cut), cases[i].dropped));
	}
}

TEST(test_tokens_are_told_from_signatures_and_cursors)
{
	static const struct {
		const char *text;
		bool holds_token;
	} cases[] = {
		{ "<a href=\"a.whl?x=1&amp;X-Amz-Signature=0123456789abcdef\">", true },
		{ "\"a.tgz?x=1\\u0026sig=0123456789abcdef\"", true },
		{ "{\"access_token\": \"0123456789abcdef\"}", true },
		{ "{\"signatures\": [{\"sig\": \"0123456789abcdef\"}]}", false },
		{ "{\"nextPageToken\": \"0123456789abcdef\"}", false },
		{ "{\"jsonwebtoken\": \"9.0.0\"}", false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_int_equal(holds_token(str_from(cases[i].text)), cases[i].holds_token);
}

RUN_TESTS(cmocka_unit_test(test_an_answers_role_follows_from_its_url_and_type),
	  cmocka_unit_test(test_an_index_is_cut_to_what_was_taken),
	  cmocka_unit_test(test_tokens_are_told_from_signatures_and_cursors))
