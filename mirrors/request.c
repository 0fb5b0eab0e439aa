#include "mirrors/request.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "mirrors/address.h"
#include "mirrors/approval.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#define MAX_REDIRECTS 10

struct hop {
	struct arena *arena;
	const struct fetcher *fetcher;
	const struct mirror *mirror;
	const struct http_request *original;
	const struct url *first, *from, *url; /* `from` is NULL unless redirected */
	struct http_request request;
	struct http_route route;
};

/* A folder stands for its index page, as it would behind a web server. */
static const char *local_path(struct arena *arena, const struct url *url, const char **type)
{
	const char *path = url_file_path(arena, url);

	if (file_is_folder(path)) {
		const char *html = path_join(arena, path, "index.html");

		path = file_exists(html) ? html : path_join(arena, path, "index.json");
	}
	*type = ends_with(path, ".html")   ? "text/html"
		: ends_with(path, ".json") ? "application/json"
					   : NULL;
	return path;
}

static bool read_local(const struct hop *hop, struct http_response *out, struct error *err)
{
	const struct http_request *request = hop->original;
	uint64_t max_size = request->max_size ?: HTTP_DEFAULT_MAX_SIZE;
	const char *type, *path = local_path(hop->arena, hop->url, &type);
	AUTO_FD fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat info;

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR)) {
		out->status = 404;
		return true;
	}
	if (fd < 0 || fstat(fd, &info) != 0)
		return fail(err, FAULT_UNAVAILABLE, "cannot open %s: %s", path, strerror(errno));
	if (!S_ISREG(info.st_mode))
		return fail(err, FAULT_REJECTED, "%s is not a regular file", path);
	out->status = 200;
	strings_pushf(hop->arena, &out->headers, "content-length=%jd", (intmax_t)info.st_size);
	if (type)
		strings_pushf(hop->arena, &out->headers, "content-type=%s", type);
	if (streq(request->method, "HEAD"))
		return true;
	if ((uint64_t)info.st_size > max_size)
		return fail(err, FAULT_REJECTED, "%s is larger than %s", path,
			    size_format(max_size).text);
	out->size = info.st_size;
	return request->sink.write ? fd_stream(fd, 0, out->size, request->sink, err)
				   : fd_read_all(hop->arena, fd, max_size, &out->body, err);
}

/* The connection is held to the addresses that were judged, lest DNS answer otherwise later. */
static bool pin_public_addresses(struct hop *hop, struct error *err)
{
	const struct url *url = hop->url;
	const char *addresses;

	if (!address_resolve_public(hop->arena, url, &addresses, err))
		return approval_advise(hop->mirror, url, err);
	if (!addresses) {
		hop->route.no_proxy = NULL; /* a name that only the proxy can resolve */
		return (hop->route.proxy && *hop->route.proxy) ||
		       fail(err, FAULT_UNAVAILABLE, "cannot resolve %s", url->host);
	}
	if (*url->host != '[')
		hop->route.addresses =
			arena_printf(hop->arena, "%s:%u:%s", url->host, url->port, addresses);
	return true;
}

static bool choose_route(struct hop *hop, enum approval approval, struct error *err)
{
	hop->route = hop->mirror->route;
	if (streq(hop->url->scheme, "http"))
		hop->route.proxy = hop->mirror->http_proxy;
	if (approval != APPROVAL_OWN)
		hop->route.client_cert = hop->route.client_key = NULL;
	return approval != APPROVAL_IF_PUBLIC || pin_public_addresses(hop, err);
}

/* A caller's own token replaces the mirror's credentials, and stays with the server it was for. */
static bool choose_headers(struct hop *hop, enum approval approval, struct error *err)
{
	static const char name[] = "Authorization:";
	struct strings *headers = &hop->request.headers;
	bool wants_credentials = approval == APPROVAL_OWN;
	const char *credentials = NULL;

	*headers = (struct strings){ 0 };
	vec_each (header, &hop->original->headers) {
		bool is_token = strncasecmp(*header, name, strlen(name)) == 0;

		wants_credentials &= !is_token;
		if (!is_token || url_same_server(hop->first, hop->url))
			strings_push(hop->arena, headers, *header);
	}
	if (wants_credentials && !mirrors_authorization(hop->arena, hop->fetcher->mirrors,
							hop->mirror, &credentials, err))
		return false;
	if (credentials)
		strings_pushf(hop->arena, headers, "%s %s", name, credentials);
	return true;
}

