/* Finding the line of a Dockerfile that something came from. Each yields zero if there is none. */
#pragma once

#include "builder/plan.h"
#include "sbom/inventory.h"

/* A base with no name is the image that the last stage stands on. @origin may be NULL. */
unsigned dockerfile_locate_origin(const struct plan *plan, const struct origin *origin);
/* The last RUN that asks for @component by name, after a word such as "install". */
unsigned dockerfile_locate_package(const struct plan *plan, const struct component *component);
