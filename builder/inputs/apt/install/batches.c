#include "builder/inputs/apt/install/batches.h"

#define LARGE_PACKAGE (4 * MIB)

struct planner {
	struct arena *arena;
	const struct catalog *pinned;
	struct catalog done;
	struct batches batches;
};

static bool is_placed(const struct planner *planner, const struct deb_package *package)
{
	struct deb_packages versions = catalog_named(&planner->done, package->name);

	return versions.len && versions.items[versions.len - 1] == package;
}

/* Adds to @set the packages that @needs still lacks. */
static void add_missing(const struct planner *planner, const struct relations *needs,
			struct catalog *set)
{
	vec_each (need, needs) {
		if (catalog_first_satisfying(planner->arena, &planner->done, need) ||
		    catalog_first_satisfying(planner->arena, set, need))
			continue;
		const struct deb_package *package =
			catalog_first_satisfying(planner->arena, planner->pinned, need);

		if (package)
			catalog_add(planner->arena, set, package);
	}
}

static struct deb_packages close_over_needs(const struct planner *planner, struct catalog *set)
{
	for (size_t i = 0; i < set->all.len; i++) {
		struct relations needs = deb_package_needs(planner->arena, set->all.items[i]);

		add_missing(planner, &needs, set);
	}
	deb_packages_sort(&set->all);
	return set->all;
}

struct deb_packages batches_essential(struct arena *arena, const struct catalog *pinned)
{
	struct catalog set = { 0 };

	vec_each (package, &pinned->all)
		if ((*package)->essential)
			catalog_add(arena, &set, *package);
	return close_over_needs(&(struct planner){ arena, pinned }, &set);
}

static void add_batch(struct planner *planner, const struct deb_packages *packages,
		      bool is_bootstrap)
{
	struct batch batch = { .is_bootstrap = is_bootstrap };

	vec_each (package, packages) {
		if (is_placed(planner, *package))
			continue;
		vec_push(planner->arena, &batch.packages, *package);
		catalog_add(planner->arena, &planner->done, *package);
	}
	deb_packages_sort(&batch.packages);
	if (batch.packages.len)
		vec_push(planner->arena, &planner->batches, batch);
}

static void place(struct planner *planner, const struct deb_packages *packages);

static void place_pre_depends(struct planner *planner, const struct deb_packages *packages)
{
	struct catalog set = { 0 };
	size_t unplaced = 0;

	vec_each (package, packages) {
		struct relations pre_depends = { 0 };

		if (is_placed(planner, *package))
			continue;
		unplaced++;
		relations_parse(planner->arena, (*package)->pre_depends, &pre_depends);
		add_missing(planner, &pre_depends, &set);
	}
	struct deb_packages first = close_over_needs(planner, &set);

	/* If they need all of themselves first, that is a cycle, and dpkg will say so. */
	if (first.len && first.len < unplaced)
		place(planner, &first);
}

static void place(struct planner *planner, const struct deb_packages *packages)
{
	place_pre_depends(planner, packages);
	add_batch(planner, packages, false);
}

static bool is_content_with(const struct planner *planner, const struct deb_package *package,
			    const struct catalog *set)
{
	AUTO(arena) scratch = { 0 };
	struct relations needs = deb_package_needs(&scratch, package);

	vec_each (need, &needs)
		if (!catalog_first_satisfying(&scratch, &planner->done, need) &&
		    !catalog_first_satisfying(&scratch, set, need))
			return false;
	return true;
}

/* The packages left that are small and need no large one. */
static struct deb_packages light_packages(const struct planner *planner)
{
	struct catalog light = { 0 }, before;

	vec_each (package, &planner->pinned->all)
		if (!is_placed(planner, *package) && (*package)->file.size < LARGE_PACKAGE)
			catalog_add(planner->arena, &light, *package);
	do {
		before = light;
		light = (struct catalog){ 0 };
		vec_each (package, &before.all)
			if (is_content_with(planner, *package, &before))
				catalog_add(planner->arena, &light, *package);
	} while (light.all.len < before.all.len);
	return light.all;
}

/*
 * The scripts of light packages can run while large ones still decompress. But on a base image,
 * one may break the old version of a large one, so there all go together.
 */
static void place_the_rest(struct planner *planner, bool on_base)
{
	place_pre_depends(planner, &planner->pinned->all);
	size_t first = planner->batches.len;

	if (!on_base) {
		struct deb_packages light = light_packages(planner);

		add_batch(planner, &light, false);
	}
	add_batch(planner, &planner->pinned->all, false);
	for (size_t i = first; i < planner->batches.len; i++)
		planner->batches.items[i].may_defer = true;
}

struct batches batches_plan(struct arena *arena, const struct catalog *installed,
			    const struct catalog *pinned, bool has_answers)
{
	struct planner planner = { arena, pinned };
	struct relations debconf = { 0 };
	struct catalog set = { 0 };

	vec_each (package, &installed->all)
		catalog_add(arena, &planner.done, *package);
	if (!catalog_named(installed, "dpkg").len) {
		struct deb_packages essential = batches_essential(arena, pinned);

		add_batch(&planner, &essential, true);
	}
	relations_parse(arena, has_answers ? "debconf" : NULL, &debconf);
	add_missing(&planner, &debconf, &set);
	struct deb_packages early = close_over_needs(&planner, &set);

	/* The Essential set is on disk before its scripts run, so its own debconf can serve it. */
	place(&planner, &early);
	size_t first_answered = early.len ? planner.batches.len : 0;

	place_the_rest(&planner, installed->all.len);
	if (has_answers && first_answered == planner.batches.len)
		vec_push(arena, &planner.batches, { 0 });
	if (has_answers)
		planner.batches.items[first_answered].takes_answers = true;
	return planner.batches;
}

struct deb_packages batches_closure(struct arena *arena, const struct deb_packages *among,
				    const struct deb_packages *packages)
{
	struct catalog whole = { 0 }, set = { 0 };

	vec_each (package, among)
		catalog_add(arena, &whole, *package);
	vec_each (package, packages)
		catalog_add(arena, &set, *package);
	return close_over_needs(&(struct planner){ arena, &whole }, &set);
}

bool batch_has(const struct batch *batch, const struct deb_package *package)
{
	vec_each (member, &batch->packages)
		if (*member == package)
			return true;
	return false;
}
