/* All that one [python] table asks for, for one interpreter: its own lists and its lockfile. */
#pragma once

#include "builder/inputs/python/import/import.h"

struct python_wanted {
	/* Those whose markers hold. */
	struct python_requirements requirements, constraints;
	struct python_requirements from_urls;

	/* A lockfile that leaves no version open gives releases, and no requirements. */
	bool has_lock;
	struct python_releases locked;
	struct python_path_entries paths;

	bool is_open; /* some versions are for a resolver to choose */
};

MUST_CHECK bool python_wanted_read(struct arena *arena, const struct python_settings *settings,
				   const struct python_target *target, struct python_wanted *out,
				   struct error *err);

/* Gives each of @releases the hashes that a requirement or a constraint allows it. */
void python_wanted_attach_hashes(struct arena *arena, const struct python_wanted *wanted,
				 struct python_releases *releases);

/* NULL if there is none. */
const struct python_release *python_releases_find(const struct python_releases *releases,
						  const char *name);
bool python_release_allows_hash(const struct python_release *release, const struct digest *digest);

struct python_requirements python_requirements_applicable(struct arena *arena,
							  const struct python_requirements *list,
							  const struct marker_scope *scope);
bool python_requirements_contradict(const struct python_requirements *list, const struct pin *pin);
