/* A Dockerfile's stages as those of a plan. */
#pragma once

#include "builder/dockerfile/document.h"
#include "builder/plan.h"

/*
 * Adds the target and all that it needs to @plan, and yields the target. If FROM lines name a
 * platform, or differ between platforms, the plan is for one alone.
 */
MUST_CHECK bool stages_lower(struct arena *arena, const struct document *document,
			     struct plan *plan, struct stage **target, struct error *err);
