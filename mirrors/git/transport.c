/* The smart protocol of gitprotocol-http(5): one GET for the refs, and a POST for each pack. */
#include "base/io/file.h"
#include "base/text/path.h"
#include "mirrors/git/library.h"
#include "mirrors/retrieval.h"

#include <fcntl.h>
#include <git2/sys/transport.h>
#include <sys/param.h>
#include <unistd.h>

struct subtransport {
	git_smart_subtransport base;
	struct git_route *route;
};

/* libgit2 writes the whole request, then reads. The answer waits in a file, for it may be large. */
struct stream {
	git_smart_subtransport_stream base;
	struct git_route *route;
	bool lists_refs;
	struct buf request;
	int answer; /* negative until the request is sent */
};

/* A redirect of this first request moves the repository for those that follow. */
static bool accept_refs(struct git_route *route, const struct http_response *response,
			const char *final_url, struct error *err)
{
	struct str base = str_from(final_url);

	if (!starts_with(http_header(response, "content-type") ?: "", GIT_REFS_TYPE)) {
		fail(err, FAULT_UNAVAILABLE, "the server does not speak git's smart protocol");
		return fail_hint(err, "serve it with git-http-backend, or as a file: mirror");
	}
	if (str_eat_suffix(&base, GIT_REFS_PATH))
		route->url = str_dup(route->arena, base);
	return true;
}

static bool send_request(struct stream *stream, struct error *err)
{
	struct git_route *route = stream->route;
	struct http_request request = {
		.url = arena_printf(route->arena, "%s%s", route->url,
				    stream->lists_refs ? GIT_REFS_PATH : GIT_FETCH_PATH),
		.sink = fd_sink(&stream->answer),
		.max_size = stream->lists_refs ? MIN(GIT_MAX_REFS_SIZE, route->mirror->max_size)
					       : route->mirror->max_size,
	};
	struct http_response response;
	const char *final_url;

	if (!stream->lists_refs) {
		request.method = "POST";
		request.body = buf_str(&stream->request);
		strings_extend(
			route->arena, &request.headers,
			&STRINGS("Content-Type: " GIT_REQUEST_TYPE, "Accept: " GIT_RESULT_TYPE));
	}
	if (!store_scratch_file(route->fetcher->store, &stream->answer, err) ||
	    !fetch_send(route->arena, route->fetcher, route->mirror, &request, &response,
			&final_url, err))
		return false;
	if (response.status != 200)
		return fail_status(route->mirror, &response, err);
	lseek(stream->answer, 0, SEEK_SET);
	return !stream->lists_refs || accept_refs(route, &response, final_url, err);
}

static int read_stream(git_smart_subtransport_stream *base, char *bytes, size_t room, size_t *count)
{
	struct stream *stream = (struct stream *)base;
	struct error *err = &stream->route->failure;

	if (stream->answer < 0 && !send_request(stream, err))
		return GIT_ERROR;
	ssize_t got = read(stream->answer, bytes, room);

	if (got < 0) {
		error_set_errno(err, "cannot read the server's answer back");
		return GIT_ERROR;
	}
	*count = got;
	return 0;
}

static int write_stream(git_smart_subtransport_stream *base, const char *bytes, size_t len)
{
	buf_append(&((struct stream *)base)->request, bytes, len);
	return 0;
}

static void free_stream(git_smart_subtransport_stream *base)
{
	struct stream *stream = (struct stream *)base;

	buf_release(&stream->request);
	fd_release(&stream->answer);
	free(stream);
}

static int begin_action(git_smart_subtransport_stream **out, git_smart_subtransport *base,
			const char *url UNUSED, git_smart_service_t action)
{
	struct stream *stream = heap_alloc(sizeof(*stream));

	*stream = (struct stream){ .base = { base, read_stream, write_stream, free_stream },
				   .route = ((struct subtransport *)base)->route,
				   .lists_refs = action == GIT_SERVICE_UPLOADPACK_LS,
				   .answer = -1 };
	*out = &stream->base;
	return 0;
}

static int close_subtransport(git_smart_subtransport *base UNUSED)
{
	return 0;
}

static void free_subtransport(git_smart_subtransport *base)
{
	free(base);
}

static int new_subtransport(git_smart_subtransport **out, git_transport *owner UNUSED, void *route)
{
	struct subtransport *subtransport = heap_alloc(sizeof(*subtransport));

	*subtransport =
		(struct subtransport){ { begin_action, close_subtransport, free_subtransport },
				       route };
	*out = &subtransport->base;
	return 0;
}

int git_route_transport(git_transport **out, git_remote *owner, void *route)
{
	git_smart_subtransport_definition stateless = { new_subtransport, .rpc = true, route };

	return git_transport_smart(out, owner, &stateless);
}
