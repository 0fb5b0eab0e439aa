#include "sbom/packages/search/find.h"

#include "sbom/packages/search/unsupported.h"
#include "sbom/packages/table.h"

static bool run_finders(struct package_search *search, bool of_distributions, struct error *err)
{
	for (const struct package_type *const *type = package_types; *type; type++)
		if ((*type)->find && package_type_is_distributions(*type) == of_distributions &&
		    !(*type)->find(search, err))
			return false;
	return true;
}

bool packages_find(struct arena *arena, const struct store *store, const struct tree *tree,
		   enum search_scope scope, struct inventory *out, struct error *err)
{
	AUTO(package_search) search = { .arena = arena,
					.store = store,
					.tree = tree,
					.found = out,
					.ignore_cache = scope == SEARCH_EVERYTHING_AFRESH,
					.wants_owners = scope != SEARCH_DISTRIBUTION };

	search.entries = search.all = tree_list(&search.scratch, tree);
	search.is_owned = arena_array(&search.scratch, bool, search.all.len);
	if (!distribution_of_tree(arena, tree, store, &out->os, err) ||
	    !run_finders(&search, true, err))
		return false;
	if (search.wants_owners) {
		search_pass_over_owned(&search);
		if (!run_finders(&search, false, err))
			return false;
		search_note_unsupported(&search);
	}
	vec_each (component, &out->components)
		component->purl = component->purl ?: plain_purl(arena, component);
	return true;
}
