#include "oci/image/repository.h"

#include "base/memory/map.h"
#include "base/text/units.h"

#include <inttypes.h>

#define MAX_ATTACHED (MAX_REFERRERS - 2)
#define MAX_ROUTINE_RECORDS 4000

bool repository_look_up(struct arena *arena, struct repository *repository, const char *reference,
			struct descriptor *out, struct error *err)
{
	if (repository->ops->resolve(arena, repository, reference, out, err))
		return true;
	if (!streq(err->reason, REASON_NO_SUCH_IMAGE))
		return false;
	error_release(err);
	*out = (struct descriptor){ 0 };
	return true;
}

struct checked_stream {
	const struct blob *expected;
	struct sink output;
	struct hasher hasher;
	uint64_t size;
};

static void checked_stream_release(struct checked_stream *stream)
{
	hasher_release(&stream->hasher);
}

static bool write_checked(void *context, const void *bytes, size_t len, struct error *err)
{
	struct checked_stream *stream = context;

	if ((stream->size += len) > stream->expected->size)
		return fail(err, FAULT_REJECTED, "%s is longer than its %" PRIu64 " bytes",
			    digest_name(&stream->expected->digest).text, stream->expected->size);
	hasher_update(&stream->hasher, bytes, len);
	return sink_write(stream->output, bytes, len, err);
}

bool repository_stream(struct repository *repository, const struct descriptor *what,
		       struct sink sink, struct error *err)
{
	AUTO(checked_stream) stream = { &what->blob, sink };

	if (!repository->ops->read(repository, what, (struct sink){ write_checked, &stream }, err))
		return fail_within(err, "%s", repository->name);
	struct digest found = hasher_finish(&stream.hasher);

	if (!digest_expect(&what->blob.digest, &found, err))
		return fail_within(err, "%s", repository->name);
	return stream.size == what->blob.size ||
	       fail(err, FAULT_REJECTED, "%s: %s has %" PRIu64 " bytes, not %" PRIu64,
		    repository->name, digest_name(&found).text, stream.size, what->blob.size);
}

bool repository_read(struct arena *arena, struct repository *repository,
		     const struct descriptor *what, uint64_t max_size, struct str *out,
		     struct error *err)
{
	AUTO(buf) bytes = { 0 };

	if (what->blob.size > max_size)
		return fail(err, FAULT_INPUT, "%s: %s is larger than the limit of %s",
			    repository->name, digest_name(&what->blob.digest).text,
			    size_format(max_size).text);
	if (!repository_stream(repository, what, buf_sink(&bytes), err))
		return false;
	*out = buf_keep(arena, &bytes);
	return true;
}

bool repository_read_json(struct repository *repository, const struct descriptor *what, cJSON **out,
			  struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str text;

	if (!repository_read(&scratch, repository, what, DOCUMENT_MAX_SIZE, &text, err))
		return false;
	return json_parse(text, out, err) ||
	       fail_within(err, "%s: %s", repository->name, digest_name(&what->blob.digest).text);
}

bool repository_fetch(struct repository *repository, const struct store *store,
		      const struct descriptor *what, struct error *err)
{
	AUTO(store_writer) writer = { .store = store };
	struct blob stored;

	return store_has(store, &what->blob.digest) ||
	       (repository_stream(repository, what, store_sink(&writer), err) &&
		store_commit(&writer, NULL, &stored, err));
}

static size_t count_new(struct arena *arena, struct map *seen, const struct descriptors *manifests)
{
	size_t count = 0;

	vec_each (manifest, manifests)
		count += map_add(arena, seen,
				 arena_strdup(arena, digest_hex(&manifest->blob.digest).text));
	return count;
}

/* Damaged evidence is no reason to refuse, since writing it again is how it is mended. */
static bool list_unless_damaged(struct arena *arena, struct repository *repository,
				const struct digest *subject, struct descriptors *out,
				struct error *err)
{
	if (repository->ops->referrers(arena, repository, subject, out, err))
		return true;
	if (err->fault != FAULT_REJECTED)
		return false;
	error_release(err);
	return true;
}

static bool fail_full(const struct repository *repository, const struct digest *subject,
		      size_t present, size_t added, struct error *err)
{
	fail(err, FAULT_INPUT,
	     "%s has %zu attestations about %s, and no room for %zu more: the gate reads at most "
	     "%d",
	     repository->name, present, digest_name(subject).text, added, MAX_REFERRERS);
	err->reason = "too_many_records";
	return fail_hint(err,
			 "go on with a new image or channel, or delete superseded attestations");
}

bool repository_attach(struct repository *repository, const struct store *store,
		       const struct descriptors *manifests, const struct digest *subject,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct descriptors listed = { 0 };
	struct map seen = { 0 };

	if (!list_unless_damaged(&scratch, repository, subject, &listed, err))
		return false;
	size_t present = count_new(&scratch, &seen, &listed);
	size_t added = count_new(&scratch, &seen, manifests);

	if (added && present + added > MAX_ATTACHED)
		return fail_full(repository, subject, present, added, err);
	return repository->ops->attach(repository, store, manifests, subject, err);
}

bool repository_require_room(struct repository *repository, const struct digest *subject,
			     struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct descriptors listed = { 0 };

	if (!list_unless_damaged(&scratch, repository, subject, &listed, err))
		return false;
	return listed.len < MAX_ROUTINE_RECORDS ||
	       fail_full(repository, subject, listed.len, 1, err);
}

bool descriptor_of_json(const struct store *store, const cJSON *document, const char *media_type,
			struct descriptor *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	*out = (struct descriptor){ .media_type = media_type };
	return store_put(store, json_print(&scratch, document), &out->blob, err);
}
