/* That a harness ran an image, and how it went: an in-toto test result (v0.1) with our fields. */
#pragma once

#include "oci/image/image.h"
#include "provenance/junit.h"
#include "provenance/scores/score.h"
#include "sandbox/limits.h"

#include <time.h>

struct evaluation {
	const char *harness, *version;
	bool passed;
	struct timespec date; /* finer than seconds, so that quick reruns keep their order */
	const char *platform;
	const char *report_name;
	struct digest report, lock; /* the lock is unset for another tool's image */
	struct junit tests;
	struct score score;

	bool has_limits;
	struct limits limits;
	const char *runtime; /* "runc 1.1.5", if `imgbuild run` reported the limits */

	struct strings warnings; /* about the files that it was read from */
};

/* Sets the harness and its version from "NAME@VERSION", or fails with FAULT_USAGE. */
MUST_CHECK bool evaluation_set_harness(struct arena *arena, struct evaluation *evaluation,
				       const char *spec, struct error *err);
/* True if @spec is its "NAME@VERSION", or its bare name. An unread version could be any. */
bool evaluation_is_by(const struct evaluation *evaluation, const char *spec);

/* What the evaluator says beside the report, as it was typed. Each may be NULL. */
struct stated_outcome {
	const char *result;	   /* "passed" or "failed" */
	const char *score, *tests; /* for a report that imgbuild cannot read */
	const char *metric;	   /* which of a report's scores to take */
};

/* JUnit XML and the reports of known harnesses speak for themselves. */
MUST_CHECK bool evaluation_read_report(struct arena *arena, struct evaluation *evaluation,
				       const char *path, const struct stated_outcome *stated,
				       struct error *err);

/*
 * Reads [contract]'s keys in TOML or JSON, or a report of `imgbuild run`. That must be about a
 * manifest of @image, which is put in *@ran_on; any other file leaves *@ran_on alone.
 */
MUST_CHECK bool evaluation_read_limits(struct arena *arena, struct evaluation *evaluation,
				       const char *path, const struct image *image,
				       const struct manifest **ran_on, struct error *err);

/*
 * Takes the lock's digest from @manifest's provenance. An evaluator cannot tell the builder's
 * records from anyone else's, so where they disagree it names no lock.
 */
MUST_CHECK bool evaluation_find_lock(struct evaluation *evaluation, struct repository *repository,
				     const struct manifest *manifest, struct error *err);

/* "passed 87 of 89 tests (2 skipped)", "scored 0.62 on 80 tasks", or only "passed" or "failed". */
const char *evaluation_outcome(struct arena *arena, const struct evaluation *evaluation);

/* Positive if @a is the newer. A tie goes to a failure, and then to the lower score. */
int evaluation_compare(const struct evaluation *a, const struct evaluation *b);

cJSON *evaluation_to_json(const struct evaluation *evaluation);
/*
 * Fails with FAULT_INPUT unless all that a gate relies on is there. Even then, the harness, result
 * and platform are set as far as they are stated.
 */
MUST_CHECK bool evaluation_parse(struct arena *arena, const cJSON *predicate,
				 struct evaluation *out, struct error *err);
