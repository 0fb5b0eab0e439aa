/* What to try after a step has failed. A hint is given only where there is a sign that it fits. */
#pragma once

#include "builder/inputs/step/step.h"

/* Both set the hint of @err if it has none, and yield false. */
bool advise_on_requests(const struct recorder_outcome *outcome, struct error *err);
bool advise_on_failure(const struct tree *tree, const struct step *step, struct error *err);
