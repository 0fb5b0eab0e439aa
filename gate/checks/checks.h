/* The gate's checks, which verification_run() calls in this order. Each adds to the verdict. */
#pragma once

#include "gate/verify.h"

/* One manifest or index before the gate. */
struct gate_subject {
	const struct verification *verification;
	const struct attestation_set *set;
	const struct manifest *manifest; /* NULL for an index */
};

struct check_results subject_results(const struct gate_subject *subject, const char *name);
/* attestations_trusted(), with a failed check that says why if there is none. */
struct attestations subject_demand(const struct gate_subject *subject,
				   const struct check_results *results, const char *type,
				   enum role role, const char *noun);

/* What is wrong with a date that is in the future or over @max_age milliseconds ago, or NULL. */
const char *subject_date_problem(const struct gate_subject *subject, int64_t date,
				 uint64_t max_age);

MUST_CHECK bool check_blobs(const struct verification *verification, struct error *err);

/* Checks the signature and the provenance, and returns the provenance that met the policy. */
const struct record *check_build(const struct gate_subject *subject);
/* True if imgbuild made the image, so that we know which records it must have. */
bool is_own_build(const struct gate_subject *subject);

void check_sboms(const struct gate_subject *subject);
void check_evaluation(const struct gate_subject *subject);
void check_vulnerabilities(const struct gate_subject *subject);
void check_packages(const struct gate_subject *subject);

void check_deprecation(const struct verification *verification);
MUST_CHECK bool check_channel(const struct verification *verification, struct error *err);
MUST_CHECK bool check_output_folder(const struct verification *verification, struct error *err);
