#include "mirrors/proxy/proxy.h"

#include "base/io/file.h"
#include "base/text/encoding.h"
#include "base/text/pairs.h"
#include "mirrors/proxy/loopback.h"
#include "mirrors/proxy/url_rewrite.h"
#include "mirrors/request.h"
#include "mirrors/retrieval.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <pthread.h>
#include <sys/random.h>
#include <unistd.h>

#define PROXY_USER "imgbuild"
#define ROUTED_INDEX "http://index.invalid/"
#define MAX_PAGE_SIZE (512 * MIB)
/* The program's own timeout must outlast our retries. */
#define CLIENT_TIMEOUT_SECONDS 3600

struct proxy_state {
	const struct fetcher *fetcher;
	const struct mirror *mirror; /* or else the router */
	proxy_router *router;
	void *router_context;
	/* The Proxy-Authorization that keeps the machine's other users from our credentials. */
	const char *token;
	struct loopback server;
	pthread_mutex_t mutex;
	struct error failure; /* the first */
};

/* An answer is held whole before any is passed on, so that the program never sees a retry. */
static void spool_rewind(void *fd)
{
	(void)!ftruncate(*(int *)fd, 0);
	lseek(*(int *)fd, 0, SEEK_SET);
}

/* Copies headers from "name=value" to "name: value". */
static void pass_on(struct arena *arena, const struct strings *from, struct strings names,
		    struct strings *to)
{
	vec_each (name, &names)
		if (pairs_get(from, *name))
			strings_pushf(arena, to, "%s: %s", *name, pairs_get(from, *name));
}

static bool is_page(const char *media_type)
{
	return media_type && (strstr(media_type, "html") || strstr(media_type, "json"));
}

static bool relay_page(struct arena *arena, const struct loopback_request *request, const char *url,
		       const struct retrieved *result, int spool, struct error *err)
{
	struct strings headers = { 0 };
	AUTO(buf) rewritten = { 0 };
	struct str page;

	/* Its relative links start from where it was found, so the program must ask there. */
	if (!streq(result->url, url)) {
		strings_pushf(arena, &headers, "Location: %s", url_rewrite(arena, result->url));
		loopback_begin(request, 302, &headers, 0);
		return true;
	}
	lseek(spool, 0, SEEK_SET);
	if (!fd_read_all(arena, spool, MAX_PAGE_SIZE, &page, err))
		return false;
	url_rewrite_page(&rewritten, page);
	pass_on(arena, &result->response.headers, STRINGS("content-type"), &headers);
	loopback_answer(request, 200, &headers, buf_str(&rewritten));
	return true;
}

static void relay_file(struct arena *arena, const struct loopback_request *request,
		       const struct http_response *response, int spool)
{
	uint64_t spooled = lseek(spool, 0, SEEK_END), length = spooled;
	struct strings headers = { 0 };
	AUTO(error) ignored = { 0 };

	if (streq(request->method, "HEAD"))
		str_to_uint(str_from(http_header(response, "content-length")), 10, &length);
	pass_on(arena, &response->headers, STRINGS("content-type", "accept-ranges"), &headers);
	if (response->status == 206)
		pass_on(arena, &response->headers, STRINGS("content-range"), &headers);
	if (loopback_begin(request, response->status, &headers, length))
		(void)!fd_copy(spool, 0, spooled, request->client, &ignored);
}

/* What lies beneath the mirror's first URL is looked for beneath the others too. */
static void add_sources(struct arena *arena, struct retrieval *retrieval, const struct url *url)
{
	const char *path = url_beneath(&retrieval->mirror->urls.items[0], url);

	if (path && streq(url->text, url->shown))
		retrieval_add_urls(arena, retrieval, path, NULL);
	else
		vec_push(arena, &retrieval->sources, { url->text });
}

