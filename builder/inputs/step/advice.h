/* What to try after a step has failed. A hint is given only where there is a sign that it fits. */
#pragma once

#include "builder/inputs/step/step.h"

/* Each sets the hint of @err if it has none, and yields false. */
bool advise_on_requests(const struct recorder_outcome *outcome, struct error *err);
bool advise_on_failure(const struct tree *tree, const struct step *step, struct error *err);
/* For a server that the step names and the recorder does not listen for. */
bool advise_on_ports(const struct step *step, const struct endpoints *endpoints, struct error *err);
/* For a replay with cut-down indexes. A tool that found no version there makes it FAULT_INPUT. */
bool advise_on_cut_index(const struct plan *plan, struct error *err);
