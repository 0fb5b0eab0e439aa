#include "mirrors/proxy/loopback.h"

#include "base/io/file.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define THREADS 16
#define MAX_HEAD (64 * KIB)
#define TIMEOUT_SECONDS 60

struct loopback_state {
	loopback_handler *handler;
	void *context;
	int listener, stop;
	unsigned thread_count;
	pthread_t threads[THREADS];
};

/* False once the server is told to stop, or after @timeout milliseconds. */
static bool await_input(const struct loopback_state *state, int fd, int timeout)
{
	struct pollfd watched[] = { { fd, POLLIN }, { state->stop, POLLIN } };

	return TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), timeout)) > 0 &&
	       !watched[1].revents;
}

static bool read_head(const struct loopback_state *state, int client, struct buf *head)
{
	while (!str_contains(buf_str(head), "\r\n\r\n")) {
		char chunk[4096];

		if (head->len > MAX_HEAD || !await_input(state, client, TIMEOUT_SECONDS * 1000))
			return false;
		ssize_t count = TEMP_FAILURE_RETRY(read(client, chunk, sizeof(chunk)));

		if (count <= 0)
			return false;
		buf_append(head, chunk, count);
	}
	return true;
}

bool loopback_parse_head(struct arena *arena, struct str head, struct loopback_request *out)
{
	struct str line, name, value;

	if (!str_next_line(&head, &line) || !str_next_word(&line, &name) ||
	    !str_next_word(&line, &value))
		return false;
	out->method = str_dup(arena, name);
	out->target = str_dup(arena, value);
	while (str_next_line(&head, &line) && line.len) {
		if (!str_cut(line, ':', &name, &value) || str_contains(line, "\r"))
			return false;
		strings_pushf(arena, &out->headers, "%s=%.*s", lowercase(arena, name),
			      STR_ARG(str_trim(value)));
	}
	return true;
}

static void serve_client(const struct loopback_state *state, int client)
{
	const struct timeval timeout = { TIMEOUT_SECONDS };
	struct loopback_request request = { .client = client };
	AUTO(arena) arena = { 0 };
	AUTO(buf) head = { 0 };

	setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (!read_head(state, client, &head))
		return;
	if (loopback_parse_head(&arena, buf_str(&head), &request))
		state->handler(state->context, &arena, &request);
	else
		loopback_begin(&request, 400, NULL, 0);
}

static void *serve(void *argument)
{
	const struct loopback_state *state = argument;

	while (await_input(state, state->listener, -1)) {
		AUTO_FD client = accept4(state->listener, NULL, NULL, SOCK_CLOEXEC);

		if (client >= 0)
			serve_client(state, client);
	}
	return NULL;
}

bool loopback_start(struct loopback *server, loopback_handler *handler, void *context,
		    struct error *err)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct loopback_state *state = heap_alloc(sizeof(*state));
	socklen_t size = sizeof(address);

	*state = (struct loopback_state){
		handler, context, socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		eventfd(0, EFD_CLOEXEC)
	};
	server->state = state;
	if (state->listener < 0 || state->stop < 0 ||
	    bind(state->listener, (struct sockaddr *)&address, size) != 0 ||
	    listen(state->listener, SOMAXCONN) != 0 ||
	    getsockname(state->listener, (struct sockaddr *)&address, &size) != 0)
		return fail_errno(err, "cannot listen on 127.0.0.1");
	server->port = ntohs(address.sin_port);
	while (state->thread_count < THREADS &&
	       (errno = pthread_create(&state->threads[state->thread_count], NULL, serve, state)) ==
		       0)
		state->thread_count++;
	return state->thread_count || fail_errno(err, "cannot start a thread");
}

void loopback_release(struct loopback *server)
{
	struct loopback_state *state = server->state;

	if (!state)
		return;
	eventfd_write(state->stop, 1);
	for (unsigned i = 0; i < state->thread_count; i++)
		pthread_join(state->threads[i], NULL);
	fd_release(&state->listener);
	fd_release(&state->stop);
	free(state);
	server->state = NULL;
}

bool loopback_begin(const struct loopback_request *request, long status,
		    const struct strings *headers, uint64_t length)
{
	AUTO(error) ignored = { 0 };
	AUTO(buf) head = { 0 };

	buf_printf(&head, "HTTP/1.1 %ld \r\nConnection: close\r\nContent-Length: %" PRIu64 "\r\n",
		   status, length);
	if (headers)
		vec_each (header, headers)
			buf_printf(&head, "%s\r\n", *header);
	buf_puts(&head, "\r\n");
	return fd_write_all(request->client, head.data, head.len, &ignored);
}

void loopback_answer(const struct loopback_request *request, long status,
		     const struct strings *headers, struct str body)
{
	AUTO(error) ignored = { 0 };

	if (loopback_begin(request, status, headers, body.len) && !streq(request->method, "HEAD"))
		(void)!fd_write_all(request->client, body.ptr, body.len, &ignored);
}
