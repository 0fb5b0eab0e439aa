/*
 * The order of installation. A batch is unpacked whole, then configured, so whatever a package
 * Pre-Depends on must be in an earlier one. It follows from the lock alone.
 */
#pragma once

#include "sbom/metadata/deb_package.h"

struct batch {
	struct deb_packages packages; /* sorted by name */
	bool is_bootstrap;	      /* the Essential set, before there is a dpkg to run */
	bool takes_answers;	      /* debconf's are loaded first */
	bool may_defer;		      /* no later batch Pre-Depends on any of it */
};

struct batches {
	VEC_OF(struct batch);
};

/* The Essential packages among @pinned and all that they need, sorted by name. */
struct deb_packages batches_essential(struct arena *arena, const struct catalog *pinned);

/* With @has_answers, debconf is installed as early as it can be. */
struct batches batches_plan(struct arena *arena, const struct catalog *installed,
			    const struct catalog *pinned, bool has_answers);

/* @packages and whatever they need @among the others, sorted by name. */
struct deb_packages batches_closure(struct arena *arena, const struct deb_packages *among,
				    const struct deb_packages *packages);
bool batch_has(const struct batch *batch, const struct deb_package *package);
