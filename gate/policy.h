/* What the gate demands of an image, and which signers it trusts (docs/reference/policy.md). */
#pragma once

#include "provenance/evidence.h"
#include "sbom/advisories/severity.h"

/* A signer counts only in its role: a builder cannot vouch for an evaluation. */
enum role {
	ROLE_BUILDER,
	ROLE_EVALUATOR,
	ROLE_SCANNER,
	ROLE_RELEASE,
	ROLE_COUNT
};

const char *role_name(enum role role);

/* Throughout, NULL and zero demand nothing. Ages are in milliseconds. */
struct provenance_rules {
	bool required; /* otherwise an image signature will do */
	const char *source, *ref, *image, *builder_id;
	bool clean, allow_chroot, allow_adopted_mirrors, allow_git_leftovers, allow_registry_cache;
};

/* What one harness must have found. */
struct requirement {
	const char *harness; /* "NAME" or "NAME@VERSION" */
	bool limits_score, limits_regression;
	double min_score, max_regression;
	uint64_t min_tests;
};

struct evaluation_rules {
	bool required;
	struct strings harnesses; /* "NAME" or "NAME@VERSION" */
	uint64_t max_age;
	bool contract_limits;
	uint64_t approvals, max_attempts;
	VEC(struct requirement) requirements;
	const char *baseline; /* the channel that max_regression compares with */
};

struct vulnerability_rules {
	bool required;
	enum severity fail_on;
	uint64_t max_age;
	bool ignore_unfixed;
	bool complete; /* no waiver, and nothing that the scan could not cover */
};

/* All are shell patterns. */
struct package_rules {
	struct strings deny, deny_licenses, allow_licenses;
	struct strings except; /* names that neither list of licences applies to */
};

/* A resource, for its keys and certificates. Its text lives in the arena that it was made with. */
struct policy {
	struct verifiers verifiers[ROLE_COUNT];
	struct trusted_root *root; /* or NULL */
	struct provenance_rules provenance;
	struct evaluation_rules evaluation;
	struct vulnerability_rules vulnerabilities;
	struct package_rules packages;
	const char *channel; /* "REPOSITORY:TAG", whose current image this must be */
};

/* Start @out as `AUTO(policy) policy = { 0 };`. */
MUST_CHECK bool policy_load(struct arena *arena, const char *path, struct policy *out,
			    struct error *err);
/* The defaults, with @key or @identity in every role. */
void policy_of_key(struct arena *arena, const struct key *key, struct policy *out);
MUST_CHECK bool policy_of_identity(struct arena *arena, const struct trusted_identity *identity,
				   const char *root_path, struct policy *out, struct error *err);
void policy_release(struct policy *policy);

/* Adds a warning for each key or identity that the policy trusts in more than one role. */
void policy_warn_of_shared_keys(struct arena *arena, const struct policy *policy,
				struct strings *warnings);
