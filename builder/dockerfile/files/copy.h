/* Copying from one tree into another by the rules of COPY and ADD. */
#pragma once

#include "builder/dockerfile/syntax/ignore.h"
#include "oci/tree/accounts.h"

struct copy {
	const struct store *store;
	const struct tree *from;
	struct tree *to;
	const char *destination; /* absolute; with a final slash, a folder */
	const struct origin *origin;

	const struct identity *owner; /* NULL leaves each file's own */
	const char *chmod;	      /* or NULL */
	struct ignore_list exclude;
	bool keeps_parents;
	bool unpacks; /* a source that is a tar, compressed or not */

	/* Optional. Sees each entry as it is in `from`, and may complete it or set its origin. */
	bool (*take)(void *context, struct tree_entry *entry, struct error *err);
	void *context;
};

/* The reason of the FAULT_INPUT for a source that is missing. Wildcards may match nothing. */
#define REASON_NO_SOURCE "no_source"

/* Copies the file that @source names, or what is in the folder. */
MUST_CHECK bool copy_source(const struct copy *copy, const char *source, struct error *err);
/* The same for a stored file that is in no tree. In a folder it is called @name. */
MUST_CHECK bool copy_one_file(const struct copy *copy, const struct tree_entry *file,
			      const char *name, struct error *err);

/* Creates the folder @path and those above it, following links. What is there stays as it is. */
MUST_CHECK bool create_folders(struct tree *tree, const char *path, const struct tree_entry *like,
			       struct error *err);
