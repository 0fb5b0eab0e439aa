#include "builder/layers/split.h"

#include "base/text/path.h"

#include <sys/param.h>

#define OWN_LAYER_SIZE (3 * MIB) /* of a source package's .deb files */
#define SLIVER_SIZE (64 * KIB)
#define BUCKETS 4

/* In the order of the layers: what changes least comes first. */
enum group {
	BASE,
	ESSENTIAL,
	PACKAGES,
	GENERATED,
	PYTHON,
	NPM,
	DOWNLOADS,
	STEPS,
	RECIPE,
	GROUP_COUNT
};

static const char *const group_names[GROUP_COUNT] = {
	[BASE] = "base",	   [ESSENTIAL] = "essential", [PACKAGES] = "packages",
	[GENERATED] = "generated", [PYTHON] = "python",	      [NPM] = "npm",
	[DOWNLOADS] = "downloads", [STEPS] = "steps",	      [RECIPE] = "recipe",
};

struct source {
	const char *name;
	uint64_t size;
	size_t slot; /* among the package layers */
};

struct placement {
	enum group group;
	struct source *source; /* in PACKAGES */
};

struct split {
	struct arena *arena;
	struct map by_origin;
	VEC(struct source *) sources;
};

static void place_packages(struct split *split, const struct image_state *state)
{
	struct map sources = { 0 };

	vec_each (hint, &state->layer_hints) {
		struct placement *placement = arena_new(split->arena, struct placement);

		placement->group = hint->source ? PACKAGES : ESSENTIAL;
		map_put(split->arena, &split->by_origin, hint->origin->text, placement);
		if (!hint->source)
			continue;
		/* A sliver such as python3.11-venv would keep siblings from sharing a layer. */
		const char *key = hint->size < SLIVER_SIZE
					  ? arena_printf(split->arena, "sliver of %s", hint->source)
					  : hint->source;

		if (!(placement->source = map_get(&sources, key))) {
			placement->source = arena_new(split->arena, struct source);
			placement->source->name = hint->source;
			map_put(split->arena, &sources, key, placement->source);
			vec_push(split->arena, &split->sources, placement->source);
		}
		placement->source->size += hint->size;
	}
}

static enum group group_of_kind(const struct origin *origin)
{
	switch (origin->kind) {
	case ORIGIN_PACKAGE: /* a Debian package without a hint is the base image's */
		return origin_is_package(origin, "pypi")  ? PYTHON
		       : origin_is_package(origin, "npm") ? NPM
							  : BASE;
	case ORIGIN_BASE:
		return BASE;
	case ORIGIN_DPKG:
	case ORIGIN_SCRIPTS:
		return GENERATED;
	case ORIGIN_PYTHON:
		return PYTHON;
	case ORIGIN_NODE:
		return NPM;
	case ORIGIN_DOWNLOAD:
	case ORIGIN_GIT:
		return DOWNLOADS;
	case ORIGIN_RUN:
		return STEPS;
	default:
		return RECIPE;
	}
}

static struct placement place(struct split *split, const struct tree_entry *entry)
{
	struct placement *placement = map_get(&split->by_origin, entry->origin->text);

	if (!placement) {
		placement = arena_new(split->arena, struct placement);
		placement->group = group_of_kind(entry->origin);
		map_put(split->arena, &split->by_origin, entry->origin->text, placement);
	}
	/* Other packages decide whether a folder is empty, and must not change this one's layer. */
	if (S_ISDIR(entry->mode) && (placement->group == ESSENTIAL || placement->group == PACKAGES))
		return (struct placement){ GENERATED };
	return *placement;
}

/* Files, links and empty folders. Other folders go wherever something beneath them does. */
static struct entries leaves_of(struct arena *arena, const struct entries *entries)
{
	struct map parents = { 0 };
	struct entries leaves = { 0 };

	vec_each (entry, entries)
		map_put_str(arena, &parents,
			    (struct str){ (*entry)->path,
					  path_name((*entry)->path) - 1 - (*entry)->path },
			    entry);
	vec_each (entry, entries)
		if (!S_ISDIR((*entry)->mode) || !map_get(&parents, (*entry)->path))
			vec_push(arena, &leaves, *entry);
	return leaves;
}

static int largest_first(const void *left, const void *right)
{
	const struct source *a = *(struct source *const *)left, *b = *(struct source *const *)right;

	return COMPARE(b->size, a->size) ?: strcmp(a->name, b->name);
}

/* Large sources get a layer each, as far as @budget goes; the rest are hashed into buckets. */
static void add_package_layers(struct arena *arena, struct split *split, size_t budget,
			       struct layers *layers)
{
	size_t buckets = MIN(BUCKETS, budget), own = 0;

	vec_sort(&split->sources, largest_first);
	while (own < MIN(split->sources.len, budget - buckets) &&
	       split->sources.items[own]->size >= OWN_LAYER_SIZE)
		own++;
	for (size_t i = 0; i < split->sources.len; i++) {
		struct source *source = split->sources.items[i];

		source->slot =
			i < own ? i : own + digest_of(str_from(source->name)).bytes[0] % buckets;
		if (i < own)
			vec_push(arena, layers, { source->name });
	}
	for (size_t i = 0; i < buckets; i++)
		vec_push(arena, layers,
			 { arena_printf(arena, "packages %zu/%zu", i + 1, buckets) });
}

struct layers split_into_layers(const struct image_state *state, const struct entries *entries)
{
	AUTO(arena) scratch = { 0 };
	struct arena *arena = state->arena;
	struct split split = { &scratch };
	struct entries leaves = leaves_of(&scratch, entries);
	size_t budget = state->recipe->max_layers, others = 0, first_layer[GROUP_COUNT];
	bool used[GROUP_COUNT] = { 0 };
	struct layers layers = { 0 }, filled = { 0 };

	place_packages(&split, state);
	vec_each (entry, &leaves)
		used[place(&split, *entry).group] = true;
	for (enum group group = 0; group < GROUP_COUNT; group++)
		others += used[group] && group != PACKAGES;
	for (enum group group = 0; group < GROUP_COUNT; group++) {
		first_layer[group] = layers.len;
		if (used[group] && group == PACKAGES)
			add_package_layers(arena, &split, budget > others ? budget - others : 1,
					   &layers);
		else if (used[group])
			vec_push(arena, &layers, { group_names[group] });
	}

	/* Over budget, the first layers become one: they change least. */
	size_t merged = layers.len > budget ? layers.len - budget : 0;

	if (merged)
		layers.items[merged].name = arena_printf(arena, "%s to %s", layers.items[0].name,
							 layers.items[merged].name);
	vec_each (entry, &leaves) {
		struct placement placement = place(&split, *entry);
		size_t index = first_layer[placement.group] +
			       (placement.source ? placement.source->slot : 0);

		vec_push(arena, &layers.items[MAX(index, merged)].entries, *entry);
	}
	vec_each (layer, &layers)
		if (layer->entries.len)
			vec_push(arena, &filled, *layer);
	if (!filled.len) /* an image needs one */
		vec_push(arena, &filled, { group_names[RECIPE] });
	return filled;
}
