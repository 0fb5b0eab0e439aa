#include "mirrors/recorder/server.h"

#include "base/io/file.h"
#include "mirrors/recorder/dns.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <unistd.h>

#define MAX_HOST_NAME 255

struct listener {
	struct server_state *server;
	struct endpoint endpoint;
	int fd; /* until a daemon has taken it */
	struct MHD_Daemon *daemon;
	pthread_t dns_thread;
	bool has_dns_thread;
};

struct server_state {
	struct authority *authority;
	server_handler *handler;
	void *context;
	size_t count;
	struct listener listeners[MAX_ENDPOINTS];
};

struct exchange {
	struct arena arena;
	const char *target;
	struct buf body;
	bool has_begun;
	struct server_reply reply;
};

/* Only this callback sees the target before it is decoded. */
static void *begin_exchange(void *listener UNUSED, const char *target,
			    struct MHD_Connection *connection UNUSED)
{
	struct exchange *exchange = heap_alloc(sizeof(*exchange));

	*exchange = (struct exchange){ .reply.fd = -1 };
	exchange->target = arena_strdup(&exchange->arena, target ?: "");
	return exchange;
}

static void end_exchange(void *listener UNUSED, struct MHD_Connection *connection UNUSED,
			 void **slot, enum MHD_RequestTerminationCode code UNUSED)
{
	struct exchange *exchange = *slot;

	if (!exchange)
		return;
	fd_release(&exchange->reply.fd);
	buf_release(&exchange->body);
	arena_release(&exchange->arena);
	free(exchange);
	*slot = NULL;
}

static ssize_t read_reply(void *context, uint64_t offset, char *bytes, size_t room)
{
	const struct server_reply *reply = context;
	ssize_t count = reply->read
				? reply->read(reply->context, offset, bytes, room)
				: pread(reply->fd, bytes, room, (off_t)(reply->offset + offset));

	if (count > 0)
		return count;
	return count ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct exchange *exchange)
{
	struct server_reply *reply = &exchange->reply;
	struct MHD_Response *response =
		reply->text
			? MHD_create_response_from_buffer(strlen(reply->text), (char *)reply->text,
							  MHD_RESPMEM_MUST_COPY)
			: MHD_create_response_from_callback(reply->size, 128 * KIB, read_reply,
							    reply, NULL);
	struct str name, value;

	if (!response)
		out_of_memory();
	vec_each (header, &reply->headers)
		if (str_cut(str_from(*header), '=', &name, &value))
			MHD_add_response_header(response, str_dup(&exchange->arena, name),
						value.ptr);
	enum MHD_Result queued = MHD_queue_response(connection, reply->status, response);

	MHD_destroy_response(response);
	return queued;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Called once for the head, once for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path UNUSED, const char *method,
				  const char *version UNUSED, const char *piece, size_t *piece_len,
				  void **slot)
{
	const struct listener *listener = context;
	struct exchange *exchange = *slot;

	if (exchange->body.len + *piece_len > SERVER_MAX_BODY)
		return MHD_NO;
	if (!exchange->has_begun || *piece_len) {
		if (*piece_len)
			buf_append(&exchange->body, piece, *piece_len);
		exchange->has_begun = true;
		*piece_len = 0;
		return MHD_YES;
	}
	const struct server_request request = {
		.method = method,
		.scheme = listener->endpoint.protocol == PROTOCOL_HTTPS ? "https" : "http",
		.host = header(connection, "Host"),
		.target = exchange->target,
		.accept = header(connection, "Accept"),
		.range = header(connection, "Range"),
		.is_gzipped = streq(header(connection, "Content-Encoding"), "gzip"),
		.body = buf_str(&exchange->body),
	};

	listener->server->handler(listener->server->context, &exchange->arena, &request,
				  &exchange->reply);
	return send_reply(connection, exchange);
}

/* A client names no server when it was given an address. */
static int choose_certificate(gnutls_session_t session, const gnutls_datum_t *issuers UNUSED,
			      int issuer_count UNUSED,
			      const gnutls_pk_algorithm_t *algorithms UNUSED,
			      int algorithm_count UNUSED, gnutls_pcert_st **certificates,
			      unsigned *count, gnutls_privkey_t *key)
{
	const struct listener *listener = gnutls_db_get_ptr(session);
	char name[MAX_HOST_NAME + 1];
	size_t size = sizeof(name);
	unsigned type;

	if (gnutls_server_name_get(session, name, &size, &type, 0) != 0)
		inet_ntop(AF_INET, &listener->endpoint.address, name, sizeof(name));
	*certificates = authority_certify(listener->server->authority, name);
	*count = 1;
	*key = listener->server->authority->server_signer;
	return *certificates ? 0 : -1;
}