static bool relay(struct arena *arena, const struct proxy_state *state, const struct mirror *mirror,
		  const struct loopback_request *request, const struct url *url, struct error *err)
{
	const char *accept = pairs_get(&request->headers, "accept");
	const char *range = pairs_get(&request->headers, "range");
	bool is_head = streq(request->method, "HEAD");
	AUTO_FD spool = -1;
	struct retrieval retrieval = {
		state->fetcher,
		mirror,
		.request = { request->method, .sink = fd_sink(&spool), .max_size = mirror->max_size,
			     .allows_compression = is_page(accept) && !range && !is_head },
		.rewind = spool_rewind,
	};
	struct retrieved result;

	if (accept)
		strings_pushf(arena, &retrieval.request.headers, "Accept: %s", accept);
	if (range)
		strings_pushf(arena, &retrieval.request.headers, "Range: %s", range);
	add_sources(arena, &retrieval, url);
	if (!store_scratch_file(state->fetcher->store, &spool, err) ||
	    !retrieval_run(arena, &retrieval, &result, err))
		return false;
	long status = result.response.status;

	if (status == 200 && !is_head && !state->router &&
	    is_page(http_header(&result.response, "content-type")))
		return relay_page(arena, request, url->text, &result, spool, err);

	/* Resolvers probe with HEAD and ranges, and have another way if they are turned down. */
	if (status / 100 != 2 && !status_is_missing(status) && !is_head && !range)
		return fail_status(mirror, &result.response, err);
	relay_file(arena, request, &result.response, spool);
	return true;
}

static bool refuse_method(const struct proxy_state *state, const char *method,
			  const struct url *url, struct error *err)
{
	fail(err, FAULT_REJECTED, "%s %s is not approved: a resolver may only read the mirror",
	     method, url->shown);
	return request_log_refusal(state->fetcher, state->mirror, method, url, err);
}

static bool serve_request(struct arena *arena, const struct proxy_state *state,
			  const struct loopback_request *request, struct error *err)
{
	bool is_tunnel = streq(request->method, "CONNECT");
	const char *target = is_tunnel ? arena_printf(arena, "https://%s", request->target)
				       : url_rewrite_undo(arena, state->mirror, request->target);
	struct url url;

	if (!url_parse(arena, target, &url, err))
		return false;
	if (!streq(request->method, "GET") && !streq(request->method, "HEAD"))
		return refuse_method(state, request->method, &url, err);
	if (relay(arena, state, state->mirror, request, &url, err))
		return true;
	return err->fault == FAULT_REJECTED ? false : fail_within(err, "%s", url.path);
}

static bool serve_routed(struct arena *arena, const struct proxy_state *state,
			 const struct loopback_request *request, struct error *err)
{
	struct str path = str_from(request->target);
	struct proxy_route route = { 0 };
	struct strings headers = { 0 };
	const struct mirror *mirror;
	struct url url;

	if (!str_eat_prefix(&path, ROUTED_INDEX) ||
	    (!streq(request->method, "GET") && !streq(request->method, "HEAD")))
		return fail(err, FAULT_REJECTED,
			    "%s %.*s is not approved: a resolver may only read the index",
			    request->method, STR_ARG(str_take_until(&path, "?")));
	if (!state->router(state->router_context, arena, path.ptr, &route, err))
		return false;
	if (!route.link) {
		strings_pushf(arena, &headers, "Content-Type: %s",
			      route.media_type ?: "text/plain");
		loopback_answer(request, route.media_type ? 200 : 404, &headers, route.page);
		return true;
	}
	if (!mirrors_find(state->fetcher->mirrors, route.mirror, &mirror, err) ||
	    !url_parse(arena, route.link, &url, err))
		return false;
	return relay(arena, state, mirror, request, &url, err) ||
	       fail_within(err, "mirror \"%s\": %s", mirror->name, url.path);
}

static bool holds_token(const struct proxy_state *state, const struct loopback_request *request)
{
	struct str shown = str_from(pairs_get(&request->headers, "proxy-authorization"));

	return shown.len == strlen(state->token) &&
	       CRYPTO_memcmp(shown.ptr, state->token, shown.len) == 0;
}

static void handle(void *context, struct arena *arena, const struct loopback_request *request)
{
	struct proxy_state *state = context;
	AUTO(error) err = { 0 };

	if (!holds_token(state, request)) {
		loopback_begin(request, 407, &STRINGS("Proxy-Authenticate: Basic"), 0);
		return;
	}
	if ((state->router ? serve_routed : serve_request)(arena, state, request, &err))
		return;
	const char *message = arena_strdup(arena, err.message);

	pthread_mutex_lock(&state->mutex);
	if (!state->failure.fault)
		error_move(&state->failure, &err);
	pthread_mutex_unlock(&state->mutex);
	/* A status that no resolver retries, since we already have. */
	loopback_answer(request, 403, NULL, str_from(message));
}

