/* The result of `verify`, `verify-blob` and `rebuild`. */
#pragma once

#include "cli/app.h"
#include "gate/verdict.h"

/* Prints each check and the conclusion, and sets the exit status. */
void verdict_show(struct app *app, const struct verdict *verdict);
