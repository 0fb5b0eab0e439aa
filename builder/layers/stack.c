#include "builder/layers/stack.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "builder/layers/claims.h"
#include "builder/layers/split.h"
#include "builder/layers/split_record.h"
#include "builder/prefetch.h"
#include "oci/image/compose.h"
#include "oci/layers/apply.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>

#define MOST_OWNERS_NAMED 20

/* Why the base's layers cannot stay although nobody asked to flatten them, or NULL. */
static const char *obstacle(struct arena *arena, const struct image_state *state,
			    const struct tree_changes *changes)
{
	const struct descriptors *layers = &state->base.manifest->layers;
	uint64_t most = state->plan->max_layers ?: MOST_LAYERS;

	if (state->base.removed)
		return arena_printf(arena, "`remove` names its \"%s\", which must be really gone",
				    state->base.removed);
	if (layers->len >= most)
		return arena_printf(arena, "it has %s, and the image may have %" PRIu64,
				    count_of(arena, layers->len, "layer"), most);
	vec_each (layer, layers) {
		const char *type = compose_layer_type(layer->media_type);

		if (!type)
			return arena_printf(arena, "it has a layer of the type %s",
					    layer->media_type);
		if (state->plan->codec == CODEC_GZIP && ends_with(type, "zstd"))
			return "it is compressed with zstd, and the recipe asks for gzip";
	}
	vec_each (path, &changes->removed)
		if (strlen(path_name(*path)) + strlen(WHITEOUT_PREFIX) > NAME_MAX ||
		    strlen(*path) + strlen(WHITEOUT_PREFIX) >= PATH_MAX)
			return "a file that is deleted from it has too long a name for a whiteout";
	return NULL;
}

/* A path that is written with another type replaces the old one without a whiteout. */
static struct entries with_whiteouts(struct arena *arena, const struct tree_changes *changes)
{
	struct entries entries = { 0 };
	size_t place = 0;

	if (!changes->removed.len)
		return changes->written;
	vec_each (entry, &changes->written)
		vec_push(arena, &entries, *entry);
	vec_each (path, &changes->removed) {
		const char *name = path_name(*path);
		struct tree_entry *whiteout = arena_new(arena, struct tree_entry);

		*whiteout = (struct tree_entry){ .path = arena_printf(
							 arena, "%.*s" WHITEOUT_PREFIX "%s",
							 (int)(name - *path), *path, name),
						 .origin = origin_of(ORIGIN_IMAGE, "whiteouts"),
						 .mode = S_IFREG };
		if (!entries_find(&changes->written, *path, &place))
			vec_push(arena, &entries, whiteout);
	}
	entries_sort(&entries);
	return entries;
}

static void describe_hidden_files(struct arena *arena, struct image_state *state,
				  const struct entries *entries)
{
	AUTO(arena) scratch = { 0 };
	struct entries beneath = tree_list(&scratch, state->base.tree);
	struct strings owners = { 0 };
	size_t hidden = 0, place = 0;

	vec_each (entry, &beneath) {
		const struct tree_entry *now = entries_find(entries, (*entry)->path, &place)
						       ? entries->items[place]
						       : tree_find(state->tree, (*entry)->path);

		if (!S_ISREG((*entry)->mode) ||
		    (now && digest_eq(&now->content.digest, &(*entry)->content.digest)))
			continue;
		hidden++;
		if (origin_kind((*entry)->origin) == ORIGIN_PACKAGE)
			strings_push(&scratch, &owners, (*entry)->origin->text);
	}
	strings_sort_unique(&owners);
	if (owners.len > MOST_OWNERS_NAMED) {
		owners.items[MOST_OWNERS_NAMED] =
			arena_printf(&scratch, "and %zu more", owners.len - MOST_OWNERS_NAMED);
		owners.len = MOST_OWNERS_NAMED + 1;
	}
	vec_each (component, &state->inventory.components)
		if (hidden && component->origin == state->base.origin &&
		    streq(component->ecosystem, "oci"))
			component->summary =
				arena_printf(arena,
					     "%s. Its layers still hold %s that this image deletes "
					     "or replaces%s%s",
					     component->summary, count_of(&scratch, hidden, "file"),
					     owners.len ? ", among them those of " : "",
					     strings_join(&scratch, &owners, ", "));
}

/* Yields the entries above the base, and leaves `base` NULL if it must be flattened. */
static struct entries keep_base(struct arena *arena, struct image_state *state,
				const struct entries *entries, struct layer_stack *out)
{
	const struct tree_changes changes =
		tree_changes_between(arena, state->base.tree, state->tree, COMPARE_FILES_ONLY);
	const char *reason = obstacle(arena, state, &changes);

	if (reason) {
		report(state->ctx->reporter, REPORT_NOTE, "flattening the base image: %s", reason);
		return (struct entries){ 0 };
	}
	out->base = state->base.manifest;
	describe_hidden_files(arena, state, entries);
	return with_whiteouts(arena, &changes);
}

static bool split_and_write(struct arena *arena, const struct image_state *state,
			    const struct entries *entries, size_t budget, struct layer_stack *out,
			    struct error *err)
{
	struct claims claims;

	if (!claims_find(arena, state, entries, &claims, err))
		return false;
	out->own = split_into_layers(arena, state, entries, claims, budget);
	if (!out->own.len && !(out->base && out->base->layers.len)) /* an image needs one */
		vec_push(arena, &out->own, { .name = "recipe" });
	report(state->ctx->reporter, REPORT_PROGRESS, "writing %zu layers", out->own.len);
	return layers_write(&state->layer_options, state->tree, &out->own, err);
}

bool layer_stack_write(struct arena *arena, struct image_state *state,
		       const struct entries *entries, const struct digest *digest,
		       struct layer_stack *out, struct error *err)
{
	const struct store *store = state->ctx->store;
	const uint64_t most = state->plan->max_layers;
	struct entries above = { 0 };

	*out = (struct layer_stack){ 0 };
	if (state->base.manifest && state->format->keeps_base_layers && !state->base.is_flattened)
		above = keep_base(arena, state, entries, out);
	if (out->base && !prefetch_or_defer(state->ctx, &state->base.pins, err))
		return false;
	const size_t kept = out->base ? out->base->layers.len : 0;
	const size_t budget =
		most ? most - kept : MIN(state->format->default_layers, MOST_LAYERS - kept);
	const struct digest key = split_record_key(state, digest, out->base, budget);

	/* A remote must be offered each layer, and what rests on its entries is not our own. */
	if (!state->ctx->ignore_cache && !store->remote &&
	    split_record_load(arena, store, &key, &out->own))
		return true;
	return split_and_write(arena, state, out->base ? &above : entries, budget, out, err) &&
	       (store->remote || split_record_save(store, &key, &out->own, err));
}
