#include "mirrors/recorder/upstream.h"

#include "base/text/pairs.h"
#include "mirrors/lookup.h"
#include "mirrors/request.h"
#include "mirrors/retrieval.h"

struct transfer {
	const struct upstream_watcher *watcher;
	struct store_writer writer;
	const struct http_response *starting; /* until its first bytes are written */
};

static void transfer_release(struct transfer *transfer)
{
	store_writer_release(&transfer->writer);
}

static void transfer_rewind(void *transfer)
{
	transfer_release(transfer);
}

static void transfer_begin(void *transfer, const struct http_response *response)
{
	((struct transfer *)transfer)->starting = response;
}

static uint64_t stated_size(const struct http_response *response, uint64_t otherwise)
{
	uint64_t size;
	bool is_stated = str_to_uint(str_from(http_header(response, "content-length")), 10, &size);

	return is_stated && !http_header(response, "content-encoding") ? size : otherwise;
}

static bool transfer_write(void *context, const void *bytes, size_t len, struct error *err)
{
	struct transfer *transfer = context;
	const struct upstream_watcher *watcher = transfer->watcher;
	const struct http_response *starting = transfer->starting;

	if (!store_write(&transfer->writer, bytes, len, err))
		return false;
	if (!watcher)
		return true;
	if (starting)
		watcher->begin(watcher->context, transfer->writer.name,
			       http_header(starting, "content-type"),
			       stated_size(starting, UINT64_MAX));
	transfer->starting = NULL;
	return watcher->grow(watcher->context, transfer->writer.size) ||
	       fail(err, FAULT_SYSTEM, "the step ended before its download did");
}

static void keep_header(struct arena *arena, const struct http_response *response, const char *name,
			struct answer *answer)
{
	const char *value =
		http_header(response, name) ?: pairs_get(&response->redirect_headers, name);

	if (value)
		strings_pushf(arena, &answer->headers, "%s=%s", name, value);
}

/* Dates and validators are dropped: they differ between mirrors, and tools write them down. */
static void keep_headers(struct arena *arena, const struct http_response *response,
			 struct answer *answer)
{
	keep_header(arena, response, "x-repo-commit", answer);
	if (answer->headers.len) { /* Hugging Face's client names its files by these */
		keep_header(arena, response, "x-linked-etag", answer);
		keep_header(arena, response, "x-linked-size", answer);
		keep_header(arena, response, "x-error-code", answer);
		keep_header(arena, response, "etag", answer);
	}
	if (response->status / 100 != 2)
		return;
	keep_header(arena, response, "content-type", answer);
	keep_header(arena, response, "content-disposition", answer);
}

/* What the step would call @found, if that is on the server that it asked; else NULL. */
static const char *as_step_sees(struct arena *arena, const struct mirror_match *match,
				const struct url *asked, const struct url *found)
{
	if (!match->path)
		return url_same_server(asked, found) ? found->shown : NULL;
	struct str prefix = str_from(asked->text);

	str_eat_suffix(&prefix, match->path);
	str_eat_suffix(&prefix, "/");
	vec_each (base, &match->mirror->urls)
		if (url_beneath(base, found))
			return arena_printf(arena, "%.*s/%s", STR_ARG(prefix),
					    url_beneath(base, found));
	return NULL;
}

static void note_redirect(struct arena *arena, const struct mirror_match *match,
			  const struct url *asked, const struct retrieved *result,
			  struct answer *answer)
{
	const char *type = pairs_get(&answer->headers, "content-type") ?: "";
	AUTO(error) ignored = { 0 };
	struct url found;

	if (!result->response.redirect_headers.len ||
	    !url_parse(arena, result->url, &found, &ignored))
		return;
	if (match->mirror->is_public_only && !url_same_server(asked, &found))
		answer->via = url_origin(arena, &found);
	const char *moved = as_step_sees(arena, match, asked, &found);

	/* A page's relative links start from where it was found, so the step must ask there. */
	if (!moved || !streq(found.text, found.shown) || streq(moved, asked->text) ||
	    !(strstr(type, "html") || strstr(type, "pypi.simple")))
		return;
	answer->status = 302;
	answer->body = (struct blob){ 0 };
	answer->headers = (struct strings){ 0 };
	strings_pushf(arena, &answer->headers, "location=%s", moved);
}

bool upstream_ask(struct arena *arena, const struct fetcher *fetcher, const char *accept,
		  const struct upstream_watcher *watcher, struct answer *answer, struct error *err)
{
	AUTO(transfer) transfer = { .watcher = watcher, .writer.store = fetcher->store };
	bool is_head = streq(answer->method, "HEAD");
	struct mirror_match match;
	struct retrieved result;
	struct url url;

	if (!url_parse(arena, answer->url, &url, err))
		return false;
	if (!mirrors_match_url(arena, fetcher->mirrors, &url, &match)) {
		mirrors_fail_unmatched(&url, err);
		return request_log_refusal(fetcher, NULL, answer->method, &url, err);
	}
	struct retrieval retrieval = {
		.fetcher = fetcher,
		.mirror = match.mirror,
		.request = { .method = answer->method,
			     .sink = { .write = transfer_write, .context = &transfer },
			     .max_size = match.mirror->max_size,
			     .allows_compression = !is_head && strstr(accept ?: "", "json") },
		.begin = transfer_begin,
		.rewind = transfer_rewind,
	};

	if (accept)
		strings_pushf(arena, &retrieval.request.headers, "Accept: %s", accept);
	retrieval_add_match(arena, &retrieval, match.path, url.text);
	if (!retrieval_run(arena, &retrieval, &result, err))
		return err->fault != FAULT_REJECTED && fail_within(err, "%s", url.shown);
	answer->status = result.response.status;
	if (answer->status / 100 != 2 &&
	    (answer->status / 100 != 4 || http_status_may_pass(answer->status))) {
		fail_status(match.mirror, &result.response, err);
		return fail_within(err, "%s", url.shown);
	}
	keep_headers(arena, &result.response, answer);
	if (answer->status / 100 != 2)
		return true;
	if (is_head)
		answer->body.size = stated_size(&result.response, 0);
	else if (!store_commit(&transfer.writer, NULL, &answer->body, err))
		return false;
	note_redirect(arena, &match, &url, &result, answer);
	return true;
}
