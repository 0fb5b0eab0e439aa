#include "mirrors/http.h"

#include "base/product.h"
#include "base/units.h"
#include "oci/descriptor.h"

#include <curl/curl.h>
#include <pthread.h>
#include <unistd.h>

#define DEFAULT_MAX_SIZE (16 * MIB)
#define MAX_ERROR_BODY (64 * KIB)
#define MAX_HEADERS 1000
#define CONNECT_SECONDS 30L
#define STALL_SECONDS 60L

struct exchange {
	struct arena *arena;
	const struct http_request *request;
	struct http_response *response;
	CURL *handle;
	struct curl_slist *headers;
	struct buf kept;
	uint64_t sent, received;
	struct error failure; /* from a callback */
};

static void exchange_release(struct exchange *exchange)
{
	curl_easy_reset(exchange->handle);
	curl_slist_free_all(exchange->headers);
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
	uint64_t max_size = request->max_size ?: DEFAULT_MAX_SIZE;
	long status = 0;

	curl_easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &status);
	exchange->received += len;
	if (status / 100 != 2) {
		buf_append(&exchange->kept, bytes, len);
		return exchange->received > MAX_ERROR_BODY ? 0 : len;
	}
	if (exchange->received > max_size) {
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

static void set_route(CURL *handle, const struct http_route *route)
{
	curl_easy_setopt(handle, CURLOPT_PROXY, route->proxy ?: "");
	curl_easy_setopt(handle, CURLOPT_NOPROXY, route->no_proxy ?: "");
	if (route->ca_file)
		curl_easy_setopt(handle, CURLOPT_CAINFO, route->ca_file);
	if (route->client_cert)
		curl_easy_setopt(handle, CURLOPT_SSLCERT, route->client_cert);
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
	curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
	curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
	curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
	set_route(handle, request->route ?: &(struct http_route){ 0 });
	set_method(exchange);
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
	       fail(err, FAULT_UNAVAILABLE, "%s",
		    *explanation ? explanation : curl_easy_strerror(code));
}

const char *http_header(const struct http_response *response, const char *name)
{
	return pairs_get(&response->headers, name);
}
