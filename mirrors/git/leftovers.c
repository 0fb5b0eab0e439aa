#include "mirrors/git/leftovers.h"

#include "mirrors/git/library.h"

struct ids {
	VEC_OF(git_oid);
};

struct survey {
	struct arena arena;
	git_odb *database;
	git_repository *repository;
	struct map reached;
	struct ids commits, trees; /* still to be read */
	struct ids unreached;
	uint64_t listed;
};

static void survey_release(struct survey *job)
{
	git_repository_free(job->repository);
	git_odb_free(job->database);
	arena_release(&job->arena);
}

static bool is_reached(const struct survey *job, const git_oid *id)
{
	return map_get_str(&job->reached, (struct str){ (const char *)id->id, GIT_OID_RAWSZ });
}

/* @queue is NULL for an object that leads to no other. */
static void reach(struct survey *job, const git_oid *id, struct ids *queue)
{
	if (is_reached(job, id))
		return;
	const char *key = arena_copy(&job->arena, id->id, GIT_OID_RAWSZ);

	map_put_str(&job->arena, &job->reached, (struct str){ key, GIT_OID_RAWSZ }, key);
	if (queue)
		vec_push(&job->arena, queue, *id);
}

static bool walk_commits(struct survey *job, uint64_t *count, struct error *err)
{
	while (job->commits.len) {
		const git_oid id = job->commits.items[--job->commits.len];
		AUTO_GIT(commit) commit = NULL;

		if (*count && !git_odb_exists(job->database, &id))
			continue;
		if (!git_succeeded(git_commit_lookup(&commit, job->repository, &id), FAULT_INPUT,
				   err))
			return false;
		++*count;
		reach(job, git_commit_tree_id(commit), &job->trees);
		for (unsigned i = 0; i < git_commit_parentcount(commit); i++)
			reach(job, git_commit_parent_id(commit, i), &job->commits);
	}
	return true;
}

static bool walk_trees(struct survey *job, struct error *err)
{
	while (job->trees.len) {
		const git_oid id = job->trees.items[--job->trees.len];
		AUTO_GIT(tree) tree = NULL;

		if (!git_odb_exists(job->database, &id))
			continue;
		if (!git_succeeded(git_tree_lookup(&tree, job->repository, &id), FAULT_INPUT, err))
			return false;
		for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
			const git_tree_entry *item = git_tree_entry_byindex(tree, i);
			const git_object_t type = git_tree_entry_type(item);

			if (type != GIT_OBJECT_COMMIT) /* a submodule's is another repository's */
				reach(job, git_tree_entry_id(item),
				      type == GIT_OBJECT_TREE ? &job->trees : NULL);
		}
	}
	return true;
}

static int note_object(const git_oid *id, void *context)
{
	struct survey *job = context;

	job->listed++;
	if (!is_reached(job, id))
		vec_push(&job->arena, &job->unreached, *id);
	return 0;
}

static bool is_tag_of_history(const struct survey *job, const git_oid *id, const git_oid *head)
{
	AUTO_GIT(tag) tag = NULL;
	git_object_t type;
	size_t size;

	if (git_odb_read_header(&size, &type, job->database, id) != 0 || type != GIT_OBJECT_TAG)
		return false;
	return git_tag_belongs(job->repository, id, head) &&
	       git_tag_lookup(&tag, job->repository, id) == 0 &&
	       is_reached(job, git_tag_target_id(tag));
}

static int compare_ids(const void *a, const void *b)
{
	return git_oid_cmp(a, b);
}

static void count_leftovers(struct arena *arena, struct survey *job, const git_oid *head,
			    struct git_leftovers *out)
{
	vec_sort(&job->unreached, compare_ids);
	vec_each (id, &job->unreached) {
		if (id > job->unreached.items && git_oid_equal(id - 1, id))
			continue;
		if (is_tag_of_history(job, id, head))
			reach(job, id, NULL);
		else if (!out->objects++)
			out->first_object = arena_strdup(arena, git_oid_tostr_s(id));
	}
	out->listed = job->listed;
}

bool git_find_leftovers(struct arena *arena, const char *folder, const char *head,
			const struct strings *named, struct git_leftovers *out, struct error *err)
{
	AUTO(isolated_library) library = git_isolate_library();
	AUTO(survey) job = { 0 };
	git_oid tip = { 0 }, id;
	const int status = git_odb_open(&job.database, folder)
		?: git_repository_wrap_odb(&job.repository, job.database)
		?: head ? git_oid_fromstr(&tip, head) : 0;

	*out = (struct git_leftovers){ 0 };
	if (!git_succeeded(status, FAULT_INPUT, err))
		return false;
	if (head)
		reach(&job, &tip, &job.commits);
	if (!walk_commits(&job, &out->commits, err) || !walk_trees(&job, err))
		return false;
	if (!git_succeeded(git_odb_foreach(job.database, note_object, &job), FAULT_INPUT, err))
		return false;
	count_leftovers(arena, &job, &tip, out);
	vec_each (hex, named)
		if (!out->first_named &&
		    (git_oid_fromstr(&id, *hex) != 0 || !is_reached(&job, &id)))
			out->first_named = *hex;
	return true;
}
