#include "oci/tree/filter.h"

#include "base/memory/map.h"
#include "base/pool.h"
#include "base/store/remote.h"

/* Less than this is read faster than its answers are looked up. */
#define WORTH_CACHING (256 * KIB)

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_NO = '0',
	ANSWER_YES = '1',
};

/* The files that lie in one blob. Their record holds one answer for each. */
struct group {
	VEC(size_t) members;
	uint64_t size;
	struct digest key;
	bool is_cached, is_remote;
};

struct filtering {
	const struct content_filter *filter;
	const struct entries *files;
	char *answers;
	VEC(struct group *) groups;
	VEC(size_t) unanswered;
};

static void gather_groups(struct arena *arena, struct filtering *job)
{
	struct map by_source = { 0 };

	for (size_t i = 0; i < job->files->len; i++) {
		const struct tree_entry *file = job->files->items[i];
		struct group *group = map_get_str(&by_source, digest_bytes(&file->source));

		if (!group) {
			group = arena_new(arena, struct group);
			map_put_str(arena, &by_source, digest_bytes(&file->source), group);
			vec_push(arena, &job->groups, group);
		}
		vec_push(arena, &group->members, i);
		group->size += file->content.size;
	}
}

static bool look_up(void *context, size_t index, struct error *err UNUSED)
{
	const struct filtering *job = context;
	const struct content_filter *filter = job->filter;
	struct group *group = job->groups.items[index];
	AUTO(arena) scratch = { 0 };
	AUTO(hasher) key = { 0 };
	struct str record;

	if (group->size < WORTH_CACHING)
		return true;
	hasher_add_text(&key, filter->name);
	vec_each (member, &group->members)
		tree_entry_hash(&key, job->files->items[*member]);
	group->key = hasher_finish(&key);
	if (filter->ignore_cache)
		return true;
	if (!store_load_record(&scratch, filter->store, &group->key, &record)) {
		const struct digest *source = &job->files->items[*group->members.items]->source;

		if (!store_is_deferred(filter->store, source, NULL) ||
		    !store_load_remote(&scratch, filter->store, filter->name, &group->key, &record))
			return true;
		group->is_remote = true;
	}
	group->is_cached = record.len == group->members.len;
	for (size_t i = 0; group->is_cached && i < record.len; i++)
		job->answers[group->members.items[i]] = record.ptr[i];
	return true;
}

static bool test_file(void *context, size_t index, struct error *err)
{
	const struct filtering *job = context;
	size_t member = job->unanswered.items[index];
	bool passes = false;

	if (!job->filter->test(job->filter->context, job->files->items[member], &passes, err))
		return false;
	job->answers[member] = passes ? ANSWER_YES : ANSWER_NO;
	return true;
}

static bool remember(const struct filtering *job, const struct group *group, struct error *err)
{
	const struct store *store = job->filter->store;
	const struct tree_entry *first = job->files->items[*group->members.items];
	AUTO(buf) record = { 0 };

	vec_each (member, &group->members) {
		buf_putc(&record, job->answers[*member]);
		if (group->size < WORTH_CACHING || job->answers[*member] == ANSWER_YES)
			content_note_read(store, job->files->items[*member]);
	}
	if (group->size < WORTH_CACHING || group->is_remote)
		return true;
	store_offer(store, &(struct remote_record){ .label = job->filter->name,
						    .key = group->key,
						    .body = buf_str(&record),
						    .about = first->source });
	return group->is_cached || store_save_record(store, &group->key, buf_str(&record), err);
}

bool content_filter_run(struct arena *arena, const struct content_filter *filter,
			const struct entries *files, struct entries *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct filtering job = { .filter = filter,
				 .files = files,
				 .answers = arena_alloc(&scratch, files->len) };

	gather_groups(&scratch, &job);
	if (!pool_run(filter->store->remote ? REMOTE_LOOKUPS_AT_ONCE : 1, job.groups.len, look_up,
		      &job, err))
		return false;
	for (size_t i = 0; i < files->len; i++)
		if (job.answers[i] == ANSWER_UNKNOWN)
			vec_push(&scratch, &job.unanswered, i);
	if (!pool_run(filter->jobs, job.unanswered.len, test_file, &job, err))
		return false;
	vec_each (group, &job.groups)
		if (!remember(&job, *group, err))
			return false;
	*out = (struct entries){ 0 };
	for (size_t i = 0; i < files->len; i++)
		if (job.answers[i] != ANSWER_NO)
			vec_push(arena, out, files->items[i]);
	return true;
}
