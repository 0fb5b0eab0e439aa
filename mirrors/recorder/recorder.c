#include "mirrors/recorder/recorder.h"

#include "mirrors/recorder/git_service.h"
#include "mirrors/recorder/ledger.h"
#include "mirrors/recorder/tokens.h"
#include "mirrors/request.h"

#define MAX_DECLINED 20

struct recorder_state {
	struct recorder_options options;
	struct authority authority;
	struct ledger *ledger;
	struct server server;

	pthread_mutex_t mutex;
	struct arena arena;
	struct strings declined;
};

/* Most clients take whatever comes, and are then all given one answer. */
static const char *variant_of(struct arena *arena, const char *accept)
{
	struct str rest = str_from(accept);
	const char *first = str_dup(arena, str_take_until(&rest, ",; "));
	bool insists =
		starts_with(first, "application/vnd.") || streq(first, "application/octet-stream");

	return insists && consists_of(first, LETTERS DIGITS "/.+-") ? first : NULL;
}

static bool check_url(const struct recorder_state *state, const char *method, const struct url *url,
		      struct error *err)
{
	const struct recorder_options *options = &state->options;
	AUTO(arena) scratch = { 0 };
	const char *parameter = token_parameter(&scratch, str_from(url->text));
	struct url shown = *url;

	if (holds_secret(str_from(url->text), &options->secrets)) {
		shown.shown = url_origin(&scratch, url);
		fail(err, FAULT_INPUT, "a URL on %s has a secret in it, which a lock cannot hold",
		     shown.shown);
	} else if (parameter) {
		fail(err, FAULT_INPUT, "%s has the parameter \"%s\", which a lock cannot hold",
		     url->shown, parameter);
	} else {
		return true;
	}
	error_set_hint(err, "ask for the URL without it, and give its mirror a token_env");
	return options->fetcher && request_log_refusal(options->fetcher, NULL, method, &shown, err);
}

/* It is the same in a replay, so a tool that only wanted to report on itself can go on. */
static void decline(struct arena *arena, struct recorder_state *state, const char *method,
		    const struct url *url, struct server_reply *reply)
{
	const char *request = arena_printf(arena, "%s %s", method, url->shown);
	AUTO(error) err = { 0 };

	fail(&err, FAULT_REJECTED, "%s is refused: a step may only download", request);
	reply->status = 405;
	reply->text = arena_printf(arena, "imgbuild: %s\n", err.message);
	if (state->options.fetcher)
		request_log_refusal(state->options.fetcher, NULL, method, url, &err);
	if (err.fault != FAULT_REJECTED)
		ledger_note_failure(state->ledger, &err);
	pthread_mutex_lock(&state->mutex);
	if (state->declined.len < MAX_DECLINED && !strings_contain(&state->declined, request))
		strings_push(&state->arena, &state->declined, arena_strdup(&state->arena, request));
	pthread_mutex_unlock(&state->mutex);
}

static bool fail_unlocked(const char *what, const struct url *url, struct error *err)
{
	fail(err, FAULT_INPUT, "%s %s is not in the lock", what, url->shown);
	err->reason = REASON_NOT_LOCKED;
	return false;
}

static bool serve_git(struct arena *arena, const struct recorder_state *state,
		      const struct server_request *request, const struct url *url,
		      struct server_reply *reply, struct error *err)
{
	const struct git_service service = { .store = state->options.store,
					     .fetcher = state->options.fetcher,
					     .ledger = state->ledger };
	bool is_known;

	return git_service_fetch(arena, &service, request, url, &is_known, reply, err) &&
	       (is_known || fail_unlocked("this fetch from", url, err));
}

static const struct answer *find_known(const struct recorder_state *state,
				       const struct answer *asked)
{
	const struct answer *answer = ledger_find(state->ledger, asked);
	struct answer whole = *asked;

	whole.method = "GET";
	return answer ?: ledger_find(state->ledger, &whole);
}

static bool serve_download(struct arena *arena, const struct recorder_state *state,
			   const struct server_request *request, const struct url *url,
			   struct server_reply *reply, struct error *err)
{
	const struct recorder_options *options = &state->options;
	const struct answer asked = { .method = request->method,
				      .url = url->text,
				      .variant = variant_of(arena, request->accept) };
	const struct answer *answer = find_known(state, &asked);
	bool lists_refs = ends_with(url->text, GIT_REFS_PATH);

