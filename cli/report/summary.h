/* An image at a glance, as `inspect` shows it. */
#pragma once

#include "audit/snapshot.h"
#include "cli/app.h"
#include "runtime/contract.h"

/* Lists only the largest packages, unless @all. */
void summary_print(struct app *app, const struct snapshot *image, const struct contract *contract,
		   bool all);
cJSON *summary_to_json(const struct snapshot *image, const struct contract *contract);
