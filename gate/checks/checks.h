/* The gate's checks, which verification_run() calls in this order. Each adds to the verdict. */
#pragma once

#include "gate/checks/subject.h"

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
MUST_CHECK bool check_regression(const struct verification *verification, struct error *err);
MUST_CHECK bool check_channel(const struct verification *verification, struct error *err);
MUST_CHECK bool check_output_folder(const struct verification *verification, struct error *err);
