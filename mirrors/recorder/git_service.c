#include "mirrors/recorder/git_service.h"

#include "base/io/file.h"
#include "base/text/pairs.h"
#include "base/text/suggest.h"
#include "mirrors/git/git.h"
#include "mirrors/git/pack/pack.h"
#include "mirrors/recorder/upstream.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

bool git_service_lists_refs(const struct answer *answer)
{
	return starts_with(pairs_get(&answer->headers, "content-type") ?: "", GIT_REFS_TYPE) &&
	       digest_is_set(&answer->body.digest);
}

static bool read_refs(struct arena *arena, const struct store *store, const struct answer *answer,
		      struct git_refs *out, struct error *err)
{
	struct str text;

	return (store_read(arena, store, &answer->body.digest, GIT_MAX_REFS_SIZE, &text, err) &&
		git_refs_parse(arena, text, out, err)) ||
	       fail_within(err, "%s", answer_location(arena, answer));
}

bool git_service_advertise(struct arena *arena, const struct store *store,
			   const struct answer *answer, struct server_reply *reply,
			   struct error *err)
{
	struct git_refs refs;

	if (!read_refs(arena, store, answer, &refs, err))
		return false;
	struct str text = git_refs_format(arena, &refs);

	reply->size = text.len;
	reply->fd = memfd_create("refs", MFD_CLOEXEC);
	if (reply->fd < 0)
		return fail_errno(err, "cannot make a file in memory");
	return fd_write_all(reply->fd, text.ptr, text.len, err);
}

static bool read_body(struct arena *arena, const struct server_request *request, struct str *out,
		      struct error *err)
{
	*out = request->body;
	if (!request->is_gzipped)
		return true;
	AUTO_FD packed = memfd_create("request", MFD_CLOEXEC);
	AUTO(buf) plain = { 0 };

	if (!fd_write_all(packed, out->ptr, out->len, err) ||
	    !decompress((struct extent){ .fd = packed, .size = out->len }, SERVER_MAX_BODY,
			buf_sink(&plain), err))
		return false;
	*out = buf_keep(arena, &plain);
	return true;
}

/* What the client already has is no part of it: that only ever makes a pack smaller. */
static const char *fetch_variant(struct arena *arena, const struct git_request *request)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, strings_join(arena, &request->wants, " "));
	hasher_add_text(&hasher, strings_join(arena, &request->shallow, " "));
	hasher_add_uint(&hasher, request->depth);
	hasher_add_uint(&hasher, request->wants_tags);
	const struct digest digest = hasher_finish(&hasher);

	return arena_strdup(arena, digest_hex(&digest).text);
}

static const char *shallow_lines(struct arena *arena, const struct git_request *request,
				 const struct git_pack *pack)
{
	AUTO(buf) lines = { 0 };

	vec_each (id, &pack->boundary)
		pkt_printf(&lines, "shallow %s", *id);
	vec_each (id, &request->shallow)
		if (map_get(&pack->commits, *id) && !strings_contain(&pack->boundary, *id))
			pkt_printf(&lines, "unshallow %s", *id);
	return buf_keep(arena, &lines).ptr;
}

/* HEAD is listed first, and a tag's commit after the tag. */
static const char *main_commit(const struct git_request *request, const struct git_refs *refs)
{
	for (size_t i = 0; i < refs->len; i++) {
		bool is_tag = i + 1 < refs->len && ends_with(refs->items[i + 1].name, "^{}");

		if (strings_contain(&request->wants, refs->items[i].id))
			return refs->items[i + is_tag].id;
	}
	return request->wants.items[0];
}

static const char *repository_of(struct arena *arena, const struct answer *fetch)
{
	struct str repository = str_from(fetch->url);

	str_eat_suffix(&repository, GIT_FETCH_PATH);
	return str_dup(arena, repository);
}

static bool record(struct arena *arena, const struct git_service *service,
		   const struct git_request *request, struct answer *answer, struct error *err)
{
	struct git_pack_wanted wanted = { .url = repository_of(arena, answer),
					  .objects = request->wants,
					  .depth = request->depth };
	const struct answer listing = {
		.method = "GET", .url = arena_printf(arena, "%s" GIT_REFS_PATH, wanted.url)
	};
	const struct answer *listed = ledger_find(service->ledger, &listing);
	struct git_refs refs = { 0 };
	struct git_pack pack;

	if (listed && git_service_lists_refs(listed) &&
	    !read_refs(arena, service->store, listed, &refs, err))
		return false;
	if (request->wants_tags)
		wanted.tags = refs;
	if (!git_pack_fetch(arena, service->fetcher, &wanted, &pack, err))
		return false;
	answer->status = 200;
	answer->body = pack.blob;
	answer->git_objects = strings_join(arena, &pack.objects, " ");
	answer->git_commit = main_commit(request, &refs);
	answer->git_depth = request->depth;
	answer->git_shallow = request->depth ? shallow_lines(arena, request, &pack) : NULL;
	return true;
}

