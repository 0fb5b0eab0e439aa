/* The resolvers' proxy, between our own HTTP client and two loopback servers. */
#include "base/io/file.h"
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "mirrors/proxy/loopback.h"
#include "mirrors/proxy/proxy.h"
#include "tests/unit/unit.h"

#include <signal.h>

struct origin {
	struct loopback server;
	_Atomic int requests;
};

struct scene {
	struct arena arena, mirrors_arena;
	struct temporary folder;
	struct store store;
	struct origin approved, unapproved;
	struct fetcher fetcher;
	struct proxy proxy;
};

static void scene_release(struct scene *scene)
{
	proxy_release(&scene->proxy);
	loopback_release(&scene->approved.server);
	loopback_release(&scene->unapproved.server);
	store_release(&scene->store);
	temporary_release(&scene->folder);
	arena_release(&scene->mirrors_arena);
	arena_release(&scene->arena);
}

/* Its page tells what the request carried. */
static void echo(void *context, struct arena *arena, const struct loopback_request *request)
{
	const char *page = arena_printf(arena, "[\"https://files.example.com\", \"%s\", \"%s\"]",
					pairs_get(&request->headers, "authorization") ?: "",
					pairs_get(&request->headers, "cookie") ?: "");

	((struct origin *)context)->requests++;
	loopback_answer(request, ends_with(request->target, "absent") ? 404 : 200,
			&STRINGS("Content-Type: application/json"), str_from(page));
}

static char *variable(const char *name)
{
	return streq(name, "TOKEN") ? "hush" : NULL;
}

static void set_scene(struct scene *scene)
{
	struct arena *arena = &scene->arena;
	AUTO(error) err = { 0 };

	signal(SIGPIPE, SIG_IGN);
	assert_succeeds(
		temporary_create(&scene->folder, "/tmp/test_proxy", &err) &&
			loopback_start(&scene->approved.server, echo, &scene->approved, &err) &&
			loopback_start(&scene->unapproved.server, echo, &scene->unapproved, &err),
		&err);
	const char *path = path_join(arena, scene->folder.path, "mirrors.toml");
	const char *text = arena_printf(
		arena, "[mirror.m]\nurls = ['http://127.0.0.1:%u/index']\ntoken_env = 'TOKEN'\n",
		scene->approved.server.port);

	scene->fetcher.store = &scene->store;
	assert_succeeds(file_create(path, str_from(text), 0600, &err) &&
				store_open(&scene->store, scene->folder.path, &err) &&
				mirrors_open(&scene->mirrors_arena, path, variable, NULL,
					     &scene->fetcher.mirrors, &err) &&
				proxy_start(arena, &scene->fetcher, "m", &scene->proxy, &err),
			&err);
}

static struct http_response ask(struct scene *scene, const char *proxy, const char *method,
				const char *url)
{
	const struct http_request request = {
		method, url, STRINGS("Cookie: a=b", "Authorization: theirs"),
		&(struct http_route){ proxy ?: pairs_get(&scene->proxy.env, "http_proxy") }
	};
	AUTO(error) ignored = { 0 };
	struct http_response response;

	return http_send(&scene->arena, &request, &response, &ignored)
		       ? response
		       : (struct http_response){ 0 };
}

TEST(it_adds_the_secret_that_the_program_never_gets)
{
	AUTO(scene) scene = { 0 };
	AUTO(error) err = { 0 };

	set_scene(&scene);
	assert_string_equal(ask(&scene, NULL, "GET", scene.proxy.index_url).body.ptr,
			    "[\"http://files.example.com\", \"Bearer hush\", \"\"]");
	assert_null(strstr(strings_join(&scene.arena, &scene.proxy.env, " "), "hush"));
	assert_int_equal(
		ask(&scene, NULL, "GET", url_join(&scene.arena, scene.proxy.index_url, "absent"))
			.status,
		404);
	assert_succeeds(proxy_check(&scene.proxy, &err), &err);
}

TEST(it_refuses_other_servers_paths_methods_and_tunnels)
{
	static const struct {
		const char *method, *scheme, *path;
		bool at_approved;
		const char *words;
	} cases[] = {
		{ "GET", "http", "index/a", false, "is not approved" },
		{ "GET", "http", "other", true, "is not approved" },
		{ "POST", "http", "index/a", true, "POST" },
		{ "POST", "http", "index/git-upload-pack", true, "POST" },
		{ "GET", "https", "index/a", true, "CONNECT" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(scene) scene = { 0 };
		AUTO(error) err = { 0 };

		set_scene(&scene);
		const struct origin *origin =
			cases[i].at_approved ? &scene.approved : &scene.unapproved;
		const char *url = arena_printf(&scene.arena, "%s://127.0.0.1:%u/%s",
					       cases[i].scheme, origin->server.port, cases[i].path);

		assert_int_not_equal(ask(&scene, NULL, cases[i].method, url).status, 200);
		assert_false(proxy_check(&scene.proxy, &err));
		assert_error(&err, FAULT_REJECTED, cases[i].words);
		assert_int_equal(scene.approved.requests + scene.unapproved.requests, 0);
	}
}

TEST(it_serves_no_other_user_of_the_machine)
{
	AUTO(scene) scene = { 0 };

	set_scene(&scene);
	const char *without_login = strchr(pairs_get(&scene.proxy.env, "http_proxy"), '@') + 1;

	assert_int_equal(ask(&scene, without_login, "GET", scene.proxy.index_url).status, 407);
	assert_int_equal(scene.approved.requests, 0);
}

RUN_TESTS(cmocka_unit_test(it_adds_the_secret_that_the_program_never_gets),
	  cmocka_unit_test(it_refuses_other_servers_paths_methods_and_tunnels),
	  cmocka_unit_test(it_serves_no_other_user_of_the_machine))
