/* The three YAML files that [conda] imports, told apart by their keys. */
#pragma once

#include "builder/inputs/conda/resolve/imported.h"

MUST_CHECK bool conda_import_yaml(struct arena *arena, const char *file, struct str text,
				  const char *environment, struct conda_import *out,
				  struct error *err);
