/* pip's requirements files. */
#pragma once

#include "builder/inputs/python/settings.h"

/*
 * Adds the requirements and constraints of the local file that @name names, and of those that it
 * includes. Fails with FAULT_INPUT, naming file and line, on anything that no mirror can supply.
 */
MUST_CHECK bool requirements_file_read(struct arena *arena, const struct toml *name,
				       struct python_settings *settings, struct error *err);
