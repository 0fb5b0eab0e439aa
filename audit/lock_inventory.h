/* A lock in the shape of an SBOM, to be compared or scanned like one. */
#pragma once

#include "builder/lock/lock.h"
#include "sbom/inventory.h"

/* The pins for @platform, as far as a lock can describe them. */
struct inventory lock_inventory(struct arena *arena, const struct lock *lock,
				const struct platform *platform);
