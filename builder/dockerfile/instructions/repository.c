#include "builder/dockerfile/instructions/repository.h"

#include "base/text/path.h"
#include "builder/dockerfile/syntax/git_url.h"
#include "builder/inputs/git/modules.h"
#include "builder/inputs/step/step.h"
#include "mirrors/git/checkout.h"
#include "mirrors/git/git.h"
#include "oci/tree/content.h"
#include "oci/tree/unpack.h"

#define MAX_REPOSITORIES 256 /* with submodules */

/* A repository and its submodules, as one tree. */
struct working_copy {
	struct arena *arena;
	struct image_state *state;
	struct tree *tree;
	const char *wanted; /* the folder that will be copied */
	unsigned repositories;
};

static bool add_repository(struct working_copy *work, const struct git_url *url, const char *top,
			   struct error *err);

static bool add_submodule(struct working_copy *work, const struct git_url *parent, const char *top,
			  const char *path, struct str commit, struct error *err)
{
	struct arena *arena = work->arena;
	const char *place = path_join(arena, top, path);
	struct git_url module;
	struct str listing;

	if (!path_is_within(place, work->wanted) && !path_is_within(work->wanted, place))
		return true;
	if (!tree_read_file(arena, work->tree, work->state->ctx->store,
			    path_join(arena, top, ".gitmodules"), &listing, err))
		return false;
	const char *url = git_modules_url(arena, listing, path);

	if (!url)
		return fail(err, FAULT_INPUT, ".gitmodules gives it no URL");
	if (!git_url_parse(arena, git_url_resolve(arena, parent->repository, url), &module, err))
		return false;
	module = (struct git_url){ .repository = module.repository,
				   .ref = str_dup(arena, commit),
				   .has_submodules = true };
	return add_repository(work, &module, place, err);
}

static bool check_out(struct working_copy *work, const struct git_url *url, struct unpacked *out,
		      struct error *err)
{
	const struct store *store = work->state->ctx->store;
	struct blob pack, archive;
	const char *commit;

	if (++work->repositories > MAX_REPOSITORIES)
		return fail(err, FAULT_INPUT, "there are more than %d repositories",
			    MAX_REPOSITORIES);
	if (!step_fetch_commit(work->state, url->repository, url->ref, &commit, &pack, err))
		return false;
	if (url->checksum && !starts_with(commit, url->checksum))
		return fail(err, FAULT_REJECTED, "%s is the commit %s, but the checksum says %s",
			    url->ref, commit, url->checksum);
	return git_checkout_pack(store, &pack, commit, url->keeps_repository, UNPACK_MAX_SIZE,
				 &archive, err) &&
	       unpack(work->arena, store,
		      &(struct unpack_source){ .blob = archive.digest, .size = archive.size }, out,
		      err);
}

static bool add_repository(struct working_copy *work, const struct git_url *url, const char *top,
			   struct error *err)
{
	struct unpacked files;

	if (!check_out(work, url, &files, err))
		return false;
	/* The first is the root. */
	for (size_t i = 1; i < files.entries.len; i++) {
		struct tree_entry entry = *files.entries.items[i];

		entry.path = path_join(work->arena, top, entry.path + 1);
		entry.xattrs = (struct xattrs){ 0 };
		if (!tree_add(work->tree, &entry, err))
			return false;
	}
	for (size_t i = 1; url->has_submodules && i < files.entries.len; i++) {
		const char *path = files.entries.items[i]->path + 1;

		vec_each (mark, &files.entries.items[i]->xattrs)
			if (streq(mark->name, GIT_XATTR_COMMIT) &&
			    !add_submodule(work, url, top, path, mark->value, err))
				return fail_within(err, "the submodule %s", path);
	}
	return true;
}

bool repository_copy(const struct evaluation *now, struct copy copy, const char *source,
		     struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *checksum;
	struct git_url url;

	if (!git_url_parse(&scratch, source, &url, err) ||
	    !evaluate_flag(now, "checksum", &checksum, err))
		return false;
	url.checksum = checksum ?: url.checksum;
	url.keeps_repository =
		instruction_switch(now->instruction, "keep-git-dir", url.keeps_repository);
	struct working_copy work = { .arena = &scratch,
				     .state = now->state,
				     .tree = tree_new(&scratch),
				     .wanted = path_resolve(&scratch, "/", url.folder) };

	copy.from = work.tree;
	copy.unpacks = false;
	return add_repository(&work, &url, "/", err) && copy_source(&copy, work.wanted, err);
}
