#include "builder/layers/split.h"

#include "base/text/path.h"

#include <sys/param.h>

#define OWN_LAYER_SIZE (3 * MIB) /* of a source's pinned files */
#define SLIVER_SIZE (64 * KIB)
#define BUCKETS 4
#define BUCKETED_SIZE MIB /* from which wheels, or npm packages, get several layers */

/* In the order of the layers: what changes least comes first. */
enum group {
	BASE,
	ESSENTIAL,
	PACKAGES,
	GENERATED,
	CONDA,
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
	[CONDA] = "conda",
};

struct source {
	const char *name;
	uint64_t size;
	enum group group;
	bool has_own_layer;
	size_t layer;
};

struct placement {
	enum group group;
	struct source *source; /* in a group that is split further */
};

struct split {
	struct arena *arena;
	struct map by_origin, by_claim;
	struct map by_source;
	VEC(struct source *) sources;
	size_t buckets[GROUP_COUNT]; /* zero for a group that is not used */
	size_t first_bucket[GROUP_COUNT];
};

static enum group group_of_kind(const struct origin *origin)
{
	switch (origin->kind) {
	case ORIGIN_PACKAGE: /* a Debian package without a hint is the base image's */
		if (origin_is_package(origin, "conda"))
			return CONDA;
		return origin_is_package(origin, "pypi")  ? PYTHON
		       : origin_is_package(origin, "npm") ? NPM
							  : BASE;
	case ORIGIN_BASE:
		return BASE;
	case ORIGIN_DPKG:
	case ORIGIN_SCRIPTS:
		return GENERATED;
	case ORIGIN_CONDA:
		return CONDA;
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

static struct source *source_of(struct split *split, const struct layer_hint *hint,
				enum group group)
{
	/* A sliver such as python3.11-venv would keep siblings from sharing a layer. */
	const char *key = arena_printf(split->arena, "%d %s%s", group, hint->source,
				       hint->size < SLIVER_SIZE ? " sliver" : "");
	struct source *source = map_get(&split->by_source, key);

	if (source)
		return source;
	source = arena_new(split->arena, struct source);
	*source = (struct source){ .name = hint->source, .group = group };
	map_put(split->arena, &split->by_source, key, source);
	vec_push(split->arena, &split->sources, source);
	return source;
}

/* Of two hints for one origin, the later holds. */
static void place_packages(struct split *split, const struct image_state *state,
			   const struct map *present)
{
	for (size_t i = state->layer_hints.len; i-- > 0;) {
		const struct layer_hint *hint = &state->layer_hints.items[i];
		enum group group = group_of_kind(hint->origin);

		if (map_get(&split->by_origin, hint->origin->text) ||
		    (present && !map_get(present, hint->origin->text)))
			continue;
		if (group != BASE && !state->format->splits_every_package_type)
			continue;
		struct placement *placement = arena_new(split->arena, struct placement);

		placement->group = group != BASE ? group : hint->source ? PACKAGES : ESSENTIAL;
		map_put(split->arena, &split->by_origin, hint->origin->text, placement);
		if (!hint->source)
			continue;
		placement->source = source_of(split, hint, placement->group);
		placement->source->size += hint->size;
	}
}

static struct placement place_claimed(struct split *split, const struct layer_hint *hint)
{
	struct placement *placement = map_get(&split->by_claim, hint->origin->text);
	enum group group = group_of_kind(hint->origin);

	if (placement)
		return *placement;
	placement = arena_new(split->arena, struct placement);
	placement->group = group == BASE ? PACKAGES : group;
	placement->source = source_of(split, hint, placement->group);
	placement->source->size += hint->size;
	map_put(split->arena, &split->by_claim, hint->origin->text, placement);
	return *placement;
}

struct leaf {
	const struct tree_entry *entry;
	const struct layer_hint *claim;
	struct placement placement;
};

struct leaves {
	VEC_OF(struct leaf);
};

static struct placement place(struct split *split, const struct leaf *leaf)
{
	const struct tree_entry *entry = leaf->entry;

	if (leaf->claim)
		return place_claimed(split, leaf->claim);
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
static struct leaves leaves_of(struct arena *arena, const struct entries *entries,
			       struct claims claims)
{
	struct leaves leaves = { .items = arena_array(arena, struct leaf, entries->len) };
	struct map parents = { 0 };
	struct str last = { .ptr = "", .len = 0 };

	vec_each (entry, entries) {
		const char *path = (*entry)->path;
		const struct str parent = { .ptr = path, .len = path_name(path) - 1 - path };

		if (!str_eq(parent, last))
			map_put_str(arena, &parents, parent, entry);
		last = parent;
	}
	for (size_t i = 0; i < entries->len; i++)
		if (!S_ISDIR(entries->items[i]->mode) ||
		    !map_get(&parents, entries->items[i]->path))
			leaves.items[leaves.len++] = (struct leaf){ .entry = entries->items[i],
								    .claim = claims.items[i] };
	return leaves;
}

static bool go_together(const struct leaf *a, const struct leaf *b)
{
	return a->claim == b->claim && a->entry->origin == b->entry->origin &&
	       S_ISDIR(a->entry->mode) == S_ISDIR(b->entry->mode);
}

static int largest_first(const void *left, const void *right)
{
	const struct source *a = *(struct source *const *)left, *b = *(struct source *const *)right;

	return COMPARE(b->size, a->size) ?: strcmp(a->name, b->name) ?: COMPARE(a->group, b->group);
}

/* Each group has one layer. What is left of @budget goes to buckets, and then to the largest
 * sources. */
static void share_budget(struct split *split, size_t budget)
{
	uint64_t sizes[GROUP_COUNT] = { 0 };
	size_t spare = budget;

	vec_each (source, &split->sources)
		sizes[(*source)->group] += (*source)->size;
	for (enum group group = 0; group < GROUP_COUNT; group++)
		spare -= MIN(spare, split->buckets[group]);
	for (enum group group = 0; group < GROUP_COUNT; group++) {
		bool is_split = group == PACKAGES || sizes[group] >= BUCKETED_SIZE;
		size_t more = split->buckets[group] && is_split ? MIN(BUCKETS - 1, spare) : 0;

		split->buckets[group] += more;
		spare -= more;
	}
	vec_sort(&split->sources, largest_first);
	vec_each (source, &split->sources) {
		(*source)->has_own_layer = spare && split->buckets[(*source)->group] &&
					   (*source)->size >= OWN_LAYER_SIZE;
		spare -= (*source)->has_own_layer;
	}
}

static void add_group_layers(struct arena *arena, struct split *split, enum group group,
			     struct layers *layers)
{
	size_t buckets = split->buckets[group];

	vec_each (source, &split->sources) {
		if ((*source)->group != group || !(*source)->has_own_layer)
			continue;
		(*source)->layer = layers->len;
		vec_push(arena, layers, { .name = (*source)->name });
	}
	split->first_bucket[group] = layers->len;
	vec_each (source, &split->sources)
		if ((*source)->group == group && !(*source)->has_own_layer)
			(*source)->layer = layers->len +
					   digest_of(str_from((*source)->name)).bytes[0] % buckets;
	for (size_t i = 0; i < buckets; i++)
		vec_push(arena, layers,
			 { .name = buckets == 1 && group != PACKAGES
					   ? group_names[group]
					   : arena_printf(arena, "%s %zu/%zu", group_names[group],
							  i + 1, buckets) });
}

struct layers split_into_layers(struct arena *arena, const struct image_state *state,
				const struct entries *entries, struct claims claims, size_t budget)
{
	AUTO(arena) scratch = { 0 };
	struct split split = { .arena = &scratch };
	struct leaves leaves = leaves_of(&scratch, entries, claims);
	struct layers layers = { 0 }, filled = { 0 };
	struct map present = { 0 };

	/* The packages that stay in a base's layers must not take the budget of those above. */
	vec_each (leaf, &leaves)
		if (leaf == leaves.items || leaf->entry->origin != leaf[-1].entry->origin)
			map_add(&scratch, &present, leaf->entry->origin->text);
	place_packages(&split, state, state->format->keeps_base_layers ? &present : NULL);
	vec_each (leaf, &leaves) {
		leaf->placement = leaf > leaves.items && go_together(leaf, leaf - 1)
					  ? leaf[-1].placement
					  : place(&split, leaf);
		split.buckets[leaf->placement.group] = 1;
	}
	share_budget(&split, budget);
	for (enum group group = 0; group < GROUP_COUNT; group++)
		if (split.buckets[group])
			add_group_layers(arena, &split, group, &layers);
	/* Over budget, the first layers become one: they change least. */
	size_t merged = layers.len > budget ? layers.len - budget : 0;

	if (merged)
		layers.items[merged].name = arena_printf(arena, "%s to %s", layers.items[0].name,
							 layers.items[merged].name);
	vec_each (leaf, &leaves) {
		const struct placement placement = leaf->placement;
		size_t index = placement.source ? placement.source->layer
						: split.first_bucket[placement.group];

		vec_push(arena, &layers.items[MAX(index, merged)].entries, leaf->entry);
	}
	vec_each (layer, &layers)
		if (layer->entries.len)
			vec_push(arena, &filled, *layer);
	return filled;
}
