/* The evidence about one digest, with each record's signature checked against a policy. */
#pragma once

#include "gate/policy.h"
#include "gate/verdict.h"

struct attestation {
	const struct record *record;
	const struct signer *signers[ROLE_COUNT]; /* who signed it, in each role that trusts them */
	/* "does not match its signature by…", if it names a trusted signer who did not sign it. */
	const char *false_claim;
};

struct attestations {
	VEC_OF(struct attestation);
};

struct attestation_set {
	struct digest subject;
	const struct policy *policy;
	struct records records;		  /* as they were found */
	struct attestations attestations; /* one for each, the unreadable included */
};

MUST_CHECK bool attestations_open(struct arena *arena, struct repository *repository,
				  const struct policy *policy, const struct digest *subject,
				  struct attestation_set *out, struct error *err);
/* Adds those of @other, which is about the same digest, that @set lacks. */
void attestations_merge(struct arena *arena, struct attestation_set *set,
			const struct attestation_set *other);

/*
 * The only way to a record that a check may believe: those of @type that name the subject and
 * were signed by someone in @role.
 */
struct attestations attestations_trusted(struct arena *arena, const struct attestation_set *set,
					 const char *type, enum role role);

/* The builder's SBOMs of either format, CycloneDX first. */
struct attestations attestations_sboms(struct arena *arena, const struct attestation_set *set);

/* A passed check that says who signed, and who witnessed it. */
void signer_report(const struct check_results *results, const struct signer *signer);

/* Names the statements that are of another version of @type, which no check reads. */
struct strings attestations_other_versions(struct arena *arena, const struct attestation_set *set,
					   const char *type);

/* Why it does not count in the role @wanted: "is unsigned". NULL if it counts. */
const char *attestation_explain(struct arena *arena, const struct attestation_set *set,
				const struct attestation *attestation, enum role wanted);
/* Why attestations_trusted() found nothing, as a sentence about the @noun ("evaluation"). */
const char *attestations_explain_absence(struct arena *arena, const struct attestation_set *set,
					 const char *type, enum role role, const char *noun);

/*
 * What is wrong with a record that cannot be read, or that falsely claims a trusted signer: it
 * might be the failure that someone wants hidden. NULL for any other, an untrusted one included.
 */
const char *attestation_damage(struct arena *arena, const struct attestation *attestation);
/* Checks that none of the records is damaged. */
void attestations_check(const struct attestation_set *set, const struct check_results *results);
