/* A suite's signed Release file: the root of trust for its indexes and packages. */
#pragma once

#include "builder/apt/config.h"
#include "mirrors/fetch.h"

struct release {
	struct str text; /* only what was signed */
	int64_t date;
	bool is_last_resort; /* NotAutomatic */
};

/* Fetches it and checks its signature, its suite and its dates. */
MUST_CHECK bool release_fetch(struct arena *arena, const struct fetcher *fetcher,
			      const struct apt_source *source, struct release *out,
			      struct error *err);

/* The hash and size that it lists for @path. False if it lists none. */
bool release_find(const struct release *release, const char *path, struct blob *out);
