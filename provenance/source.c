#include "provenance/source.h"

#include "base/io/file.h"
#include "base/text/path.h"

#include <git2.h>
#include <limits.h>

#define MOST_REFS 100

/* "https://user:secret@host/path" loses its credentials; "git@host:path" has none. */
static const char *without_credentials(struct arena *arena, const char *url)
{
	const char *scheme_end = strstr(url, "://");
	const char *host = scheme_end ? scheme_end + strlen("://") : NULL;
	const char *at = host ? memrchr(host, '@', strcspn(host, "/")) : NULL;

	return at ? arena_printf(arena, "%.*s%s", (int)(host - url), url, at + 1)
		  : arena_strdup(arena, url);
}

static const char *origin_url(struct arena *arena, git_repository *repository)
{
	git_remote *remote = NULL;
	const char *url = NULL;

	if (git_remote_lookup(&remote, repository, "origin") == 0 && git_remote_url(remote))
		url = without_credentials(arena, git_remote_url(remote));
	git_remote_free(remote);
	return url;
}

/* NULL if @path lies outside the checkout. A final symlink is a tracked thing of its own. */
static const char *within_checkout(struct arena *arena, git_repository *repository,
				   const char *path)
{
	const char *top = git_repository_workdir(repository);
	char folder[PATH_MAX];

	if (!top || !realpath(path_parent(arena, path), folder))
		return NULL;
	path = path_join(arena, folder, path_name(path));
	return starts_with(path, top) ? path + strlen(top) : NULL;
}

/* git's status passes over a file that is marked assume-unchanged or skip-worktree. */
static bool is_watched(const git_index_entry *entry)
{
	return entry && !(entry->flags & GIT_INDEX_ENTRY_VALID) &&
	       !(entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE);
}

static bool is_dirty(struct arena *arena, git_repository *repository, const struct strings *inputs)
{
	git_status_options options = { .version = GIT_STATUS_OPTIONS_VERSION };
	git_status_list *changes = NULL;
	git_index *index = NULL;
	bool dirty = git_status_list_new(&changes, repository, &options) != 0 ||
		     git_status_list_entrycount(changes) > 0 ||
		     git_repository_index(&index, repository) != 0;

	for (size_t i = 0; i < inputs->len && !dirty; i++) {
		const char *path = within_checkout(arena, repository, inputs->items[i]);

		dirty = !path || !is_watched(git_index_get_bypath(index, path, 0));
	}
	git_index_free(index);
	git_status_list_free(changes);
	return dirty;
}

static bool points_at(git_reference *reference, const git_oid *commit)
{
	git_object *target = NULL;
	bool is_same = git_reference_type(reference) == GIT_REFERENCE_DIRECT &&
		       git_reference_peel(&target, reference, GIT_OBJECT_COMMIT) == 0 &&
		       git_oid_equal(git_object_id(target), commit);

	git_object_free(target);
	return is_same;
}

/* Adds the refs beneath @local that point at @commit, under the names that they have in origin. */
static void add_refs(struct arena *arena, git_repository *repository, const git_oid *commit,
		     const char *local, const char *remote, struct strings *refs)
{
	git_reference_iterator *iterator = NULL;
	git_reference *reference = NULL;
	struct strings found = { 0 };

	if (git_reference_iterator_glob_new(&iterator, repository,
					    arena_printf(arena, "%s*", local)) != 0)
		return;
	while (git_reference_next(&reference, iterator) == 0) {
		if (points_at(reference, commit))
			strings_pushf(arena, &found, "%s%s", remote,
				      git_reference_name(reference) + strlen(local));
		git_reference_free(reference);
	}
	git_reference_iterator_free(iterator);
	strings_sort_unique(&found);
	vec_each (name, &found)
		if (refs->len < MOST_REFS && !strings_contain(refs, *name))
			strings_push(arena, refs, *name);
}

/* CI systems check out a bare commit. The refs that they fetched for it tell what it is. */
static struct strings find_refs(struct arena *arena, git_repository *repository,
				const git_oid *commit)
{
	struct strings refs = { 0 };
	git_reference *head = NULL;

	if (git_repository_head(&head, repository) == 0 && git_reference_is_branch(head))
		strings_push(arena, &refs, arena_strdup(arena, git_reference_name(head)));
	git_reference_free(head);
	bool is_detached = !refs.len;

	add_refs(arena, repository, commit, "refs/tags/", "refs/tags/", &refs);
	if (is_detached) {
		add_refs(arena, repository, commit, "refs/remotes/origin/", "refs/heads/", &refs);
		add_refs(arena, repository, commit, "refs/remotes/pull/", "refs/pull/", &refs);
		add_refs(arena, repository, commit, "refs/heads/", "refs/heads/", &refs);
	}
	return refs;
}

/* Starting libgit2 reads every CA certificate, which takes longer than many a build's other work.
 */
static bool may_be_in_checkout(struct arena *arena, const char *path)
{
	char real[PATH_MAX];

	for (const char *folder = realpath(path_parent(arena, path), real); folder;
	     folder = streq(folder, "/") ? NULL : path_parent(arena, folder))
		if (file_exists(path_join(arena, folder, ".git")))
			return true;
	return false;
}

struct source_state source_describe(struct arena *arena, const char *recipe_path,
				    const struct strings *inputs)
{
	struct source_state state = { 0 };
	git_repository *repository = NULL;
	git_oid head;

	if (!may_be_in_checkout(arena, recipe_path))
		return state;
	git_libgit2_init();
	if (git_repository_open_ext(&repository, path_parent(arena, recipe_path), 0, NULL) == 0 &&
	    git_reference_name_to_id(&head, repository, "HEAD") == 0)
		state = (struct source_state){
			.commit = arena_strdup(arena, git_oid_tostr_s(&head)),
			.repository = origin_url(arena, repository),
			.path = within_checkout(arena, repository, recipe_path),
			.refs = find_refs(arena, repository, &head),
			.dirty = is_dirty(arena, repository, inputs),
		};
	git_repository_free(repository);
	git_libgit2_shutdown();
	return state;
}
