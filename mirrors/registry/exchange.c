#include "mirrors/registry/exchange.h"

#include <arpa/inet.h>
#include <time.h>

#define FIRST_PAUSE_MS 100
#define MAX_PAUSE_SECONDS 30

/* The mirror's own rules follow redirects and retry. */
static bool send_to_mirror(struct arena *arena, const struct registry *registry,
			   const struct url *url, const struct http_request *request,
			   struct http_response *out, struct error *err)
{
	struct mirror rules = *registry->mirror;
	const char *final_url;

	/* The request has its login already, perhaps a token that the mirror's was traded for. */
	rules.token_env = rules.password_env = NULL;
	rules.urls = (struct urls){ 0 };
	vec_push(arena, &rules.urls, registry->api);
	vec_each (base, &registry->mirror->urls)
		vec_push(arena, &rules.urls, *base);
	/* A token service on the registry's own server needs no approval of its own. */
	if (url_same_server(url, &registry->api))
		vec_push(arena, &rules.urls, *url);
	return fetch_send(arena, registry->fetcher, &rules, request, out, &final_url, err);
}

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
		return send_to_mirror(arena, registry, url, &hop, out, err);
	if (registry_is_loopback(url))
		route.proxy = NULL;
	if (request->route)
		route.stall_timeout = request->route->stall_timeout;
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

void registry_forget_tags(struct registry *registry)
{
	pthread_mutex_lock(&registry->tags.mutex);
	registry->tags.is_current = false;
	pthread_mutex_unlock(&registry->tags.mutex);
}

static void sleep_for(uint64_t milliseconds)
{
	nanosleep(&(struct timespec){ .tv_sec = (time_t)(milliseconds / 1000),
				      .tv_nsec = (long)(milliseconds % 1000) * 1000000 },
		  NULL);
}

void registry_pause(unsigned attempt)
{
	sleep_for((uint64_t)FIRST_PAUSE_MS << (attempt - 1));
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
	uint64_t asked;

	if (registry->mirror || attempt >= attempts || !is_passing(response, err))
		return false;
	report(registry->settings.reporter, REPORT_DETAIL, "%s: attempt %u failed; trying again",
	       registry->host, attempt);
	if (str_to_uint(str_from(http_header(response, "retry-after")), 10, &asked))
		sleep_for(1000 * (asked < MAX_PAUSE_SECONDS ? asked : MAX_PAUSE_SECONDS));
	else
		registry_pause(attempt);
	return true;
}

/* Marks @err as a refused login, and says which one was used or how to supply one. */
static void explain_denial(struct registry *registry, struct error *err)
{
	struct registry_access *access = &registry->access;

	err->reason = "unauthorized";
	pthread_mutex_lock(&access->mutex);
	if (*access->source)
		error_set_hint(err, "the login from %s is wrong, or lacks this right",
			       access->source);
	else if (registry->mirror)
		error_set_hint(err, "give the mirror \"%s\" a username and password_env",
			       registry->mirror->name);
	else
		error_set_hint(err, "log in first: docker login %s", registry->host);
	pthread_mutex_unlock(&access->mutex);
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
		explain_denial(registry, err);
	return false;
}
