#include "builder/installed.h"

#include "sbom/metadata/deb_package.h"
#include "sbom/packages/table.h"

#include <sys/stat.h>

/* The origins that still have a file, apart from the settings that `dpkg --remove` leaves. */
static struct map origins_with_files(struct arena *arena, const struct tree *tree)
{
	struct entries entries = tree_list(arena, tree);
	struct map origins = { 0 };

	vec_each (entry, &entries)
		if (S_ISREG((*entry)->mode) && !starts_with((*entry)->path, "/etc/"))
			map_add(arena, &origins, (*entry)->origin->text);
	return origins;
}

static void carry_over(const struct component *known, struct component *found)
{
	found->requested = known->requested;
	if (!streq(found->version, known->version))
		return;
	found->artifact = known->artifact;
	found->license = found->license ?: known->license;
}

bool installed_update(struct image_state *state, struct error *err)
{
	struct inventory *inventory = &state->inventory;
	struct package_search search = { .arena = state->arena,
					 .store = state->ctx->store,
					 .tree = state->tree,
					 .os = inventory->os };
	struct map by_origin = { 0 }, with_files = { 0 };
	AUTO(arena) scratch = { 0 };
	size_t kept = 0;

	if (!packages_find(&search, package_type_named(DEB_ECOSYSTEM), err))
		return false;
	vec_each (found, &search.found)
		map_put(&scratch, &by_origin, found->origin->text, found);
	vec_each (known, &inventory->components) {
		bool is_searched = streq(known->ecosystem, DEB_ECOSYSTEM);
		struct component *found =
			is_searched ? map_get(&by_origin, known->origin->text) : NULL;

		if (found) {
			carry_over(known, found);
			continue;
		}
		if (is_searched && !with_files.used)
			with_files = origins_with_files(&scratch, state->tree);
		if (!is_searched || map_get(&with_files, known->origin->text))
			inventory->components.items[kept++] = *known;
	}
	inventory->components.len = kept;
	inventory->os = search.os;
	vec_each (found, &search.found)
		vec_push(state->arena, &inventory->components, *found);
	return true;
}