/* That callback has no context, and the session's other pointer is libmicrohttpd's own. */
static void on_connection(void *listener, struct MHD_Connection *connection, void **slot UNUSED,
			  enum MHD_ConnectionNotificationCode code)
{
	if (code != MHD_CONNECTION_NOTIFY_STARTED)
		return;
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);

	if (info)
		gnutls_db_set_ptr(info->tls_session, listener);
}

static bool start_daemon(struct listener *listener, struct error *err)
{
	bool has_tls = listener->endpoint.protocol == PROTOCOL_HTTPS;
	/* No Date, which some tools would write into the image. */
	unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
			 MHD_USE_ITC | MHD_USE_SUPPRESS_DATE_NO_CLOCK | (has_tls ? MHD_USE_TLS : 0);
	const struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listener->fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, SERVER_MAX_CONNECTIONS, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, SERVER_MAX_HEAD, NULL },
		{ MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)begin_exchange, listener },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_exchange, listener },
		{ has_tls ? MHD_OPTION_NOTIFY_CONNECTION : MHD_OPTION_END, (intptr_t)on_connection,
		  listener },
		{ MHD_OPTION_HTTPS_CERT_CALLBACK, 0, choose_certificate },
		{ MHD_OPTION_END, 0, NULL },
	};

	listener->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, listener,
					    MHD_OPTION_ARRAY, options, MHD_OPTION_END);
	listener->fd = -1;
	return listener->daemon ||
	       fail(err, FAULT_SYSTEM, "cannot serve the step's port %u", listener->endpoint.port);
}

static void *serve_names(void *listener)
{
	dns_serve(((const struct listener *)listener)->fd);
	return NULL;
}

static bool start_listener(struct listener *listener, struct error *err)
{
	if (listener->endpoint.protocol != PROTOCOL_DNS)
		return start_daemon(listener, err);
	errno = pthread_create(&listener->dns_thread, NULL, serve_names, listener);
	listener->has_dns_thread = !errno;
	return listener->has_dns_thread || fail_errno(err, "cannot start a thread");
}

bool server_start(struct server *server, const struct endpoints *endpoints, const int *sockets,
		  struct authority *authority, server_handler *handler, void *context,
		  struct error *err)
{
	struct server_state *state = heap_alloc(sizeof(*state));

	*state = (struct server_state){ .authority = authority,
					.handler = handler,
					.context = context,
					.count = endpoints->len };
	server->state = state;
	for (size_t i = 0; i < state->count; i++)
		state->listeners[i] = (struct listener){ .server = state,
							 .endpoint = endpoints->items[i],
							 .fd = sockets[i] };
	for (size_t i = 0; i < state->count; i++)
		if (!start_listener(&state->listeners[i], err))
			return false;
	return true;
}

void server_release(struct server *server)
{
	for (size_t i = 0; server->state && i < server->state->count; i++) {
		struct listener *listener = &server->state->listeners[i];

		if (listener->daemon)
			MHD_stop_daemon(listener->daemon);
		if (listener->has_dns_thread) {
			shutdown(listener->fd, SHUT_RDWR);
			pthread_join(listener->dns_thread, NULL);
		}
		fd_release(&listener->fd);
	}
	free(server->state);
	server->state = NULL;
}

bool server_request_url(struct arena *arena, const struct server_request *request, struct url *out,
			struct error *err)
{
	const char *text = request->target;

	/* A client that takes us for its proxy sends the whole URL. */
	if (!starts_with(text, "http://")) {
		if (!consists_of(request->host ?: "", LETTERS DIGITS ".-_:[]"))
			return fail(err, FAULT_INPUT, "a request names no host");
		text = arena_printf(arena, "%s://%s%s", request->scheme, request->host,
				    *text == '/' ? text : "/");
	}
	return url_parse(arena, text, out, err);
}

void server_reply_narrow(struct arena *arena, struct server_reply *reply, const char *range)
{
	struct str rest = str_from(range), from, to;
	uint64_t size = reply->size, first = 0, last = size - 1;

	if (reply->status != 200 || !str_eat_prefix(&rest, "bytes=") ||
	    !str_cut(rest, '-', &from, &to) || (!from.len && !to.len))
		return;
	if ((from.len && !str_to_uint(from, 10, &first)) || (to.len && !str_to_uint(to, 10, &last)))
		return;
	if (!from.len) { /* the last so many */
		first = last < size ? size - last : 0;
		last = size - 1;
	}
	if (first >= size || last < first) {
		reply->status = 416;
		reply->size = 0;
		strings_pushf(arena, &reply->headers, "content-range=bytes */%" PRIu64, size);
		return;
	}
	last = last < size ? last : size - 1;
	reply->status = 206;
	reply->offset = first;
	reply->size = last - first + 1;
	strings_pushf(arena, &reply->headers,
		      "content-range=bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, first, last, size);
}
