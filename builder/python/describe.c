#include "builder/python/describe.h"

#include "base/map.h"
#include "base/path.h"
#include "base/version_pep440.h"
#include "builder/python/distribution.h"
#include "builder/python/linkage.h"
#include "builder/python/marker.h"
#include "builder/python/metadata.h"
#include "sbom/purl.h"

struct node {
	const struct pin *pin;
	struct component component;
	struct python_requirements dependencies;
	struct marker_scope scope; /* with the extras that anything asks of it */
	bool is_needed;
};

struct graph {
	struct arena *arena;
	struct reporter *reporter;
	VEC(struct node *) nodes;
	struct map by_name;
};

static void add_node(struct graph *graph, const struct python_target *target,
		     const struct wheel *wheel)
{
	struct arena *arena = graph->arena;
	const struct pin *pin = wheel->pin;
	struct node *node = arena_new(arena, struct node);
	struct strings declared = metadata_values(arena, wheel->metadata, "Requires-Dist");

	*node = (struct node){
		pin,
		{ "pypi", pin->name, pin->version,
		  purl_format(arena, &(struct purl){ "pypi", NULL, pin->name, pin->version }),
		  .artifact = pin->file, .origin = arena_printf(arena, "pypi:%s", pin->name) },
		.scope.target = target,
	};
	metadata_describe(arena, wheel->metadata, &node->component);
	vec_each (text, &declared) {
		AUTO(error) malformed = { 0 };
		struct python_requirement dependency;

		if (python_requirement_parse(arena, str_from(*text), &dependency, &malformed))
			vec_push(arena, &node->dependencies, dependency);
		else
			report(graph->reporter, REPORT_DETAIL, "%s: Requires-Dist: %s", pin->name,
			       malformed.message);
	}
	vec_push(arena, &graph->nodes, node);
	map_put(arena, &graph->by_name, pin->name, node);
}

/* True if any of them is new to its package. */
static bool activate_extras(struct graph *graph, const struct python_requirements *requirements,
			    const struct marker_scope *scope)
{
	bool changed = false;

	vec_each (requirement, requirements) {
		struct node *node = map_get(&graph->by_name, requirement->name);

		if (!node || !requirement->extras.len ||
		    !python_marker_holds(requirement->marker, scope))
			continue;
		vec_each (extra, &requirement->extras) {
			if (strings_contain(&node->scope.extras, *extra))
				continue;
			strings_push(graph->arena, &node->scope.extras, *extra);
			changed = true;
		}
	}
	return changed;
}

static bool add_edge(struct graph *graph, struct node *node,
		     const struct python_requirement *dependency, struct error *err)
{
	struct node *other = map_get(&graph->by_name, dependency->name);

	if (other && other != node) {
		strings_push(graph->arena, &node->component.depends_on, other->component.purl);
		other->is_needed = true;
	}
	if (other && pep440_satisfies(other->pin->version, dependency->specifiers))
		return true;
	const char *problem =
		arena_printf(graph->arena, "%s %s needs %s%s, and the lock has %s", node->pin->name,
			     node->pin->version, dependency->name, dependency->specifiers,
			     other ? other->pin->version : "none");

	if (!other && !python_pin_is_wheel(node->pin)) {
		fail(err, FAULT_INPUT, "%s", problem);
		return fail_hint(err,
				 "its sdist says so only once built; add \"%s%s\" to your packages",
				 dependency->name, dependency->specifiers);
	}
	report(graph->reporter, REPORT_WARNING, "%s", problem);
	return true;
}

static bool is_named(const struct python_settings *settings, const char *name)
{
	vec_each (requirement, &settings->requirements)
		if (streq(requirement->name, name))
			return true;
	return false;
}

bool wheels_describe(struct assembly *assembly, const struct python_settings *settings,
		     const struct python_target *target, const struct wheels *wheels,
		     struct error *err)
{
	struct graph graph = { assembly->arena, assembly->workshop->reporter };

