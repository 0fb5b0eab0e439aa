/* Relationship fields such as Depends (policy 7.1), for one architecture. */
#pragma once

#include "base/memory/vec.h"
#include "base/text/str.h"

enum {
	ORDER_LESS = 1,
	ORDER_EQUAL = 2,
	ORDER_GREATER = 4
};

/* "libc6 (>= 2.36)" */
struct relation {
	const char *name;
	unsigned orders; /* those that satisfy it; zero if any version does */
	const char *version;
};

/* "a | b": one of them is needed. Never empty. */
struct alternatives {
	VEC_OF(struct relation);
};

struct relations {
	VEC_OF(struct alternatives);
};

/* Appends those of @field, which may be NULL. */
void relations_parse(struct arena *arena, const char *field, struct relations *out);

/* A NULL @version, as an unversioned Provides has, satisfies only a relation without one. */
bool relation_allows(const struct relation *relation, const char *version);
