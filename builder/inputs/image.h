/* What a recipe's [image] table does to a stage. Both operations take these as their config. */
#pragma once

#include "builder/operation.h"
#include "oci/image/config.h"

struct image_settings {
	const char *file;	    /* that holds the table */
	struct image_config config; /* only what it sets */
	bool sets_entrypoint, sets_cmd;
	struct strings remove, allow_secrets; /* patterns */
};

/* Sets the config, above the base's. */
extern const struct operation_type image_settings_operation;
/* Completes the inventory, applies `remove`, looks for secrets and sees that a container can start.
 */
extern const struct operation_type image_finishing_operation;
