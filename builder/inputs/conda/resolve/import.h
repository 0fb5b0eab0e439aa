/* What a [conda] table asks for, with what its lockfile adds. */
#pragma once

#include "builder/inputs/conda/config.h"
#include "builder/inputs/conda/resolve/imported.h"

/*
 * @text, from text_decode(), is a pixi.lock, a conda-lock.yml, an environment.yml, an explicit
 * list or a list of specs. @environment may be NULL.
 */
MUST_CHECK bool conda_import_parse(struct arena *arena, const char *file, struct str text,
				   const char *environment, struct conda_import *out,
				   struct error *err);

/* A spec of the table's takes the place of the lockfile's for the same package. */
MUST_CHECK bool conda_import_load(struct arena *arena, const struct conda_config *config,
				  struct conda_import *out, struct error *err);

/* The files of an explicit import for one platform. Fails with FAULT_INPUT if it has none. */
MUST_CHECK bool conda_import_select(struct arena *arena, const struct conda_import *import,
				    const struct platform *platform, struct conda_files *out,
				    struct error *err);
