/* The policy as pure functions. Nothing here opens a connection. */
#include "mirrors/address.h"
#include "mirrors/approval.h"
#include "mirrors/proxy/url_rewrite.h"
#include "tests/unit/unit.h"

#include <netdb.h>

static struct url parse(struct arena *arena, const char *text)
{
	AUTO(error) err = { 0 };
	struct url url;

	assert_succeeds(url_parse(arena, text, &url, &err), &err);
	return url;
}

static struct mirror listed_mirror(struct arena *arena)
{
	struct mirror mirror = { "m" };
	struct url wildcard = parse(arena, "https://cdn.example.com");

	wildcard.host = "*.cdn.example.com";
	vec_push(arena, &mirror.urls, parse(arena, "https://mirror.example.com/simple/"));
	vec_push(arena, &mirror.urls, parse(arena, "http://plain.example.com:8080/simple"));
	vec_push(arena, &mirror.urls, parse(arena, "file:///srv/vendor"));
	vec_push(arena, &mirror.hosts, parse(arena, "https://files.example.com"));
	vec_push(arena, &mirror.hosts, parse(arena, "https://mirror.example.com/packages"));
	vec_push(arena, &mirror.hosts, wildcard);
	return mirror;
}

struct check_results {
	const char *url;
	enum approval approval;
};

static void assert_decisions(const struct mirror *mirror, const struct check_results *rulings,
			     size_t count)
{
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct url url = parse(&arena, rulings[i].url);

		assert_string_equal(
			arena_printf(&arena, "%s %d", rulings[i].url, approval_of(mirror, &url)),
			arena_printf(&arena, "%s %d", rulings[i].url, rulings[i].approval));
	}
}

TEST(approval_goes_by_scheme_host_port_and_path)
{
	static const struct check_results rulings[] = {
		{ "https://mirror.example.com/simple", APPROVAL_OWN },
		{ "https://MIRROR.example.com:443/simple/a/?b", APPROVAL_OWN },
		{ "https://mirror.example.com/simple/@scope%2fname", APPROVAL_OWN },
		{ "https://mirror.example.com/simple/a..b/..c", APPROVAL_OWN },
		{ "https://mirror.example.com/packages/a", APPROVAL_OWN },
		{ "http://plain.example.com:8080/simple/a", APPROVAL_OWN },
		{ "file:///srv/vendor/a", APPROVAL_OWN },
		{ "https://files.example.com/a", APPROVAL_HOST },
		{ "https://a.b.cdn.example.com/a", APPROVAL_IF_PUBLIC },

		{ "http://mirror.example.com/simple/a" },
		{ "https://mirror.example.com:8443/simple/a" },
		{ "https://mirror.example.com/simpler" },
		{ "https://mirror.example.com/" },
		{ "https://mirror.example.com.example.org/simple/a" },
		{ "https://mirror.example.com@example.org/simple/a" },
		{ "https://mirror.example.com/simple/../a" },
		{ "https://mirror.example.com/simple/%2e%2E/a" },
		{ "https://mirror.example.com/simple/..%2fa" },
		{ "https://mirror.example.com/simple/..%5ca" },
		{ "https://mirror.example.com/simple/..;/a" },
		{ "https://mirror.example.com/simple/a%00" },
		{ "http://plain.example.com/simple/a" },
		{ "http://files.example.com/a" },
		{ "https://files.example.com:444/a" },
		{ "https://cdn.example.com/a" },
		{ "https://notcdn.example.com/a" },
		{ "http://a.cdn.example.com/a" },
		{ "file:///srv/vendor/%2e%2e/a" },
		{ "file:///srv/a" },
	};
	AUTO(arena) arena = { 0 };
	struct mirror mirror = listed_mirror(&arena);

	assert_decisions(&mirror, rulings, ARRAY_LEN(rulings));
}

TEST(an_adopted_mirrors_links_may_lead_only_to_public_https)
{
	static const struct check_results rulings[] = {
		{ "https://mirror.example.com/elsewhere", APPROVAL_OWN },
		{ "https://mirror.example.com:8443/a", APPROVAL_IF_PUBLIC },
		{ "https://files.example.org/a", APPROVAL_IF_PUBLIC },
		{ "http://files.example.org/a" },
		{ "file:///srv/a" },
	};
	AUTO(arena) arena = { 0 };
	struct mirror mirror = { "m", .follows_links = true };

	vec_push(&arena, &mirror.urls, parse(&arena, "https://mirror.example.com/simple"));
	assert_decisions(&mirror, rulings, ARRAY_LEN(rulings));
}

