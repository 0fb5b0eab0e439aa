/* The gate's checks, which hearing_run() calls in this order. Each adds to the verdict. */
#pragma once

#include "gate/verify.h"

/* One manifest or index before the gate. */
struct docket {
	const struct hearing *hearing;
	const struct dossier *dossier;
	const struct manifest *manifest; /* NULL for an index */
};

struct ruling docket_ruling(const struct docket *docket, const char *name);
/* dossier_trusted(), with a failed check that says why if there is none. */
struct exhibits docket_demand(const struct docket *docket, const struct ruling *ruling,
			      const char *type, enum role role, const char *noun);

/* What is wrong with a date that is in the future or over @max_age milliseconds ago, or NULL. */
const char *docket_date_problem(const struct docket *docket, int64_t date, uint64_t max_age);

MUST_CHECK bool check_blobs(const struct hearing *hearing, struct error *err);

/* Rules on the signature and the provenance, and returns the provenance that met the policy. */
const struct record *check_build(const struct docket *docket);
/* True if imgbuild made the image, so that we know which records it must have. */
bool is_own_build(const struct docket *docket);

void check_sboms(const struct docket *docket);
void check_evaluation(const struct docket *docket);
void check_vulnerabilities(const struct docket *docket);
void check_packages(const struct docket *docket);

void check_deprecation(const struct hearing *hearing);
MUST_CHECK bool check_channel(const struct hearing *hearing, struct error *err);
MUST_CHECK bool check_output_folder(const struct hearing *hearing, struct error *err);
