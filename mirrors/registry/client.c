#include "mirrors/registry/client.h"

#include <arpa/inet.h>
#include <time.h>

#define MAX_REDIRECTS 10
#define MAX_LOGINS 3 /* for one request: another thread's token may have too narrow a scope */
#define FIRST_PAUSE_MS 100
#define MAX_PAUSE_SECONDS 30

bool registry_is_loopback(const struct url *url)
{
	struct in_addr address;

	return streq(url->host, "localhost") || streq(url->host, "[::1]") ||
	       (inet_pton(AF_INET, url->host, &address) == 1 &&
		ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

bool registry_may_reach(const struct registry *registry, const struct url *url)
{
	return streq(url->scheme, "https") ||
	       (streq(url->scheme, "http") && streq(registry->api.scheme, "http") &&
		(registry->settings.plain_http || registry_is_loopback(url)));
}

bool registry_exchange(struct arena *arena, const struct registry *registry, const struct url *url,
		       const struct http_request *request, const char *authorization,
		       struct http_response *out, struct error *err)
{
	struct http_route route = registry->settings.route;
	struct http_request hop = *request;

	*out = (struct http_response){ 0 };
	if (!registry_may_reach(registry, url))
		return fail(err, FAULT_REJECTED,
			    "the registry leads to %s://%s, which is not HTTPS", url->scheme,
			    url->host);
	hop.url = url->text;
	hop.headers = (struct strings){ 0 };
	strings_extend(arena, &hop.headers, &request->headers);
	if (authorization)
		strings_pushf(arena, &hop.headers, "Authorization: %s", authorization);
	if (registry->mirror)
		return registry_mirror_send(arena, registry, url, &hop, out, err);
	if (registry_is_loopback(url))
		route.proxy = NULL;
	hop.route = &route;
	/* The query is left out, for storage services put a signature there. */
	report(registry->settings.reporter, REPORT_DETAIL, "%s %.*s", hop.method ?: "GET",
	       (int)strcspn(hop.url, "?"), hop.url);
	if (http_send(arena, &hop, out, err))
		return true;
	if (streq(err->reason, REASON_UNTRUSTED))
		error_set_hint(
			err,
			"for a private CA, set SSL_CERT_FILE or add /etc/docker/certs.d/%s/ca.crt",
			registry->host);
	else if (strstr(err->message, "wrong version number")) /* OpenSSL's words for no TLS */
		error_set_hint(err, "if the registry has no TLS, pass --plain-http");
	return false;
}

static bool send_logged_in(struct arena *arena, struct registry *registry,
			   const struct http_request *request, struct http_response *out,
			   struct error *err)
{
	const char *next = request->url;

	for (unsigned redirects = 0, challenges = 0; redirects <= MAX_REDIRECTS;) {
		unsigned logins;
		const char *authorization = registry_authorization(arena, registry, &logins);
		struct url url;

		if (!url_resolve(arena, registry->api.text, next, &url, err))
			return false;
		bool is_own = url_same_server(&url, &registry->api);

		if (!registry_exchange(arena, registry, &url, request,
				       is_own ? authorization : NULL, out, err))
			return false;
		if (out->redirect) {
			next = out->redirect;
			redirects++;
			continue;
		}
		if (out->status != 401 || !is_own || challenges++ == MAX_LOGINS)
			return true;
		if (!registry_log_in(registry, out, logins, err))
			return false;
		if (streq(authorization, registry_authorization(arena, registry, &logins)))
			return true; /* there is nothing new to offer */
	}
	return fail(err, FAULT_REJECTED, "the registry redirects more than %d times",
		    MAX_REDIRECTS);
}

static bool is_passing(const struct http_response *response, const struct error *err)
{
	if (err->fault)
		return err->fault == FAULT_UNAVAILABLE && !err->reason;
	return http_status_may_pass(response->status);
}

bool registry_should_retry(const struct registry *registry, unsigned attempt, unsigned attempts,
			   const struct http_response *response, const struct error *err)
{
	uint64_t pause_ms = (uint64_t)FIRST_PAUSE_MS << (attempt - 1), asked;

	if (registry->mirror || attempt >= attempts || !is_passing(response, err))
		return false;
	if (str_to_uint(str_from(http_header(response, "retry-after")), 10, &asked))
		pause_ms = 1000 * (asked < MAX_PAUSE_SECONDS ? asked : MAX_PAUSE_SECONDS);
	report(registry->settings.reporter, REPORT_DETAIL, "%s: attempt %u failed; trying again",
	       registry->host, attempt);
	nanosleep(
		&(struct timespec){ (time_t)(pause_ms / 1000), (long)(pause_ms % 1000) * 1000000 },
		NULL);
	return true;
}

/* Passes on only what earlier attempts did not. The caller's digest check covers the seam. */
struct resumption {
	struct sink output;
	uint64_t position, delivered;
};

static bool write_resumed(void *context, const void *bytes, size_t len, struct error *err)
{
	struct resumption *resumption = context;

	resumption->position += len;
	if (resumption->position <= resumption->delivered)
		return true;
	size_t fresh = resumption->position - resumption->delivered;

	resumption->delivered = resumption->position;
	return sink_write(resumption->output, (const char *)bytes + len - fresh, fresh, err);
}

bool registry_send(struct arena *arena, struct registry *registry,
		   const struct http_request *request, unsigned attempts, struct http_response *out,
		   struct error *err)
{
	struct resumption resumption = { request->sink };
	struct http_request resumable = *request;

	if (request->sink.write)
		resumable.sink = (struct sink){ write_resumed, &resumption };
	for (unsigned attempt = 1;; attempt++) {
		AUTO(error) failure = { 0 };

		*out = (struct http_response){ 0 };
		resumption.position = 0;
		bool answered = send_logged_in(arena, registry, &resumable, out, &failure);

		if (registry_should_retry(registry, attempt, attempts, out, &failure))
			continue;
		if (!answered)
			error_move(err, &failure);
		return answered;
	}
}

/* distribution-spec 1.1, "Error Codes". */
static const char *explanation(struct arena *arena, const struct http_response *response)
{
	AUTO(error) ignored = { 0 };
	AUTO_JSON body = NULL;

	if (!json_parse(response->body, &body, &ignored))
		return "";
	const cJSON *first = json_first(json_get(body, "errors"));
	const char *text = json_text(first, "message") ?: json_text(first, "code");

	return text ? arena_printf(arena, " (%.200s)", text) : "";
}

bool registry_refuse(struct registry *registry, const struct http_response *response,
		     const char *action, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	fail(err, FAULT_UNAVAILABLE, "cannot %s: the registry answered %ld%s", action,
	     response->status, explanation(&scratch, response));
	if (response->status == 401 || response->status == 403)
		registry_explain_denial(registry, err);
	return false;
}