static void describe_environment(struct arena *arena, const char *address, struct proxy *proxy)
{
	static const char *const proxy_variables[] = {
		"http_proxy",  "https_proxy", "all_proxy",	  "HTTP_PROXY",
		"HTTPS_PROXY", "ALL_PROXY",   "npm_config_proxy", "npm_config_https_proxy",
	};
	const char *path = mirrors_variable(proxy->state->fetcher->mirrors, "PATH");
	struct strings *env = &proxy->env;

	for (size_t i = 0; i < ARRAY_LEN(proxy_variables); i++)
		strings_pushf(arena, env, "%s=%s", proxy_variables[i], address);
	strings_pushf(arena, env, "PATH=%s", path ?: "/usr/bin:/bin");
	strings_pushf(arena, env, "HOME=%s", proxy->folder);
	strings_pushf(arena, env, "TMPDIR=%s", proxy->folder);
	strings_pushf(arena, env, "UV_DEFAULT_INDEX=%s", proxy->index_url);
	strings_pushf(arena, env, "UV_HTTP_TIMEOUT=%d", CLIENT_TIMEOUT_SECONDS);
	strings_pushf(arena, env, "npm_config_registry=%s", proxy->index_url);
	strings_pushf(arena, env, "npm_config_fetch_timeout=%d", CLIENT_TIMEOUT_SECONDS * 1000);
	strings_pushf(arena, env, "npm_config_globalconfig=%s/no-global-npmrc", proxy->folder);
	strings_extend(
		arena, env,
		&STRINGS("LC_ALL=C.UTF-8", "UV_NO_CONFIG=1", "UV_PYTHON_DOWNLOADS=never",
			 "npm_config_update_notifier=false", "npm_config_audit=false",
			 "npm_config_fund=false", "npm_config_fetch_retries=0",
			 /* A resolver that turns to git must not leave by ssh or git: either. */
			 "GIT_ALLOW_PROTOCOL=none", "GIT_CONFIG_NOSYSTEM=1"));
}

static struct proxy_state *new_state(const struct fetcher *fetcher, struct proxy *out)
{
	struct proxy_state *state = heap_alloc(sizeof(*state));

	*state = (struct proxy_state){ fetcher, .mutex = PTHREAD_MUTEX_INITIALIZER };
	*out = (struct proxy){ .state = state };
	return state;
}

static bool start(struct arena *arena, struct proxy *proxy, struct error *err)
{
	struct proxy_state *state = proxy->state;
	char noise[16];

	if (getrandom(noise, sizeof(noise), 0) != sizeof(noise))
		return fail_errno(err, "cannot get random bytes");
	const char *password = hex_encode(arena, (struct str){ noise, sizeof(noise) });

	state->token = http_basic_login(arena, PROXY_USER, password);
	if (!store_scratch_folder(arena, state->fetcher->store, &proxy->folder, err) ||
	    !loopback_start(&state->server, handle, state, err))
		return false;
	describe_environment(arena,
			     arena_printf(arena, "http://" PROXY_USER ":%s@127.0.0.1:%u", password,
					  state->server.port),
			     proxy);
	return true;
}

bool proxy_start(struct arena *arena, const struct fetcher *fetcher, const char *mirror,
		 struct proxy *out, struct error *err)
{
	struct proxy_state *state = new_state(fetcher, out);

	if (!mirrors_find(fetcher->mirrors, mirror, &state->mirror, err))
		return false;
	out->index_url = url_rewrite(arena, url_join(arena, state->mirror->urls.items[0].text, ""));
	return start(arena, out, err);
}

bool proxy_start_routed(struct arena *arena, const struct fetcher *fetcher, proxy_router *router,
			void *context, struct proxy *out, struct error *err)
{
	struct proxy_state *state = new_state(fetcher, out);

	state->router = router;
	state->router_context = context;
	out->index_url = ROUTED_INDEX;
	return start(arena, out, err);
}

bool proxy_check(const struct proxy *proxy, struct error *err)
{
	struct proxy_state *state = proxy->state;

	pthread_mutex_lock(&state->mutex);
	bool has_failed = state->failure.fault;

	if (has_failed)
		error_move(err, &state->failure);
	pthread_mutex_unlock(&state->mutex);
	return !has_failed ||
	       (state->mirror && fail_within(err, "mirror \"%s\"", state->mirror->name));
}

void proxy_release(struct proxy *proxy)
{
	if (!proxy->state)
		return;
	loopback_release(&proxy->state->server);
	error_release(&proxy->state->failure);
	free(proxy->state);
	proxy->state = NULL;
}
