/* The evidence about one digest, with each record's signature held against a policy's keys. */
#pragma once

#include "gate/policy.h"
#include "gate/verdict.h"

struct exhibit {
	const struct record *record;
	const struct key *signers[ROLE_COUNT]; /* the policy's key that signed it, in each role */
};

struct exhibits {
	VEC_OF(struct exhibit);
};

struct dossier {
	struct digest subject;
	const struct policy *policy;
	struct records records;	  /* as they were found */
	struct exhibits exhibits; /* one for each, the unreadable included */
};

MUST_CHECK bool dossier_open(struct arena *arena, struct repository *repository,
			     const struct policy *policy, const struct digest *subject,
			     struct dossier *out, struct error *err);

/*
 * The only way to a record that a check may believe: those of @type that name the subject and
 * were signed by a key in @role.
 */
struct exhibits dossier_trusted(struct arena *arena, const struct dossier *dossier,
				const char *type, enum role role);

/* The builder's SBOMs of either format, CycloneDX first. */
struct exhibits dossier_sboms(struct arena *arena, const struct dossier *dossier);

/* Why dossier_trusted() found nothing, as a sentence about the @noun ("evaluation"). */
const char *dossier_explain_absence(struct arena *arena, const struct dossier *dossier,
				    const char *type, enum role role, const char *noun);

/*
 * Rules on the records as a whole. Strangers' records are passed over, but one that cannot be
 * read, or that falsely claims a trusted key, might be the failure that someone wants hidden.
 */
void dossier_check(const struct dossier *dossier, const struct ruling *ruling);
