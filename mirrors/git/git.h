/*
 * Repositories on a mirror, over libgit2. Every request goes through fetch_send(), no setting of
 * the machine's or the user's git applies, and nothing is checked out. All functions are
 * thread-safe, and run one at a time.
 */
#pragma once

#include "mirrors/fetch.h"
#include "mirrors/git/commit_id.h"

/*
 * A commit's archive is a tar of its tree, whose bytes depend on the commit alone. Files are the
 * raw blobs, with mode 0644 or 0755. Extended attributes say what a tar cannot.
 */
#define GIT_XATTR_COMMIT "user.git.commit" /* on the root, and on a submodule's empty folder */
#define GIT_XATTR_LFS "user.git.lfs"	   /* on an LFS pointer: the SHA-256 that it stands for */

struct git_tag_ref {
	const char *name;   /* without "refs/tags/" */
	const char *id;	    /* of an annotated tag's object, or else the commit's */
	const char *commit; /* need not be given */
};

struct git_tags {
	VEC_OF(struct git_tag_ref);
};

enum git_tag_choice {
	TAGS_OF_FORGE,	  /* all that it has now */
	TAGS_AS_GIVEN,	  /* whatever it calls them now */
	TAGS_STILL_THERE, /* of those given, the ones that it has under the same name */
};

/*
 * With history, the archive also has a .git folder, whose bytes depend on the commit and on this.
 * It has the commit's ancestors and their tags. An annotated tag that is later than the commit
 * keeps only its name, since its message could tell of what came after; the commit's own stay
 * whole.
 */
struct git_history {
	uint64_t depth; /* in commits, or zero for all */
	enum git_tag_choice choice;
	struct git_tags tags;
};

struct git_wanted {
	const char *mirror;
	const char *repository; /* beneath the mirror's URL */
	const char *ref;	/* a tag, a branch, "HEAD", a whole "refs/…" name or a commit */
	const struct git_history *history; /* or NULL */
};

struct git_snapshot {
	const char *commit; /* NULL if the repository has no such ref */
	bool is_tag;
	struct blob archive;  /* in the store */
	struct git_tags tags; /* in its history, sorted */
	const char *near;     /* without a commit: similar refs, as suggest() gives them, or NULL */
};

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
