/*
 * What an image promises at run time: [contract] in its recipe, and the languages found in it.
 * Operators read it from a label, and the agent inside from a file. Both hold the same JSON:
 *
 *	{ "format": 1, "network": "none", "writable": ["/tmp"], "persistent": [],
 *	  "limits": { "timeout_ms": 300000 }, "evidence": ["stdout"],
 *	  "languages": [{ "name": "python", "version": "3.11.2", "command": "/usr/bin/python3" }] }
 */
#pragma once

#include "base/report.h"
#include "oci/image/config.h"
#include "oci/tree/tree.h"
#include "sandbox/limits.h"

#define CONTRACT_LABEL "imgbuild.contract"
#define CONTRACT_PATH "/etc/imgbuild/contract.json"

struct language {
	const char *name;
	const char *version; /* or NULL */
	const char *command; /* a path in the image */
};

struct contract {
	bool is_declared;	   /* false for an image that has none */
	const char *network;	   /* "none" */
	struct strings writable;   /* folders whose changes are dropped; sorted */
	struct strings persistent; /* folders that the operator may keep; sorted */
	struct limits limits;	   /* `disk` and `inodes` cover all writable folders together */
	struct strings evidence;   /* what the operator retains: "stdout", "stderr" or paths */
	VEC(struct language) languages;
};

/* Reads a table that has the keys of [contract]. */
MUST_CHECK bool contract_parse(struct arena *arena, const struct toml *table, struct contract *out,
			       struct error *err);

/* Fails with FAULT_INPUT if the listed @path is no folder, or links to one that cannot be listed.
 */
MUST_CHECK bool contract_check_place(const struct tree *tree, const char *path, struct error *err);

cJSON *contract_to_json(const struct contract *contract);

/*
 * Reads an image's label. Without one the result is not `is_declared`, and has no network, no
 * limits and only /tmp writable. A malformed label fails with FAULT_INPUT.
 */
MUST_CHECK bool contract_of_image(struct arena *arena, const struct image_config *config,
				  struct contract *out, struct error *err);
void contract_warn_if_undeclared(const struct contract *contract, struct reporter *reporter);