	if (!answer && !options->fetcher)
		return fail_unlocked(request->method, url, err);
	if (!answer) {
		report(options->reporter, REPORT_PROGRESS, "fetching %s", url->shown);
		if (!ledger_download(arena, state->ledger, &asked, request->accept, &answer,
				     request->range || lists_refs ? NULL : reply, err))
			return false;
	}
	if (!answer)
		return true;
	reply->status = answer->status;
	reply->size = answer->body.size;
	strings_extend(arena, &reply->headers, &answer->headers);
	if (!digest_is_set(&answer->body.digest))
		return true;
	if (git_service_lists_refs(answer))
		return git_service_advertise(arena, options->store, answer, reply, err);
	server_reply_narrow(arena, reply, request->range);
	return store_open_blob(options->store, &answer->body.digest, &reply->fd, err);
}

static bool serve(struct arena *arena, struct recorder_state *state,
		  const struct server_request *request, struct server_reply *reply,
		  struct error *err)
{
	const char *method = request->method;
	struct url url;

	if (!server_request_url(arena, request, &url, err) || !check_url(state, method, &url, err))
		return false;
	if (streq(method, "POST") && ends_with(url.text, GIT_FETCH_PATH))
		return serve_git(arena, state, request, &url, reply, err);
	if ((!streq(method, "GET") && !streq(method, "HEAD")) ||
	    ends_with(url.text, "service=git-receive-pack"))
		decline(arena, state, method, &url, reply);
	else if (state->options.withholds && state->options.withholds(url.path))
		reply->status = 404;
	else
		return serve_download(arena, state, request, &url, reply, err);
	return true;
}

static void handle(void *context, struct arena *arena, const struct server_request *request,
		   struct server_reply *reply)
{
	struct recorder_state *state = context;
	AUTO(error) err = { 0 };

	if (serve(arena, state, request, reply, &err))
		return;
	/* A status that no tool retries. */
	*reply =
		(struct server_reply){ .status = 403,
				       .fd = reply->fd,
				       .text = arena_printf(arena, "imgbuild: %s\n", err.message) };
	ledger_note_failure(state->ledger, &err);
}

static void listen_for(struct arena *arena, struct endpoints *endpoints, const struct urls *urls)
{
	vec_each (url, urls)
		endpoints_add(arena, endpoints, url);
}

static struct endpoints choose_endpoints(struct arena *arena,
					 const struct recorder_options *options)
{
	struct endpoints endpoints = endpoints_usual(arena);
	struct mirror_list mirrors = { 0 };

	vec_each (answer, &options->known) {
		AUTO(arena) scratch = { 0 };
		AUTO(error) ignored = { 0 };
		struct url url;

		if (url_parse(&scratch, answer->url, &url, &ignored))
			endpoints_add(arena, &endpoints, &url);
	}
	if (options->fetcher && !mirrors_are_adopted(options->fetcher->mirrors))
		mirrors = mirrors_list(options->fetcher->mirrors);
	vec_each (mirror, &mirrors) {
		listen_for(arena, &endpoints, &(*mirror)->replaces);
		listen_for(arena, &endpoints, &(*mirror)->urls);
		listen_for(arena, &endpoints, &(*mirror)->hosts);
	}
	return endpoints;
}

bool recorder_open(struct recorder *recorder, const struct recorder_options *options,
		   struct error *err)
{
	struct recorder_state *state = heap_alloc(sizeof(*state));

	*state = (struct recorder_state){
		.options = *options,
		.ledger = ledger_new(options->store, options->fetcher, &options->known),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
	};
	recorder->state = state;
	recorder->endpoints = choose_endpoints(&state->arena, options);
	if (!authority_create(&state->authority, err))
		return false;
	recorder->tools = (struct tool_settings){ .pem = state->authority.pem,
						  .der = state->authority.der,
						  .is_replay = !options->fetcher };
	return true;
}

bool recorder_serve(struct recorder *recorder, const int *sockets, struct error *err)
{
	struct recorder_state *state = recorder->state;

	return server_start(&state->server, &recorder->endpoints, sockets, &state->authority,
			    handle, state, err);
}

bool recorder_close(struct arena *arena, struct recorder *recorder, bool step_succeeded,
		    struct recorder_outcome *out, struct error *err)
{
	struct recorder_state *state = recorder->state;

	if (!step_succeeded)
		ledger_abandon(state->ledger);
	server_release(&state->server);
	out->declined = (struct strings){ 0 };
	vec_each (request, &state->declined)
		strings_push(arena, &out->declined, arena_strdup(arena, *request));
	return ledger_close(arena, state->ledger, &out->used, err);
}

void recorder_release(struct recorder *recorder)
{
	struct recorder_state *state = recorder->state;

	if (!state)
		return;
	ledger_abandon(state->ledger);
	server_release(&state->server);
	ledger_free(state->ledger);
	authority_release(&state->authority);
	arena_release(&state->arena);
	free(state);
	recorder->state = NULL;
}
