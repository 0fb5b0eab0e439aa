#include "builder/inputs/python/install/installed.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "builder/inputs/python/install/record.h"
#include "sbom/metadata/python.h"

#include <sys/stat.h>

bool installed_projects_read(struct arena *arena, const struct store *store,
			     const struct tree *tree, const struct python_target *target,
			     const char *prefix, struct installed_projects *out, struct error *err)
{
	const struct venv venv = venv_locate(arena, tree, target, prefix);
	AUTO(arena) scratch = { 0 };

	*out = (struct installed_projects){ 0 };
	if (!venv.existed)
		return true;
	const char *site_packages = tree_follow(tree, venv.site_packages)->path;
	struct entries entries = tree_list(&scratch, tree);

	vec_each (entry, &entries) {
		struct installed_project project = { .folder = (*entry)->path };

		if (!ends_with(project.folder, ".dist-info") ||
		    !streq(path_parent(&scratch, project.folder), site_packages))
			continue;
		if (!tree_read_file(arena, tree, store,
				    path_join(&scratch, project.folder, "METADATA"),
				    &project.metadata, err))
			return false;
		project.name = python_name(
			arena, str_from(metadata_value(arena, project.metadata, "Name")));
		project.version = metadata_value(arena, project.metadata, "Version");
		if (*project.name && project.version)
			vec_push(arena, out, project);
	}
	return true;
}

const struct installed_project *installed_projects_find(const struct installed_projects *projects,
							const char *name)
{
	vec_each (project, projects)
		if (streq(project->name, name))
			return project;
	return NULL;
}

/* "…/a.py" of "…/__pycache__/a.cpython-311.pyc", or else @path itself. */
static const char *module_of(struct arena *arena, const char *path)
{
	const char *cache = strstr(path, "/__pycache__/"), *name = path_name(path);

	return cache ? arena_printf(arena, "%.*s/%.*s.py", (int)(cache - path), path,
				    (int)strcspn(name, "."), name)
		     : path;
}

/* Its folders go too once they are empty, since Python would import one as a namespace. */
static void remove_files(struct tree *tree, const char *site_packages, const struct map *listed)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, tree);
	struct map emptied = { 0 }, occupied = { 0 };

	for (size_t i = entries.len; i-- > 0;) {
		const char *path = entries.items[i]->path;
		bool goes;

		if (S_ISDIR(entries.items[i]->mode))
			goes = map_get(&emptied, path) && !map_get(&occupied, path) &&
			       !streq(path, site_packages) && path_is_within(path, site_packages);
		else
			goes = map_get(listed, path) || map_get(listed, module_of(&scratch, path));
		map_add(&scratch, goes ? &emptied : &occupied, path_parent(&scratch, path));
		if (goes)
			tree_remove(tree, path);
	}
}

static bool uninstall(struct image_state *state, const struct installed_project *project,
		      struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *site_packages = path_parent(&scratch, project->folder);
	struct map listed = { 0 };
	struct str record;
	size_t kept = 0;

	if (!tree_read_file(&scratch, state->tree, state->ctx->store,
			    path_join(&scratch, project->folder, "RECORD"), &record, err))
		return false;
	if (!record.len) {
		fail(err, FAULT_INPUT, "the base's %s %s has no RECORD, so it cannot be replaced",
		     project->name, project->version);
		return fail_hint(err, "ask for that version, or give [python] another prefix");
	}
	struct strings paths = record_paths(&scratch, site_packages, record);

	vec_each (path, &paths)
		if (path_is_within(*path, path_tidy(&scratch, path_join(&scratch, site_packages,
									"../../.."))))
			map_add(&scratch, &listed, *path);
	remove_files(state->tree, site_packages, &listed);
	tree_remove(state->tree, project->folder);
	vec_each (component, &state->inventory.components)
		if (!streq(component->ecosystem, "pypi") ||
		    !streq(component->version, project->version) ||
		    !streq(python_name(&scratch, str_from(component->name)), project->name))
			state->inventory.components.items[kept++] = *component;
	state->inventory.components.len = kept;
	return true;
}

bool installed_projects_replace(struct image_state *state, struct installed_projects *projects,
				const struct wheels *wheels, struct error *err)
{
	size_t kept = 0;

	vec_each (project, projects) {
		bool is_replaced = false;

		vec_each (wheel, wheels)
			is_replaced |= streq(wheel->pin->name, project->name);
		if (!is_replaced)
			projects->items[kept++] = *project;
		else if (!uninstall(state, project, err))
			return false;
	}
	projects->len = kept;
	return true;
}
