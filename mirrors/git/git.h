/*
 * Repositories on a mirror, over libgit2. Every request goes through fetch_send(), no setting of
 * the machine's or the user's git applies, and nothing is checked out. All functions are
 * thread-safe, and run one at a time.
 */
#pragma once

#include "mirrors/fetch.h"

/*
 * A commit's archive is a tar of its tree, whose bytes depend on the commit alone. Files are the
 * raw blobs, with mode 0644 or 0755. Extended attributes say what a tar cannot.
 */
#define GIT_XATTR_COMMIT "user.git.commit" /* on the root, and on a submodule's empty folder */
#define GIT_XATTR_LFS "user.git.lfs"	   /* on an LFS pointer: the SHA-256 that it stands for */

struct git_wanted {
	const char *mirror;
	const char *repository; /* beneath the mirror's URL */
	const char *ref;	/* a tag, a branch, "HEAD", a whole "refs/…" name or a commit */
};

struct git_snapshot {
	const char *commit; /* NULL if the repository has no such ref */
	bool is_tag;
	struct blob archive; /* in the store */
	const char *near;    /* without a commit: similar refs, as suggest() gives them, or NULL */
};

bool git_is_commit_id(const char *text);

/*
 * Archives the commit that the ref names now. Fails with FAULT_INPUT if both a tag and a branch
 * have that name, or if the tree holds a name that git itself would not check out.
 */
MUST_CHECK bool git_snapshot(struct arena *arena, const struct fetcher *fetcher,
			     const struct git_wanted *wanted, struct git_snapshot *out,
			     struct error *err);

/*
 * The same for @commit, but only if the ref still stands for it: a tag must name it, and a branch
 * must hold it in its history.
 */
MUST_CHECK bool git_snapshot_within(struct arena *arena, const struct fetcher *fetcher,
				    const struct git_wanted *wanted, const char *commit,
				    struct git_snapshot *out, struct error *err);