TEST(mirrors_are_only_read_and_redirects_never_weaken)
{
	static const char secure[] = "https://mirror.example.com/simple/a",
			  plain[] = "http://plain.example.com:8080/simple/a";
	static const struct {
		const char *method, *from, *url, *refusal;
	} cases[] = {
		{ NULL, NULL, secure },
		{ "HEAD", plain, secure },
		{ "POST", NULL, "https://mirror.example.com/simple/a.git/git-upload-pack" },
		{ "POST", NULL, "https://mirror.example.com/simple/git-receive-pack", "only read" },
		{ "PUT", NULL, secure, "only read" },
		{ "CONNECT", NULL, secure, "only read" },
		{ NULL, secure, plain, "gives up HTTPS" },
		{ NULL, plain, "file:///srv/vendor/a", "it is a file" },
		{ NULL, secure, "https://example.org:8443/a?token", "--host example.org:8443" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct mirror mirror = listed_mirror(&arena);
		struct url url = parse(&arena, cases[i].url);
		struct url from = parse(&arena, cases[i].from ?: secure);
		enum approval approval;

		assert_int_equal(approval_check(&mirror, cases[i].method,
						cases[i].from ? &from : NULL, &url, &approval,
						&err),
				 !cases[i].refusal);
		if (cases[i].refusal)
			assert_error(&err, FAULT_REJECTED, cases[i].refusal);
	}
}

static const char *restriction_of(const char *text)
{
	struct addrinfo *answer;

	assert_int_equal(
		getaddrinfo(text, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &answer),
		0);
	const char *restriction = address_restriction(answer->ai_addr);

	freeaddrinfo(answer);
	return restriction ?: "public";
}

TEST(addresses_are_classed_at_the_edges_of_each_range)
{
	static const struct {
		const char *restriction, *addresses;
	} cases[] = {
		{ "loopback", "127.0.0.1 127.255.255.255 0.0.0.0 ::1 :: ::ffff:127.0.0.1" },
		{ "link-local",
		  "169.254.0.0 169.254.169.254 fe80::1 febf::1 ::ffff:169.254.169.254 "
		  "64:ff9b::a9fe:a9fe" },
		{ "private", "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.1 "
			     "100.64.0.0 100.127.255.255 198.19.0.1 fc00:: fd00:ec2::254 fec0::1 "
			     "2002:c0a8:1::" },
		{ "reserved", "192.0.0.192 224.0.0.1 255.255.255.255 ff02::1 2001::1 ::10.0.0.1 "
			      "64:ff9b:1::1" },
		{ "public", "9.255.255.255 11.0.0.0 126.255.255.255 128.0.0.0 169.253.255.255 "
			    "169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 "
			    "100.63.255.255 100.128.0.0 223.255.255.255 2600::1 ::ffff:11.0.0.0 "
			    "64:ff9b::b00:0 2002:b00::" },
	};
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		for (struct str rest = str_from(cases[i].addresses), word;
		     str_next_word(&rest, &word);) {
			const char *text = str_dup(&arena, word);

			assert_string_equal(
				arena_printf(&arena, "%s %s", text, restriction_of(text)),
				arena_printf(&arena, "%s %s", text, cases[i].restriction));
		}
	}
}

/* Each is judged by its spelling, so no name is looked up. */
TEST(a_name_that_a_proxy_would_take_for_itself_is_refused)
{
	static const struct {
		const char *host, *words;
	} cases[] = {
		{ "localhost.", "the loopback address" },
		{ "a.localhost.", "the loopback address" },
		{ "\uff4cocalhost", "not a plain ASCII name" }, /* with a full-width "l" */
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct url url = { .host = cases[i].host, .shown = cases[i].host };
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		const char *addresses;

		assert_false(address_resolve_public(&arena, &url, &addresses, &err));
		assert_error(&err, FAULT_REJECTED, cases[i].words);
	}
}

TEST(a_rewritten_url_comes_back_as_it_was)
{
	static const char *const urls[] = {
		"https://mirror.example.com/simple/a/",
		"http://plain.example.com:8080/simple/a",
		"https://files.example.com/a?b#c",
		"https://unapproved.example.org:8443/a",
		"file:///srv/vendor/a",
	};
	AUTO(arena) arena = { 0 };
	struct mirror mirror = listed_mirror(&arena);

	for (size_t i = 0; i < ARRAY_LEN(urls); i++) {
		const char *seen = url_rewrite(&arena, urls[i]);

		assert_true(starts_with(seen, "http://"));
		assert_string_equal(url_rewrite_undo(&arena, &mirror, seen), urls[i]);
	}
}

TEST(only_the_links_of_a_page_are_rewritten)
{
	AUTO(buf) out = { 0 };

	url_rewrite_page(
		&out, str_from("<a href='https://a'> <a href=https://b> see https://c "
			       "[\"https:\\/\\/d\", \"git+https://e\", \"file:///f\"] \"https:"));
	assert_string_equal(
		out.data, "<a href='http://a'> <a href=http://b> see https://c "
			  "[\"http://d\", \"git+https://e\", \"http://file.invalid/f\"] \"https:");
}

RUN_TESTS(cmocka_unit_test(approval_goes_by_scheme_host_port_and_path),
	  cmocka_unit_test(an_adopted_mirrors_links_may_lead_only_to_public_https),
	  cmocka_unit_test(mirrors_are_only_read_and_redirects_never_weaken),
	  cmocka_unit_test(addresses_are_classed_at_the_edges_of_each_range),
	  cmocka_unit_test(a_name_that_a_proxy_would_take_for_itself_is_refused),
	  cmocka_unit_test(a_rewritten_url_comes_back_as_it_was),
	  cmocka_unit_test(only_the_links_of_a_page_are_rewritten))
