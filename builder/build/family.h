/* The recipes that others are built on, each with its lock and the images built from it so far. */
#pragma once

#include "base/memory/map.h"
#include "builder/build/platform_build.h"

struct family_member {
	const struct plan *plan;
	struct lock lock;
	struct str lock_text;
	struct image image; /* one manifest for each that is built */
	VEC(struct built_platform *) built;
};

/* Start it with family_new(). */
struct family {
	struct parent_images images; /* for a build context */
	struct arena arena;
	struct map members; /* by identity */
};

struct family family_new(void);
void family_release(struct family *family);

/* All that it is given must outlive @family. */
void family_add(struct family *family, const struct plan *plan, const struct lock *lock,
		struct str lock_text);
/* NULL unless it was added. */
const struct family_member *family_find(const struct family *family, const struct plan *plan);
