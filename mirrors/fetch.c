#include "mirrors/fetch.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define MAX_REDIRECTS 10

static bool is_own(struct arena *arena, const struct mirror *mirror, const struct url *url)
{
	vec_each (base, &mirror->urls) {
		struct str prefix = str_from(base->path);

		str_eat_suffix(&prefix, "/");
		if (url_same_server(base, url) && path_is_within(url->path, str_dup(arena, prefix)))
			return true;
	}
	return false;
}

static bool approve(struct arena *arena, const struct mirror *mirror, const struct url *url,
		    struct error *err)
{
	if (is_own(arena, mirror, url) ||
	    (streq(url->scheme, "https") &&
	     (mirror->follows_links || strings_contain(&mirror->hosts, url->host))))
		return true;
	fail(err, FAULT_REJECTED, "%s is not approved", url->text);
	return fail_hint(err, "if you trust it, add \"%s\" to the hosts of the mirror \"%s\"",
			 url->host, mirror->name);
}

static bool read_local(struct arena *arena, const struct url *url,
		       const struct http_request *request, struct http_response *out,
		       struct error *err)
{
	const char *path = percent_decode(arena, str_from(url->path)) ?: "";
	AUTO_FD fd = open(file_is_folder(path) ? path_join(arena, path, "index.html") : path,
			  O_RDONLY | O_CLOEXEC);
	struct stat info;

	*out = (struct http_response){ .status = fd < 0 ? 404 : 200 };
	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return true;
	if (fd < 0 || fstat(fd, &info) != 0)
		return fail_errno(err, "cannot open %s", path);
	if (!request->sink.write)
		return fd_read_all(arena, fd, request->max_size ?: 16 * MIB, &out->body, err);
	return fd_stream(fd, 0, info.st_size, request->sink, err);
}

static bool send_hop(struct arena *arena, const struct fetcher *fetcher,
		     const struct mirror *mirror, const struct url *url,
		     const struct http_request *request, struct http_response *out,
		     struct error *err)
{
	struct http_request hop = *request;
	const char *authorization = NULL;

	if (streq(url->scheme, "file"))
		return read_local(arena, url, request, out, err);
	if (fetcher->offline) {
		fail(err, FAULT_UNAVAILABLE,
		     "not in the cache, and --offline forbids downloading it");
		return fail_hint(
			err,
			"build once without --offline, or use a vendor folder as a file: mirror");
	}
	if (is_own(arena, mirror, url) &&
	    !mirrors_authorization(arena, fetcher->mirrors, mirror, &authorization, err))
		return false;
	hop.url = url->text;
	hop.route = &mirror->route;
	hop.headers = (struct strings){ 0 };
	strings_extend(arena, &hop.headers, &request->headers);
	if (authorization)
		strings_pushf(arena, &hop.headers, "Authorization: %s", authorization);
	report(fetcher->reporter, REPORT_DETAIL, "%s %s", hop.method ?: "GET", hop.url);
	return http_send(arena, &hop, out, err);
}

bool fetch_send(struct arena *arena, const struct fetcher *fetcher, const struct mirror *mirror,
		const struct http_request *request, struct http_response *out,
		const char **final_url, struct error *err)
{
	const char *next = request->url;

	for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
		struct url url;

		if (!url_parse(arena, next, &url, err) || !approve(arena, mirror, &url, err) ||
		    !send_hop(arena, fetcher, mirror, &url, request, out, err))
			return false;
		*final_url = url.text;
		if (!out->redirect)
			return true;
		next = out->redirect;
	}
	return fail(err, FAULT_UNAVAILABLE, "more than %d redirects", MAX_REDIRECTS);
}

/* Leaves the digest in @out unset if the server has no such file. */
static bool try_url(struct arena *arena, const struct fetcher *fetcher, const struct mirror *mirror,
		    const struct fetch *wanted, const char *url, struct fetched *out,
		    struct error *err)
{
	AUTO(store_writer) writer = { .store = fetcher->store };
	struct http_request request = { .url = url,
					.sink = store_sink(&writer),
					.max_size = wanted->expected.size ?: mirror->max_size };
	const struct digest *expected = &wanted->expected.digest;
	struct http_response response;
	struct blob blob;

	if (wanted->accept)
		strings_pushf(arena, &request.headers, "Accept: %s", wanted->accept);
	if (!fetch_send(arena, fetcher, mirror, &request, &response, &out->url, err))
		return false;
	if (response.status == 404 || response.status == 410)
		return true;
	if (response.status != 200)
		return fail(err, FAULT_UNAVAILABLE, "the server answered %ld", response.status);
	out->content_type = http_header(&response, "content-type");
	if (!store_commit(&writer, digest_is_set(expected) ? expected : NULL, &blob, err))
		return false;
	out->blob = blob;
	return true;
}

static struct strings candidate_urls(struct arena *arena, const struct mirror *mirror,
				     const struct fetch *wanted)
{
	const char *by_hash =
		arena_printf(arena, "by-hash/sha256/%s", digest_hex(&wanted->expected.digest).text);
	struct strings urls = { 0 };

	if (wanted->link)
		strings_push(arena, &urls, wanted->link);
	vec_each (base, &mirror->urls) {
		if (wanted->path)
			strings_push(arena, &urls, url_join(arena, base->text, wanted->path));
		if (digest_is_set(&wanted->expected.digest))
			strings_push(arena, &urls, url_join(arena, base->text, by_hash));
	}
	return urls;
}

bool fetch(struct arena *arena, const struct fetcher *fetcher, const struct fetch *wanted,
	   struct fetched *out, struct error *err)
{
	AUTO(error) first = { 0 };
	const struct mirror *mirror;

	*out = (struct fetched){ 0 };
	if (digest_is_set(&wanted->expected.digest) &&
	    store_has(fetcher->store, &wanted->expected.digest)) {
		out->blob = wanted->expected;
		return true;
	}
	if (!mirrors_find(fetcher->mirrors, wanted->mirror, &mirror, err))
		return false;
	struct strings urls = candidate_urls(arena, mirror, wanted);

	vec_each (url, &urls) {
		AUTO(error) attempt = { 0 };

		if (!try_url(arena, fetcher, mirror, wanted, *url, out, &attempt) && !first.fault)
			error_move(&first, &attempt);
		if (digest_is_set(&out->blob.digest))
			return true;
	}
	if (!first.fault && wanted->optional)
		return true;
	if (first.fault)
		error_move(err, &first);
	else
		fail(err, FAULT_UNAVAILABLE, "not found");
	return fail_within(err, "mirror \"%s\": %s", mirror->name,
			   wanted->path ?: path_name(wanted->link ?: ""));
}
