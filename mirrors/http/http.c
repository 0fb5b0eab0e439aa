#include "mirrors/http/http.h"

#include "base/product.h"
#include "base/text/encoding.h"
#include "base/text/pairs.h"
#include "base/text/units.h"

#include <curl/curl.h>
#include <pthread.h>
#include <unistd.h>

#define MAX_ERROR_BODY (64 * KIB)
#define MAX_HEADERS 1000
#define DEFAULT_STALL_TIMEOUT 60000
/* Less than this within the timeout is a stall, so a server cannot hold us by dripping. */
#define LEAST_PROGRESS KIB

struct exchange {
	struct arena *arena;
	const struct http_request *request;
	struct http_response *response;
	CURL *handle;
	struct curl_slist *headers, *addresses;
	struct buf kept;
	uint64_t sent;
	uint64_t stall_timeout, progress;
	double progressed_at;
	struct error failure; /* from a callback */
};

static void exchange_release(struct exchange *exchange)
{
	curl_easy_reset(exchange->handle);
	curl_slist_free_all(exchange->headers);
	curl_slist_free_all(exchange->addresses);
	buf_release(&exchange->kept);
	error_release(&exchange->failure);
}

static pthread_key_t handle_key;

static void initialize(void)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
	pthread_key_create(&handle_key, curl_easy_cleanup);
}

static CURL *thread_handle(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, initialize);
	CURL *handle = pthread_getspecific(handle_key) ?: curl_easy_init();

	if (!handle)
		out_of_memory();
	pthread_setspecific(handle_key, handle);
	return handle;
}

static size_t on_header(char *bytes, size_t size UNUSED, size_t len, void *context)
{
	struct exchange *exchange = context;
	struct strings *headers = &exchange->response->headers;
	struct str line = { bytes, len }, name, value;

	if (str_eat_prefix(&line, "HTTP/")) /* a proxy's or an interim answer came before */
		headers->len = 0;
	else if (str_cut(line, ':', &name, &value))
		strings_pushf(exchange->arena, headers, "%s=%.*s", lowercase(exchange->arena, name),
			      STR_ARG(str_trim(value)));
	return headers->len > MAX_HEADERS ? 0 : len;
}

static size_t on_body(char *bytes, size_t size UNUSED, size_t len, void *context)
{
	struct exchange *exchange = context;
	const struct http_request *request = exchange->request;
	struct http_response *response = exchange->response;
	uint64_t max_size = request->max_size ?: HTTP_DEFAULT_MAX_SIZE;

	curl_easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &response->status);
	response->size += len;
	if (response->status / 100 != 2) {
		buf_append(&exchange->kept, bytes, len);
		return response->size > MAX_ERROR_BODY ? 0 : len;
	}
	if (response->size > max_size) {
		fail(&exchange->failure, FAULT_REJECTED, "the server sent more than %s",
		     size_format(max_size).text);
		return 0;
	}
	struct sink sink = request->sink.write ? request->sink : buf_sink(&exchange->kept);

	return sink_write(sink, bytes, len, &exchange->failure) ? len : 0;
}

static size_t on_upload(char *bytes, size_t size UNUSED, size_t room, void *context)
{
	struct exchange *exchange = context;
	const struct extent *file = exchange->request->file;
	uint64_t left = file->size - exchange->sent;
	ssize_t count = pread(file->fd, bytes, left < room ? left : room,
			      (off_t)(file->offset + exchange->sent));

	if (count < 0) {
		fail_errno(&exchange->failure, "cannot read what is to be uploaded");
		return CURL_READFUNC_ABORT;
	}
	exchange->sent += count;
	return count;
}

static int on_progress(void *context, curl_off_t to_get UNUSED, curl_off_t got,
		       curl_off_t to_put UNUSED, curl_off_t put)
{
	struct exchange *exchange = context;
	double now = monotonic_seconds();

	if ((uint64_t)(got + put) >= exchange->progress + LEAST_PROGRESS) {
		exchange->progress = got + put;
		exchange->progressed_at = now;
	}
	if ((now - exchange->progressed_at) * 1000 < (double)exchange->stall_timeout)
		return 0;
	fail(&exchange->failure, FAULT_UNAVAILABLE, "the server stalled for %s",
	     duration_format(exchange->stall_timeout).text);
	return 1;
}

/* libcurl knows only Debian's place for it, and the tarball runs on other systems too. */
static const char *system_ca_file(void)
{
	static const char *const places[] = {
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt", /* Fedora, RHEL */
		"/etc/ssl/ca-bundle.pem",	    /* SUSE */
	};

	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		if (access(places[i], R_OK) == 0)
			return places[i];
	return places[0];
}

