#include "builder/inputs/python/install/describe.h"

#include "base/memory/map.h"
#include "builder/inputs/python/distribution.h"
#include "builder/inputs/python/marker.h"
#include "sbom/metadata/python.h"
#include "sbom/purl.h"
#include "sbom/versions/pep440.h"

struct node {
	const struct pin *pin; /* without a path, for a project of the base's */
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

static void add_node(struct graph *graph, const struct python_target *target, const struct pin *pin,
		     const struct origin *origin, struct str metadata)
{
	struct arena *arena = graph->arena;
	struct node *node = arena_new(arena, struct node);
	struct strings declared = metadata_values(arena, metadata, "Requires-Dist");

	*node = (struct node){
		pin,
		{ "pypi", pin->name, pin->version,
		  purl_format(arena, &(struct purl){ "pypi", NULL, pin->name, pin->version }),
		  .origin = origin },
		.scope.target = target,
	};
	if (pin->mirror && pin_is_fetched(pin))
		node->component.artifact = pin->file;
	metadata_describe(arena, metadata, &node->component);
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
	if (other ? pep440_satisfies(other->pin->version, dependency->specifiers)
		  : !node->pin->path)
		return true;
	const char *problem =
		arena_printf(graph->arena, "%s %s needs %s%s, and the lock has %s", node->pin->name,
			     node->pin->version, dependency->name, dependency->specifiers,
			     other ? other->pin->version : "none");

	if (!other && !python_pin_is_wheel(node->pin)) {
		fail(err, FAULT_INPUT, "%s", problem);
		if (!pin_is_fetched(node->pin))
			return fail_hint(err, "the project has changed since it was locked: run "
					      "`imgbuild lock RECIPE --update`");
		return fail_hint(err,
				 "its sdist says so only once built; add \"%s%s\" to your packages",
				 dependency->name, dependency->specifiers);
	}
	report(graph->reporter, REPORT_WARNING, "%s", problem);
	return true;
}

bool wheels_describe(struct image_state *state, const struct python_asked *asked,
		     const struct wheels *wheels, const struct installed_projects *installed,
		     struct error *err)
{
	const struct python_target *target = asked->target;
	struct graph graph = { state->arena, state->ctx->reporter };

	vec_each (wheel, wheels)
		add_node(&graph, target, wheel->pin, wheel_origin(wheel), wheel->metadata);
	vec_each (project, installed) {
		struct pin *unpinned = arena_new(state->arena, struct pin);

		*unpinned = (struct pin){ .name = project->name, .version = project->version };
		add_node(&graph, target, unpinned, NULL, project->metadata);
	}
	activate_extras(&graph, &asked->named, &(struct marker_scope){ target });
	activate_extras(&graph, &asked->imported, &(struct marker_scope){ target });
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
			(asked->has_lockfile && !node->is_needed) ||
			python_requirements_find(&asked->named, node->pin->name);
		if (node->pin->path)
			vec_push(state->arena, &state->inventory.components, node->component);
	}
	return true;
}
