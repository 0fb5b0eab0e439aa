/* Trees on disk: materializing one in a folder, and reading a folder back as one. */
#pragma once

#include "base/store/store.h"
#include "oci/folder/stamps.h"

/* Both are sorted, and none lies beneath a subtree. */
struct folder_parts {
	struct strings subtrees; /* paths, there or not, with all beneath them */
	struct strings folders;	 /* only their own metadata */
};

struct materialize_options {
	const struct store *store;
	unsigned jobs;
	bool keep_owner; /* leave all files the caller's, and set no capabilities */
	/* A spent folder on the same mount, whose unchanged files are moved rather than copied. */
	const struct stamps *former;
};

/*
 * Materializes @tree in the empty folder @path, in sorted order and with TREE_MTIME throughout.
 * Setting owners needs root, if only of a user namespace. @stamps may be NULL.
 */
MUST_CHECK bool folder_materialize(struct arena *arena, const char *path, const struct tree *tree,
				   const struct materialize_options *options, struct stamps *stamps,
				   struct error *err);

/* The same for the folder of @stamps, which differs from @tree only in @stale. No hard link may. */
MUST_CHECK bool folder_update(struct arena *arena, const struct tree *tree,
			      const struct folder_parts *stale,
			      const struct materialize_options *options, struct stamps *stamps,
			      struct error *err);

struct folder_scanning {
	const struct store *store; /* takes new contents; NULL only hashes them */
	unsigned jobs;
	const struct origin *origin; /* for whatever @known does not explain */
	struct strings skipped;	     /* paths left out, with all beneath them */
	bool keep_devices;	     /* list device nodes too, which no image holds */
	const struct tree *known;    /* a file with the same content keeps its origin; or NULL */
	const struct stamps *stamps; /* from folder_materialize(), or NULL */
	const struct folder_parts *touched; /* if set, all the rest is as @known has it */
};

/*
 * Reads a folder that nothing is changing. Sockets are left out, and of the xattrs
 * only capabilities, ACLs and the user's own are kept.
 */
MUST_CHECK bool folder_scan(struct arena *arena, const char *path,
			    const struct folder_scanning *options, struct tree **out,
			    struct error *err);
