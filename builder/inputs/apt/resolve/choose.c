#include "builder/inputs/apt/resolve/choose.h"

#include "sbom/versions/deb.h"

struct walk {
	struct arena *arena;
	const struct catalog *offered;
	const struct map *recommends;
	struct catalog chosen;
	struct relations open; /* dependencies of what is chosen, in the order met */
};

/* What is installed or pinned stays if it can. */
static int standing(const struct deb_package *package)
{
	return package->is_installed ? 3 : package->is_pinned ? 2 : !package->is_last_resort;
}

static bool is_better(const struct deb_package *a, const struct deb_package *b)
{
	int order = COMPARE(standing(a), standing(b));

	if (streq(a->name, b->name))
		return (order ?: deb_version_compare(a->version, b->version)) > 0;
	order = order ?: COMPARE(a->essential, b->essential);
	order = order ?: COMPARE(a->priority, b->priority);
	return (order ?: strcmp(b->name, a->name)) > 0;
}

const struct deb_package *choose_version(const struct catalog *offered, const char *name)
{
	struct deb_packages versions = catalog_named(offered, name);
	const struct deb_package *best = NULL;

	vec_each (package, &versions)
		if (!best || is_better(*package, best))
			best = *package;
	return best;
}

/* The real package comes before any that provides its name, unless such a one is pinned. */
static const struct deb_package *best_for(struct walk *walk, const struct relation *relation,
					  bool *has_rivals)
{
	struct deb_packages candidates = catalog_satisfying(walk->arena, walk->offered, relation);
	const struct deb_package *best = NULL;

	vec_each (item, &candidates) {
		const struct deb_package *package = *item;
		bool yields = best && streq(best->name, relation->name) &&
			      !streq(package->name, relation->name) &&
			      (best->is_pinned || !package->is_pinned);

		*has_rivals |= best && !streq(best->name, package->name);
		if (!best || (!yields && is_better(package, best)))
			best = package;
	}
	return best;
}

static const struct deb_package *pick(struct walk *walk, const struct alternatives *alternatives,
				      bool *has_rivals)
{
	const struct deb_package *first = NULL;

	*has_rivals = alternatives->len > 1;
	vec_each (relation, alternatives) {
		const struct deb_package *best = best_for(walk, relation, has_rivals);

		/* /usr is merged already, and usrmerge would bring all of Perl to see that. */
		if (best && (best->is_pinned || streq(best->name, "usr-is-merged")))
			return best;
		first = first ?: best;
	}
	return first;
}

static void take(struct walk *walk, const struct deb_package *package)
{
	struct relations needs = deb_package_needs(walk->arena, package);

	relations_parse(walk->arena, map_get(walk->recommends, package->name), &needs);
	catalog_add(walk->arena, &walk->chosen, package);
	vec_each (need, &needs)
		vec_push(walk->arena, &walk->open, *need);
}

/* Settles @need, unless that takes a choice and @may_choose is false. */
static bool settle(struct walk *walk, struct alternatives need, bool may_choose)
{
	bool has_rivals;

	if (catalog_first_satisfying(walk->arena, &walk->chosen, &need))
		return true;
	const struct deb_package *package = pick(walk, &need, &has_rivals);

	if (package && has_rivals && !may_choose)
		return false;
	if (package)
		take(walk, package);
	return true;
}

struct deb_packages choose_packages(struct arena *arena, const struct catalog *offered,
				    const struct relations *wanted, const struct map *recommends)
{
	struct walk walk = { .arena = arena, .offered = offered, .recommends = recommends };
	struct relations deferred = { 0 };

	vec_each (package, &offered->all)
		if ((*package)->is_installed)
			catalog_add(arena, &walk.chosen, *package);
	vec_each (requirement, wanted) {
		const struct deb_package *package =
			best_for(&walk, requirement->items, &(bool){ false });

		if (package)
			take(&walk, package);
	}
	/* Choices wait until all that is forced has been taken, which often makes them for us. */
	for (size_t next = 0, next_choice = 0;
	     next < walk.open.len || next_choice < deferred.len;) {
		if (next == walk.open.len)
			settle(&walk, deferred.items[next_choice++], true);
		else if (!settle(&walk, walk.open.items[next++], false))
			vec_push(arena, &deferred, walk.open.items[next - 1]);
	}
	return walk.chosen.all;
}