static void set_route(struct exchange *exchange, const struct http_route *route)
{
	const char *ca_file = route->ca_file ?: system_ca_file();
	CURL *handle = exchange->handle;

	exchange->stall_timeout = route->stall_timeout ?: DEFAULT_STALL_TIMEOUT;
	exchange->progressed_at = monotonic_seconds();
	curl_easy_setopt(handle, CURLOPT_PROXY, route->proxy ?: "");
	curl_easy_setopt(handle, CURLOPT_NOPROXY, route->no_proxy ?: "");
	curl_easy_setopt(handle, CURLOPT_SSLCERT, route->client_cert);
	curl_easy_setopt(handle, CURLOPT_SSLKEY, route->client_key);
	curl_easy_setopt(handle, CURLOPT_CAINFO, ca_file);
	curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, ca_file);
	if (route->addresses) {
		/* With "+" the entry expires from the handle's cache as a resolver's would. */
		exchange->addresses = curl_slist_append(
			NULL, arena_printf(exchange->arena, "+%s", route->addresses));
		curl_easy_setopt(handle, CURLOPT_RESOLVE, exchange->addresses);
	}
}

static void set_method(struct exchange *exchange)
{
	const struct http_request *request = exchange->request;
	CURL *handle = exchange->handle;

	if (!request->method || streq(request->method, "GET"))
		return;
	if (streq(request->method, "HEAD")) {
		curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
		return;
	}
	if (request->file) {
		curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
		curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->file->size);
		curl_easy_setopt(handle, CURLOPT_READFUNCTION, on_upload);
		curl_easy_setopt(handle, CURLOPT_READDATA, exchange);
	} else {
		curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
				 (curl_off_t)request->body.len);
		curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body.ptr ?: "");
	}
	curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
}

static void configure(struct exchange *exchange)
{
	const struct http_request *request = exchange->request;
	CURL *handle = exchange->handle;

	exchange->headers = curl_slist_append(NULL, "Expect:");
	vec_each (header, &request->headers)
		exchange->headers = curl_slist_append(exchange->headers, *header);
	curl_easy_setopt(handle, CURLOPT_URL, request->url);
	curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(handle, CURLOPT_HTTPHEADER, exchange->headers);
	curl_easy_setopt(handle, CURLOPT_USERAGENT, "imgbuild/" IMGBUILD_VERSION);
	curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 256L * 1024);
	curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, request->allows_compression ? "" : NULL);
	curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(handle, CURLOPT_XFERINFODATA, exchange);
	curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
	curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
	set_route(exchange, request->route ?: &(struct http_route){ 0 });
	set_method(exchange);
}

static bool explain(CURLcode code, const char *explanation, const struct http_route *route,
		    struct error *err)
{
	const char *proxy = route && route->proxy ? route->proxy : "";
	const char *login_end = strrchr(proxy, '@');

	/* libcurl quotes a proxy that it cannot use, password and all. */
	if (login_end &&
	    (code == CURLE_COULDNT_RESOLVE_PROXY || strstr(explanation, "nsupported proxy")))
		return fail(err, FAULT_UNAVAILABLE, "cannot use the proxy %s", login_end + 1);
	if (code == CURLE_PARTIAL_FILE)
		return fail(err, FAULT_UNAVAILABLE, "the answer ended early: %s", explanation);
	fail(err, FAULT_UNAVAILABLE, "%s", *explanation ? explanation : curl_easy_strerror(code));
	if (code == CURLE_SSL_CERTPROBLEM || code == CURLE_SSL_CACERT_BADFILE) {
		err->fault = FAULT_INPUT;
		return fail_hint(err, "ca_file, client_cert and client_key must name PEM files");
	}
	if (code != CURLE_PEER_FAILED_VERIFICATION)
		return false;
	err->reason = REASON_UNTRUSTED;
	return fail_hint(err, "for a private CA, name its PEM file as the mirror's ca_file");
}

bool http_send(struct arena *arena, const struct http_request *request, struct http_response *out,
	       struct error *err)
{
	char explanation[CURL_ERROR_SIZE] = "";
	AUTO(exchange) exchange = { arena, request, out, thread_handle() };
	const char *redirect = NULL;

	*out = (struct http_response){ 0 };
	configure(&exchange);
	curl_easy_setopt(exchange.handle, CURLOPT_ERRORBUFFER, explanation);
	CURLcode code = curl_easy_perform(exchange.handle);

	curl_easy_getinfo(exchange.handle, CURLINFO_RESPONSE_CODE, &out->status);
	curl_easy_getinfo(exchange.handle, CURLINFO_REDIRECT_URL, &redirect);
	out->redirect = arena_strdup(arena, redirect);
	out->body = buf_keep(arena, &exchange.kept);
	if (exchange.failure.fault) {
		error_move(err, &exchange.failure);
		return false;
	}
	return code == CURLE_OK || (code == CURLE_WRITE_ERROR && out->status / 100 != 2) ||
	       explain(code, explanation, request->route, err);
}

bool http_status_may_pass(long status)
{
	return status == 408 || status == 429 || (status >= 500 && status != 501);
}

const char *http_basic_login(struct arena *arena, const char *user, const char *password)
{
	const char *pair = arena_printf(arena, "%s:%s", user, password);

	return arena_printf(arena, "Basic %s", base64_encode(arena, str_from(pair)));
}

const char *http_header(const struct http_response *response, const char *name)
{
	return pairs_get(&response->headers, name);
}