	vec_each (wheel, wheels)
		add_node(&graph, target, wheel);
	activate_extras(&graph, &settings->requirements, &(struct marker_scope){ target });
	for (bool changed = true; changed;) {
		changed = false;
		vec_each (node, &graph.nodes)
			changed |= activate_extras(&graph, &(*node)->dependencies, &(*node)->scope);
	}
	vec_each (node, &graph.nodes)
		vec_each (dependency, &(*node)->dependencies)
			if (python_marker_holds(dependency->marker, &(*node)->scope) &&
			    !add_edge(&graph, *node, dependency, err))
				return false;
	/* An imported lock lists everything alike, so what nothing needs was asked for. */
	vec_each (item, &graph.nodes) {
		struct node *node = *item;

		node->component.requested =
			settings->lockfile ? !node->is_needed : is_named(settings, node->pin->name);
		vec_push(assembly->arena, &assembly->inventory.components, node->component);
	}
	return true;
}

static bool may_be_linked(const struct tree_entry *file)
{
	const char *name = path_name(file->path);

	return file->mode & 0111 || ends_with(name, ".so") || strstr(name, ".so.");
}

/* Debian's packages for the libraries that manylinux wheels may take for granted. */
static const char *usual_provider(const char *library)
{
	static const char *const providers[][2] = {
		{ "libGL.so.1", "libgl1" },
		{ "libICE.so.6", "libice6" },
		{ "libSM.so.6", "libsm6" },
		{ "libX11.so.6", "libx11-6" },
		{ "libXext.so.6", "libxext6" },
		{ "libXrender.so.1", "libxrender1" },
		{ "libatomic.so.1", "libatomic1" },
		{ "libexpat.so.1", "libexpat1" },
		{ "libgcc_s.so.1", "libgcc-s1" },
		{ "libglib-2.0.so.0", "libglib2.0-0" },
		{ "libgobject-2.0.so.0", "libglib2.0-0" },
		{ "libgthread-2.0.so.0", "libglib2.0-0" },
		{ "libstdc++.so.6", "libstdc++6" },
		{ "libxcb.so.1", "libxcb1" },
		{ "libz.so.1", "zlib1g" },
	};

	for (size_t i = 0; i < ARRAY_LEN(providers); i++)
		if (streq(providers[i][0], library))
			return providers[i][1];
	return NULL;
}

static const char *providers_text(struct arena *arena, const struct strings *libraries)
{
	struct strings packages = { 0 };

	vec_each (library, libraries)
		if (usual_provider(*library))
			strings_pushf(arena, &packages, "\"%s\"", usual_provider(*library));
		else
			strings_pushf(arena, &packages, "what provides %s", *library);
	strings_sort_unique(&packages);
	return strings_join(arena, &packages, ", ");
}

static bool check_wheel(struct arena *arena, const struct workshop *workshop,
			const struct map *present, const struct wheel *wheel, struct error *err)
{
	struct strings missing = { 0 };
	const char *example = NULL;

	vec_each (file, &wheel->files) {
		struct linkage linkage = { 0 };

		if (may_be_linked(*file) &&
		    !linkage_read(arena, workshop->store, *file, &linkage, err))
			return false;
		vec_each (library, &linkage.libraries) {
			if (map_get(present, path_name(*library)))
				continue;
			strings_push(arena, &missing, *library);
			example = example ?: (*file)->path;
		}
	}
	strings_sort_unique(&missing);
	if (missing.len)
		report(workshop->reporter, REPORT_WARNING,
		       "%s needs %s, which the image lacks, as in %s; add %s to [apt]",
		       wheel->pin->name, strings_join(arena, &missing, ", "), example,
		       providers_text(arena, &missing));
	return true;
}

/* Wheels load their libraries in many ways, so one of the right name counts wherever it lies. */
bool wheels_check_libraries(const struct assembly *assembly, const struct wheels *wheels,
			    struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, assembly->tree);
	struct map present = { 0 };

	vec_each (entry, &entries)
		if (strstr(path_name((*entry)->path), ".so"))
			map_add(&scratch, &present, path_name((*entry)->path));
	vec_each (wheel, wheels)
		if (!check_wheel(&scratch, assembly->workshop, &present, wheel, err))
			return false;
	return true;
}
