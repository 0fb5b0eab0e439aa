/* A suite's signed Release file: the root of trust for its indexes and packages. */
#pragma once

#include "builder/inputs/apt/config.h"
#include "mirrors/fetch.h"

struct release {
	struct str text;    /* only what was signed */
	const char *folder; /* that holds it, beneath the mirror; "" or ending in a slash */
	int64_t date;
	bool is_last_resort; /* NotAutomatic */
};

/* A flat repository has no dists/ and no components. As for apt, its suite ends in a slash. */
bool release_is_flat(const struct apt_source *source);

/*
 * Fetches InRelease, or else Release with Release.gpg, asking the mirror's URLs from number
 * @first_url on. Checks its signature, suite and dates, and that it has a strong hash.
 */
MUST_CHECK bool release_fetch(struct arena *arena, const struct fetcher *fetcher,
			      const struct apt_source *source, size_t first_url,
			      struct release *out, struct error *err);

/* "debian-12", or NULL for the archive of any but Debian and Ubuntu. */
const char *release_distribution(struct arena *arena, const struct release *release);

/* Fills in the paths and the hash by which to fetch a file of it. False if it lists none. */
bool release_find(struct arena *arena, const struct release *release, const char *name,
		  struct fetch *out);
