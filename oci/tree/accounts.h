/* The users and groups of an image, from its own /etc/passwd and /etc/group. */
#pragma once

#include "base/store/store.h"
#include "oci/tree/tree.h"

struct identity {
	uint32_t uid, gid;
	VEC(uint32_t) groups; /* supplementary */
	const char *name;     /* NULL for a number that /etc/passwd lacks */
	const char *home;
};

/*
 * Resolves "USER" or "USER:GROUP", by name or number, as container runtimes do. NULL is root.
 * Fails with FAULT_INPUT on a name that the image lacks.
 */
MUST_CHECK bool accounts_resolve(struct arena *arena, const struct tree *tree,
				 const struct store *store, const char *spec, struct identity *out,
				 struct error *err);

/* Field @index of a line of such a file. */
struct str accounts_field(struct str line, size_t index);
/* The first line of @file whose field @index is @value, or an empty slice. */
struct str accounts_find(struct str file, size_t index, struct str value);
bool accounts_has_member(struct str group_line, struct str user);
