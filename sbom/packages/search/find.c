#include "sbom/packages/search/find.h"

#include "sbom/packages/search/unsupported.h"
#include "sbom/packages/table.h"

bool packages_find(struct arena *arena, const struct store *store, const struct tree *tree,
		   enum search_scope scope, struct inventory *out, struct error *err)
{
	AUTO(package_search) search = { .arena = arena,
					.store = store,
					.tree = tree,
					.found = out,
					.ignore_cache = scope == SEARCH_EVERYTHING_AFRESH,
					.wants_owners = scope != SEARCH_DISTRIBUTION };

	if (!distribution_of_tree(arena, tree, store, &out->os, err))
		return false;
	search.entries = tree_list(&search.scratch, tree);
	for (const struct package_type *const *type = package_types; *type; type++) {
		bool is_wanted = search.wants_owners || package_type_is_distributions(*type);

		if (is_wanted && (*type)->find && !(*type)->find(&search, err))
			return false;
	}
	if (search.wants_owners)
		search_note_unsupported(&search);
	vec_each (component, &out->components)
		component->purl = component->purl ?: plain_purl(arena, component);
	return true;
}
