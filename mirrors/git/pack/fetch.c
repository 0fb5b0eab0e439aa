/* Getting the objects from the forge. libgit2 1.5 has no shallow fetch, so it only indexes them. */
#include "mirrors/git/pack/intake.h"
#include "mirrors/lookup.h"
#include "mirrors/request.h"
#include "mirrors/retrieval.h"

#include <inttypes.h>

#define MAX_PACKET 0xffff

struct receiving {
	struct git_intake intake;
	struct buf pending; /* the start of a packet */
};

static void receiving_release(struct receiving *job)
{
	git_intake_release(&job->intake);
	buf_release(&job->pending);
}

static bool receive_packet(struct receiving *job, struct str packet, struct error *err)
{
	if (str_eat_prefix(&packet, "ERR ") || str_eat_prefix(&packet, "\3"))
		return fail(err, FAULT_UNAVAILABLE, "the server says: %.*s",
			    STR_ARG(str_trim(packet)));
	return !str_eat_prefix(&packet, "\1") ||
	       git_intake_write(&job->intake, packet.ptr, packet.len, err);
}

static bool receive(void *context, const void *bytes, size_t len, struct error *err)
{
	struct receiving *job = context;

	buf_append(&job->pending, bytes, len);
	struct str rest = buf_str(&job->pending);

	for (struct str packet; pkt_next(&rest, &packet);)
		if (!receive_packet(job, packet, err))
			return false;
	memmove(job->pending.data, rest.ptr, rest.len);
	buf_truncate(&job->pending, rest.len);
	return rest.len <= MAX_PACKET || fail(err, FAULT_UNAVAILABLE, "the answer is malformed");
}

static bool discard(void *context UNUSED, const void *bytes UNUSED, size_t len UNUSED,
		    struct error *err UNUSED)
{
	return true;
}

/* As git does, since a forge may redirect only the request for its refs. */
static bool locate(struct arena *arena, const struct fetcher *fetcher, const char *repository,
		   const struct mirror **mirror, struct str *out, struct error *err)
{
	struct mirror_match match;
	struct retrieved result;
	struct url url;

	if (!url_parse(arena, arena_printf(arena, "%s" GIT_REFS_PATH, repository), &url, err))
		return false;
	if (!mirrors_match_url(arena, fetcher->mirrors, &url, &match)) {
		mirrors_fail_unmatched(&url, err);
		request_log_refusal(fetcher, NULL, "GET", &url, err);
		return false;
	}
	struct retrieval retrieval = {
		.fetcher = fetcher,
		.mirror = match.mirror,
		.request = { .sink.write = discard, .max_size = GIT_MAX_REFS_SIZE },
	};

	*mirror = match.mirror;
	retrieval_add_match(arena, &retrieval, match.path, url.text);
	if (!retrieval_run(arena, &retrieval, &result, err))
		return false;
	if (result.response.status != 200) {
		fail_status(match.mirror, &result.response, err);
		return false;
	}
	*out = str_from(result.url);
	return str_eat_suffix(out, GIT_REFS_PATH) ||
	       fail(err, FAULT_UNAVAILABLE, "it redirects to what is not a git repository");
}

static struct str request_body(struct arena *arena, const struct git_pack_wanted *wanted)
{
	AUTO(buf) body = { 0 };

	vec_each (id, &wanted->objects)
		pkt_printf(&body, "want %s%s\n", *id,
			   body.len ? "" : " side-band-64k ofs-delta include-tag no-progress");
	if (wanted->depth)
		pkt_printf(&body, "deepen %" PRIu64 "\n", wanted->depth);
	buf_puts(&body, PKT_FLUSH);
	pkt_printf(&body, "done\n");
	return buf_keep(arena, &body);
}

static bool fetch_pack(struct arena *arena, const struct fetcher *fetcher,
		       const struct git_pack_wanted *wanted, struct git_pack *out,
		       struct error *err)
{
	AUTO(isolated_library) library = git_isolate_library();
	AUTO(receiving) job = { 0 };
	struct http_response response;
	const struct mirror *mirror = NULL;
	const char *final_url;
	struct str base;

	if (!locate(arena, fetcher, wanted->url, &mirror, &base, err) ||
	    !git_intake_begin(arena, fetcher->store, &job.intake, err))
		return false;
	const struct http_request request = {
		.method = "POST",
		.url = arena_printf(arena, "%.*s" GIT_FETCH_PATH, STR_ARG(base)),
		.headers = STRINGS("Content-Type: " GIT_REQUEST_TYPE, "Accept: " GIT_RESULT_TYPE),
		.body = request_body(arena, wanted),
		.sink = { .write = receive, .context = &job },
		.max_size = mirror->max_size,
	};

	if (!fetch_send(arena, fetcher, mirror, &request, &response, &final_url, err))
		return false;
	if (response.status != 200)
		return fail_status(mirror, &response, err);
	return git_intake_end(&job.intake, err) &&
	       git_pack_write(arena, fetcher->store, job.intake.repository, wanted,
			      mirror->max_size, out, err);
}

bool git_pack_fetch(struct arena *arena, const struct fetcher *fetcher,
		    const struct git_pack_wanted *wanted, struct git_pack *out, struct error *err)
{
	vec_each (id, &wanted->objects)
		if (!git_is_commit_id(*id))
			return fail(err, FAULT_INPUT, "\"%s\" is not a git object's id", *id);
	return fetch_pack(arena, fetcher, wanted, out, err) || fail_within(err, "%s", wanted->url);
}
