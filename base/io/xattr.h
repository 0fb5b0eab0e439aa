/* Extended attributes, as plain data. */
#pragma once

#include "base/memory/vec.h"
#include "base/text/str.h"

struct xattr {
	const char *name;
	struct str value;
};

struct xattrs {
	VEC_OF(struct xattr);
};

/* Sorts by name and drops repeats. */
void xattrs_sort(struct xattrs *xattrs);
struct xattrs xattrs_copy(struct arena *arena, const struct xattrs *xattrs);

/* Capabilities, ACLs and the user's own belong to a file; the others, to the machine. */
bool xattr_is_portable(const char *name);