/* As in Docker, a branch wins over a tag of its name. */
static bool find_commit(struct arena *arena, const struct git_refs *refs, const char *name,
			const char **out, struct error *err)
{
	const struct strings prefixes = STRINGS("", "refs/heads/", "refs/tags/", "refs/");
	struct strings names = { 0 };

	*out = NULL;
	vec_each (prefix, &prefixes) {
		const char *whole = arena_printf(arena, "%s%s", *prefix, name),
			   *peeled = arena_printf(arena, "%s^{}", whole);

		vec_each (ref, refs)
			if (streq(ref->name, whole) || streq(ref->name, peeled))
				*out = ref->id;
		if (*out)
			return true;
	}
	vec_each (ref, refs) {
		struct str rest = str_from(ref->name);

		if ((str_eat_prefix(&rest, "refs/heads/") || str_eat_prefix(&rest, "refs/tags/")) &&
		    !ends_with(ref->name, "^{}"))
			strings_push(arena, &names, rest.ptr);
	}
	const char *near = suggest(arena, name, &names);

	fail(err, FAULT_INPUT, "there is no branch or tag \"%s\"", name);
	return near ? fail_hint(err, "did you mean %s?", near) : false;
}

static bool resolve_ref(struct arena *arena, const struct fetcher *fetcher, const char *repository,
			const char *name, const char **out, struct error *err)
{
	struct answer listing = { .method = "GET",
				  .url = arena_printf(arena, "%s" GIT_REFS_PATH, repository) };
	struct git_refs refs;

	if (!upstream_ask(arena, fetcher, NULL, NULL, &listing, err))
		return false;
	const char *shown = answer_location(arena, &(struct answer){ .url = repository });

	if (!git_service_lists_refs(&listing))
		return fail(err, FAULT_UNAVAILABLE,
			    "%s is no git repository: the server answered %ld", shown,
			    listing.status);
	return read_refs(arena, fetcher->store, &listing, &refs, err) &&
	       (find_commit(arena, &refs, name, out, err) || fail_within(err, "%s", shown));
}

bool git_service_ask_for_ref(struct arena *arena, const struct fetcher *fetcher,
			     struct answer *answer, struct error *err)
{
	struct git_pack_wanted wanted = { .url = repository_of(arena, answer), .depth = 1 };
	const char *commit = answer->variant;
	struct git_pack pack;

	if (!git_is_commit_id(commit) &&
	    !resolve_ref(arena, fetcher, wanted.url, answer->variant, &commit, err))
		return false;
	strings_push(arena, &wanted.objects, commit);
	if (!git_pack_fetch(arena, fetcher, &wanted, &pack, err))
		return false;
	answer->status = 200;
	answer->body = pack.blob;
	answer->git_objects = answer->git_commit = commit;
	answer->git_depth = wanted.depth;
	return true;
}

static bool write_band(void *fd, const void *bytes, size_t len, struct error *err)
{
	AUTO(buf) framed = { 0 };

	pkt_put_band(&framed, (struct str){ bytes, len });
	return fd_write_all(*(int *)fd, framed.data, framed.len, err);
}

/* Nothing is ever found in common, so the client soon says that it is done. */
static bool write_reply(const struct store *store, const struct git_request *request,
			const struct answer *answer, struct server_reply *reply, struct error *err)
{
	const struct sink band = { .write = write_band, .context = &reply->fd };
	AUTO(buf) head = { 0 };

	reply->fd = openat(store->work.fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (reply->fd < 0)
		return fail_errno(err, "cannot write to %s", store->path);
	if (request->depth)
		buf_printf(&head, "%s" PKT_FLUSH, answer->git_shallow ?: "");
	if (request->is_done || request->has_haves)
		pkt_printf(&head, "NAK\n");
	if (!fd_write_all(reply->fd, head.data, head.len, err))
		return false;
	if (request->is_done && !store_stream(store, &answer->body,
					      request->has_bands ? band : fd_sink(&reply->fd), err))
		return false;
	if (request->is_done && request->has_bands &&
	    !fd_write_all(reply->fd, PKT_FLUSH, strlen(PKT_FLUSH), err))
		return false;
	reply->size = lseek(reply->fd, 0, SEEK_CUR);
	return true;
}

bool git_service_fetch(struct arena *arena, const struct git_service *service,
		       const struct server_request *request, const struct url *url, bool *is_known,
		       struct server_reply *reply, struct error *err)
{
	struct git_request wanted;
	struct str body;

	if (!read_body(arena, request, &body, err) || !git_request_parse(arena, body, &wanted, err))
		return fail_within(err, "%s", url->shown);
	reply->status = 200;
	strings_push(arena, &reply->headers, "content-type=" GIT_RESULT_TYPE);
	*is_known = true;
	if (!wanted.wants.len) /* git probes before it sends a long request */
		return true;
	struct answer asked = { .method = "POST",
				.url = url->text,
				.variant = fetch_variant(arena, &wanted) };
	const struct answer *answer = ledger_find(service->ledger, &asked);

	if (!answer && service->fetcher) {
		if (!record(arena, service, &wanted, &asked, err))
			return false;
		answer = ledger_add(service->ledger, &asked);
	}
	*is_known = answer;
	return !answer || write_reply(service->store, &wanted, answer, reply, err);
}
