#include "mirrors/git/library.h"
#include <endian.h>

struct isolated_library git_isolate_library(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	git_libgit2_init();
	for (int level = GIT_CONFIG_LEVEL_PROGRAMDATA; level <= GIT_CONFIG_LEVEL_GLOBAL; level++)
		git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
	/* A file: mirror is approved whoever owns it, and nothing in it is run. */
	git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
	return (struct isolated_library){ &mutex };
}

void isolated_library_release(struct isolated_library *library)
{
	git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 1);
	git_libgit2_shutdown();
	pthread_mutex_unlock(library->mutex);
}

bool git_tag_belongs(git_repository *repository, const git_oid *id, const git_oid *head)
{
	AUTO_GIT(commit) commit = NULL;
	AUTO_GIT(tag) tag = NULL;

	if (git_tag_lookup(&tag, repository, id) != 0 ||
	    git_tag_target_type(tag) != GIT_OBJECT_COMMIT)
		return false;
	if (git_oid_equal(git_tag_target_id(tag), head))
		return true;
	return git_tag_tagger(tag) && git_commit_lookup(&commit, repository, head) == 0 &&
	       git_tag_tagger(tag)->when.time <= git_commit_time(commit);
}

void git_put_number(struct buf *out, uint32_t number)
{
	const uint32_t ordered = htobe32(number);

	buf_append(out, &ordered, sizeof(ordered));
}
