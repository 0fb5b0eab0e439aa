#include "builder/inputs/base/base.h"

#include "base/text/path.h"
#include "sbom/purl.h"

void base_describe(struct image_state *state, const char *title, const char *tag,
		   const struct blob *root)
{
	struct arena *arena = state->arena;
	const char *digest = arena_strdup(arena, digest_name(&root->digest).text);
	struct purl purl = { .type = "oci",
			     .name = path_name(state->base.origin->name),
			     .version = digest };

	strings_pushf(arena, &purl.qualifiers, "arch=%s", state->platform->architecture);
	strings_pushf(arena, &purl.qualifiers, "tag=%s", tag ?: "");
	vec_push(arena, &state->inventory.components,
		 { .ecosystem = purl.type,
		   .name = purl.name,
		   .version = digest,
		   .purl = purl_format(arena, &purl),
		   .summary = arena_printf(arena, "The base image %s", title),
		   .artifact = *root,
		   .origin = state->base.origin,
		   .requested = true });
}

static bool start_from_stage(const void *config UNUSED, struct image_state *state,
			     struct error *err UNUSED)
{
	image_state_inherit(state, &state->stages[state->stage->base->index]);
	return true;
}

static bool flatten(const void *config UNUSED, struct image_state *state, struct error *err UNUSED)
{
	state->base.is_flattened = true;
	return true;
}

const struct operation_type base_stage_operation = { .name = "base",
						     .is_base = true,
						     .apply = start_from_stage };
const struct operation_type base_flatten_operation = { .name = "base", .apply = flatten };
