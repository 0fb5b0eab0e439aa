/* What one command sees in place of the image's files. Nothing of it is ever captured. */
#pragma once

#include "base/store/store.h"
#include "oci/tree/tree.h"

#define SANDBOX_MAX_MOUNTS 256

enum mount_kind {
	MOUNT_TREE,   /* a copy of a folder or file of a tree */
	MOUNT_FOLDER, /* an empty folder, as for a cache or a tmpfs */
	MOUNT_FILE,   /* some bytes, such as a secret, which never touch a disk */
};

struct sandbox_mount {
	enum mount_kind kind;
	const char *target; /* absolute; it need not exist */
	bool read_only;
	uint32_t uid, gid, mode; /* a tree keeps its own */
	const struct tree *tree;
	const char *source; /* the path in that tree */
	struct str content;
	bool holds_no_secret;
};

struct sandbox_mounts {
	VEC_OF(struct sandbox_mount);
};

/* One mount as the jail takes it. */
struct jail_mount {
	const struct sandbox_mount *wanted;
	const char *on_host; /* NULL for MOUNT_FILE */
	bool is_folder;
	int detached; /* for the jail's own use */
};

/* The host's side of one command's mounts. Releasing removes them and their mount points. */
struct prepared_mounts {
	struct arena arena;
	const char *root, *scratch;
	VEC(struct jail_mount) items; /* parents first */
	struct strings missing;	      /* from the root until now, parents first */
};

struct mount_site {
	const char *root;    /* of the sandbox, on the host */
	const char *scratch; /* a folder beside it */
	const struct store *store;
	unsigned jobs;
};

MUST_CHECK bool mounts_prepare(struct prepared_mounts *out, const struct mount_site *site,
			       const struct sandbox_mounts *mounts, struct error *err);
void prepared_mounts_release(struct prepared_mounts *mounts);
