/* The evaluations that trusted evaluators signed about one digest, and which of them counts. */
#pragma once

#include "gate/attestations.h"
#include "provenance/scores/change.h"

struct signed_evaluation {
	struct evaluation evaluation;
	struct digest id;			    /* of the statement */
	const struct signer *signer;		    /* NULL if no evaluator signed it */
	const char *problem;			    /* if it could not be read */
	const struct signed_evaluation *decided_by; /* NULL if no check looked at its harness */
};

struct signed_evaluations {
	VEC_OF(struct signed_evaluation);
};

struct signed_evaluation signed_evaluation_read(struct arena *arena,
						const struct attestation *attestation);
/* A statement that one signer's records hold several times is there once. */
struct signed_evaluations evaluations_read(struct arena *arena, const struct attestation_set *set);
/* Those of evaluations_read() that are readable. */
struct evaluations evaluations_readable(struct arena *arena, const struct attestation_set *set);

/* Positive if @a overrides @b. One that cannot be read might be the newest. */
int signed_evaluation_compare(const void *a, const void *b);
/* Copies of those by the harness @spec, with the one that decides last. */
struct signed_evaluations evaluations_by(struct arena *arena, const struct signed_evaluations *all,
					 const char *spec);
/* A report that several evaluators sign is one run. One that an evaluator signs twice is two. */
size_t evaluations_count_runs(const struct signed_evaluations *attempts);
