/* The manifest or index that a check is about, and what every check asks of it. */
#pragma once

#include "gate/verification.h"

struct gate_subject {
	const struct verification *verification;
	const struct attestation_set *set;
	const struct manifest *manifest; /* NULL for an index */
};

struct check_results subject_results(const struct gate_subject *subject, const char *name);
/* attestations_trusted(), with a failed check that says why if there is none. */
struct attestations subject_require(const struct gate_subject *subject,
				    const struct check_results *results, const char *type,
				    enum role role, const char *noun);

/* What is wrong with a date that is in the future or over @max_age milliseconds ago, or NULL. */
const char *subject_date_problem(const struct gate_subject *subject, int64_t date,
				 uint64_t max_age);
