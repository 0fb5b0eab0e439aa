/* The operations that give a stage its start. At most one comes first in a stage. */
#pragma once

#include "builder/state.h"
#include "mirrors/registry/registry.h"
#include "oci/image/reference.h"

#define BASE_ECOSYSTEM "base"
#define SHORT_DIGEST_LEN 12 /* in a pin's version */

struct base_reference {
	const char *mirror; /* NULL if the reference has a host, for which a mirror is then found */
	const char *place;  /* for messages; NULL for a recipe's [base] */
	const char *image;  /* as the user wrote it */
	struct reference reference;
	const char *similar_stages; /* from suggest(), for a misspelt stage; or NULL */
	const struct toml *signer;  /* or NULL */
};

struct base_recipe {
	const struct plan *parent;
	const char *path; /* as the user wrote it */
};

extern const struct operation_type base_image_operation;  /* with a `struct base_reference` */
extern const struct operation_type base_recipe_operation; /* with a `struct base_recipe` */
/* These two have no config. The first starts from the stage's `base`; the second may follow any. */
extern const struct operation_type base_stage_operation, base_flatten_operation;

/* Finds where a base image's pin is to be had. */
MUST_CHECK bool base_find_mirror(struct arena *arena, const struct fetcher *fetcher,
				 const struct pin *pin, struct mirrored_repository *out,
				 struct error *err);
/* Gets the file of a base image's pin. */
MUST_CHECK bool base_fetch_blob(const struct fetcher *fetcher, const struct pin *pin,
				struct error *err);

/* Adds the component of the state's base, whose manifest or index is @root. @tag may be NULL. */
void base_describe(struct image_state *state, const char *title, const char *tag,
		   const struct blob *root);
