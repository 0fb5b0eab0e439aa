/* What a package says of itself: its package.json, or its entry in a package-lock.json. */
#pragma once

#include "base/json/json.h"
#include "oci/image/platform.h"
#include "sbom/inventory.h"

struct npm_dependency {
	const char *name;
	bool is_optional, is_peer;
};

struct npm_dependencies {
	VEC_OF(struct npm_dependency);
};

/* A platform in the words of the "cpu" and "libc" fields. */
struct npm_target {
	const char *cpu, *libc;
};

struct npm_target npm_target_of(const struct platform *platform, bool is_musl);

/* As lenient as Node, in which the last of two equal keys wins. Fails with FAULT_INPUT. */
MUST_CHECK bool npm_manifest_parse(struct str text, cJSON **out, struct error *err);

/* Sorted, with each name once. devDependencies count only @with_dev. */
struct npm_dependencies npm_manifest_dependencies(struct arena *arena, const cJSON *manifest,
						  bool with_dev);

/* Whether its "os", "cpu" and "libc" admit @target. */
bool npm_manifest_runs_on(const cJSON *manifest, const struct npm_target *target);

/* Fills in the supplier, home page, summary and licence. */
void npm_manifest_describe(struct arena *arena, const cJSON *manifest, struct component *component);
