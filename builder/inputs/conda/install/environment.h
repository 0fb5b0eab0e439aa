/* A conda environment while it is being installed in an image. */
#pragma once

#include "builder/inputs/conda/config.h"
#include "builder/inputs/conda/install/link.h"
#include "builder/inputs/conda/resolve/imported.h"

/* Of what belongs to the environment and to none of its packages. */
#define CONDA_OWN_ORIGIN(name) origin_of(ORIGIN_CONDA, name)

struct conda_environment {
	struct image_state *state;
	const struct conda_config *config;
	struct conda_import wanted;
	struct pins pins;
	struct conda_layout layout;
	VEC(struct conda_package *) packages; /* each after those that it needs */
	struct map by_name;
};

/* In this order. Each is in the file of its name. */
MUST_CHECK bool conda_install_files(struct conda_environment *env, struct error *err);
MUST_CHECK bool conda_compile_bytecode(struct conda_environment *env, struct error *err);
/* conda-meta/, and the components of the SBOM. */
MUST_CHECK bool conda_write_records(const struct conda_environment *env, struct error *err);
/* Sets the config as `conda activate` would, and runs the scripts that the recipe allows. */
MUST_CHECK bool conda_activate(const struct conda_environment *env, struct error *err);

void conda_environment_release(struct conda_environment *env);
