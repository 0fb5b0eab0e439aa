/* An image's configuration and contract as flat "name=value" lists, to show and to compare. */
#pragma once

#include "oci/image/image.h"
#include "runtime/contract.h"

/* "platform", "user", "env PATH", "label team" and so on, without the contract's label. */
struct strings settings_of_config(struct arena *arena, const struct manifest *manifest);
/* Empty unless the contract is declared. */
struct strings settings_of_contract(struct arena *arena, const struct contract *contract);

/* A setting that one side lacks is NULL there. */
struct setting_change {
	const char *name, *from, *to;
};

struct setting_changes {
	VEC_OF(struct setting_change);
};

struct setting_changes settings_diff(struct arena *arena, const struct strings *from,
				     const struct strings *to);
