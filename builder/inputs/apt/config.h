/* The recipe's [apt] table. */
#pragma once

#include "base/toml/toml.h"
#include "oci/image/platform.h"
#include "sbom/metadata/deb_relation.h"

/* One suite of one repository. */
struct apt_source {
	const char *mirror, *suite;
	struct strings components;
	bool is_implied; /* by updates = true */
	bool is_security;
};

struct apt_requirement {
	struct relation relation; /* "jq", or "jq=1.6-2.1" */
	const char *architecture; /* of "jq:amd64", or NULL */
	const struct toml *node;
};

struct apt_config {
	const struct toml *table;
	VEC(struct apt_source) sources; /* the base suite first */
	VEC(struct apt_requirement) packages;
	struct strings exclude, debconf;
	bool essential, scripts, docs, recommends;
	bool writes_sources;
	struct strings public_urls; /* for those: one for each mirror, as far as they go */
};

MUST_CHECK bool apt_config_parse(struct arena *arena, const struct toml *table,
				 struct apt_config *out, struct error *err);

/* Each once, in the order of the sources. */
struct strings apt_config_mirrors(struct arena *arena, const struct apt_config *config);

/* Fails with FAULT_INPUT on a package of another architecture than the image's. */
MUST_CHECK bool apt_check_architectures(const struct apt_config *config,
					const struct platform *platform, struct error *err);

/* All that decides which packages are chosen, as the lock records it. */
void apt_config_request(struct arena *arena, const struct apt_config *config,
			struct strings *lines);

/* Fails with FAULT_INPUT. On a base with packages of its own, no Essential set is ever added. */
bool apt_fail_without_dpkg(const struct apt_config *config, bool base_has_packages,
			   struct error *err);
