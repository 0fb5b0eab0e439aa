/* A component as OSV's records speak of it: its ecosystem, names and versions. */
#pragma once

#include "sbom/inventory.h"

/* As osv_ecosystem_of(), but a purl outranks the inventory: one SBOM may mix distributions. */
const char *subject_ecosystem(struct arena *arena, const struct inventory *inventory,
			      const struct component *component);
/* That ecosystem without its release, which need not be known: "Debian". NULL if there is none. */
const char *subject_osv_name(const struct inventory *inventory, const struct component *component);
/* True if a purl's "distro" qualifier, such as "bookworm", means the component's own release. */
bool subject_has_distro(const struct inventory *inventory, const struct component *component,
			const char *distro);

struct osv_subject {
	const char *type; /* of its purl */
	const char *name, *version;
	bool lacks_epoch; /* a source RPM's, which its packages do not record */
};

struct osv_subjects {
	VEC_OF(struct osv_subject);
};

/* Each name that a record of @ecosystem may have for @component, whose version is exact. */
struct osv_subjects subjects_of(struct arena *arena, const char *ecosystem,
				const struct component *component);

/* False for a range, a placeholder, a commit and whatever else that type's order cannot place. */
bool version_is_exact(const char *type, const char *version);
const char *version_without_epoch(const char *version);