static bool prepare(struct hop *hop, struct error *err)
{
	enum approval approval;

	if (!approval_check(hop->mirror, hop->original->method, hop->from, hop->url, &approval,
			    err))
		return false;
	if (url_is_file(hop->url))
		return true;
	if (hop->fetcher->offline) {
		fail(err, FAULT_UNAVAILABLE,
		     "not in the cache, and --offline forbids downloading it");
		err->reason = REASON_OFFLINE;
		return fail_hint(err, "build once without --offline, or name a vendor folder with "
				      "--mirrors");
	}
	hop->request = *hop->original;
	hop->request.url = hop->url->text;
	hop->request.route = &hop->route;
	return choose_route(hop, approval, err) && choose_headers(hop, approval, err);
}

static bool send_hop(struct hop *hop, struct http_response *out, struct error *err)
{
	struct fetch_record record = { hop->mirror->name, hop->original->method, hop->url,
				       hop->from, .response = out };
	double started = monotonic_seconds();
	bool succeeded = false;

	*out = (struct http_response){ 0 };
	record.was_refused = !prepare(hop, err);
	if (!record.was_refused) {
		report(hop->fetcher->reporter, REPORT_DETAIL, "%s %s", record.method ?: "GET",
		       hop->url->shown);
		succeeded = url_is_file(hop->url) ? read_local(hop, out, err)
						  : http_send(hop->arena, &hop->request, out, err);
	}
	record.seconds = monotonic_seconds() - started;
	record.error = succeeded ? NULL : err->message;
	return fetch_log_write(hop->fetcher->log, &record, err) && succeeded;
}

bool request_send(struct arena *arena, const struct fetcher *fetcher, const struct mirror *mirror,
		  const struct http_request *request, struct http_response *out,
		  const char **final_url, struct error *err)
{
	struct url trail[MAX_REDIRECTS + 1];
	const char *next = request->url;
	struct strings earlier = { 0 };

	*out = (struct http_response){ 0 };
	for (size_t i = 0; i < ARRAY_LEN(trail); i++) {
		struct hop hop = { arena,	    fetcher,
				   mirror,	    request,
				   .first = trail,  .from = i ? &trail[i - 1] : NULL,
				   .url = &trail[i] };

		if (!url_parse(arena, next, &trail[i], err)) {
			err->fault = i ? FAULT_REJECTED : err->fault;
			return i ? fail_within(err, "a redirect is not approved") : false;
		}
		*final_url = trail[i].text;
		if (!send_hop(&hop, out, err))
			return false;
		out->redirect_headers = earlier;
		if (!out->redirect)
			return true;
		strings_extend(arena, &earlier, &out->headers);
		next = out->redirect;
	}
	return fail(err, FAULT_UNAVAILABLE, "more than %d redirects", MAX_REDIRECTS);
}

bool request_admit_folder(const struct fetcher *fetcher, const struct mirror *mirror,
			  const char *url, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct http_response response = { 0 };
	struct url parsed;
	struct fetch_record record = { mirror->name, .url = &parsed, .response = &response };
	enum approval approval;

	if (!url_parse(&scratch, url, &parsed, err))
		return false;
	record.was_refused = !approval_check(mirror, NULL, NULL, &parsed, &approval, err);
	if (record.was_refused)
		record.error = err->message;
	else
		response.status = file_exists(url_file_path(&scratch, &parsed)) ? 200 : 404;
	return fetch_log_write(fetcher->log, &record, err) && !record.was_refused;
}

bool request_log_refusal(const struct fetcher *fetcher, const struct mirror *mirror,
			 const char *method, const struct url *url, struct error *err)
{
	const struct fetch_record record = { .mirror = mirror ? mirror->name : NULL,
					     .method = method,
					     .url = url,
					     .was_refused = true,
					     .response = &(struct http_response){ 0 },
					     .error = err->message };

	(void)!fetch_log_write(fetcher->log, &record, err);
	return false;
}
