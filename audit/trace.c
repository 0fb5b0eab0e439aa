#include "audit/trace.h"

#include "base/text/path.h"
#include "base/text/suggest.h"
#include "sbom/packages/table.h"

struct tracer {
	struct arena *arena;
	const struct snapshot *snapshot;
	const struct sources *sources;
	struct pins debs;
	struct components *dependents; /* one list for each component, in their order */
};

static size_t place_of(const struct tracer *tracer, const struct component *component)
{
	return component - tracer->snapshot->inventory.components.items;
}

static struct tracer tracer_open(struct arena *arena, const struct snapshot *snapshot,
				 const struct sources *sources)
{
	const struct inventory *inventory = &snapshot->inventory;
	struct tracer tracer = { .arena = arena,
				 .snapshot = snapshot,
				 .sources = sources,
				 .debs = lock_select(arena, &sources->lock, "deb", NULL),
				 .dependents = arena_array(arena, struct components,
							   inventory->components.len) };

	vec_each (component, &inventory->components)
		vec_each (purl, &component->depends_on)
			vec_push(arena,
				 &tracer.dependents[place_of(&tracer,
							     inventory_find(inventory, *purl))],
				 component);
	return tracer;
}

static enum anchor anchor_of(const struct tracer *tracer, const struct component *component)
{
	bool is_deb = streq(component->ecosystem, "deb");
	const struct pin *pin = is_deb ? pins_find(&tracer->debs, component->name) : NULL;

	if (component->requested || sources_name_package(tracer->sources, component))
		return ANCHOR_REQUESTED;
	if (origin_kind(component->origin) == ORIGIN_RUN)
		return ANCHOR_UNKNOWN;
	if (pin && pin_get(pin, "essential"))
		return ANCHOR_ESSENTIAL;
	return is_deb && !pin && sources_have_base_image(tracer->sources) ? ANCHOR_BASE
									  : ANCHOR_UNKNOWN;
}

/* Breadth first, up through the dependents, so the chain is a shortest one. */
static bool find_chain(const struct tracer *tracer, const struct component *start,
		       enum anchor anchor, struct components *out)
{
	size_t count = tracer->snapshot->inventory.components.len;
	const struct component **reached_from =
		arena_array(tracer->arena, const struct component *, count);
	struct components queue = { 0 }, backwards = { 0 };

	vec_push(tracer->arena, &queue, start);
	for (size_t next = 0; next < queue.len && !backwards.len; next++) {
		const struct component *current = queue.items[next];

		vec_each (dependent, &tracer->dependents[place_of(tracer, current)]) {
			if (*dependent == start || reached_from[place_of(tracer, *dependent)])
				continue;
			reached_from[place_of(tracer, *dependent)] = current;
			vec_push(tracer->arena, &queue, *dependent);
		}
		if (anchor_of(tracer, current) == anchor)
			for (; current; current = reached_from[place_of(tracer, current)])
				vec_push(tracer->arena, &backwards, current);
	}
	for (size_t i = backwards.len; i > 0; i--)
		vec_push(tracer->arena, out, backwards.items[i - 1]);
	return out->len;
}

static void follow_package(const struct tracer *tracer, const struct component *component,
			   struct trace *trace)
{
	trace->dependents = tracer->dependents[place_of(tracer, component)];
	trace->anchor = anchor_of(tracer, component);
	if (trace->anchor == ANCHOR_UNKNOWN &&
	    find_chain(tracer, component, ANCHOR_REQUESTED, &trace->chain))
		trace->anchor = ANCHOR_REQUESTED;
	else if (trace->anchor == ANCHOR_UNKNOWN &&
		 find_chain(tracer, component, ANCHOR_ESSENTIAL, &trace->chain))
		trace->anchor = ANCHOR_ESSENTIAL;
	else
		vec_push(tracer->arena, &trace->chain, component);
	const struct component *last = trace->chain.items[trace->chain.len - 1];

	trace->citation =
		trace->anchor == ANCHOR_REQUESTED
			? cite_component(tracer->arena, tracer->sources, last)
			: cite_origin(tracer->arena, tracer->sources,
				      trace->anchor == ANCHOR_BASE ? origin_of(ORIGIN_BASE, "")
								   : last->origin);
}

static bool answers(const struct component *component, const char *query)
{
	AUTO(arena) scratch = { 0 };
	struct str name = str_from(query);

	if (streq(component->purl, query) ||
	    (starts_with(component->purl, query) && strchr("@?", component->purl[name.len])))
		return true;
	str_eat_prefix(&name, arena_printf(&scratch, "%s:", component->ecosystem));
	if (component->version)
		str_eat_suffix(&name, arena_printf(&scratch, "@%s", component->version));
	return streq(package_key(&scratch, component->ecosystem, str_dup(&scratch, name)),
		     package_key(&scratch, component->ecosystem, component->name));
}

static bool refuse_package(struct arena *arena, const struct snapshot *snapshot, const char *query,
			   struct error *err)
{
	struct strings names = { 0 }, built = { 0 };

	vec_each (component, &snapshot->inventory.components) {
		strings_push(arena, &names, component->name);
		if (streq(component->source_name, query))
			strings_push(arena, &built, component->name);
	}
	strings_sort_unique(&names);
	const char *near = suggest(arena, query, &names);

	fail(err, FAULT_INPUT, "%s has no package \"%s\"", snapshot->label, query);
	if (built.len)
		return fail_hint(err, "that is the source package of %s",
				 strings_join(arena, &built, ", "));
	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(err, "a path starts with \"/\"");
}

bool trace_package(struct arena *arena, const struct snapshot *snapshot,
		   const struct sources *sources, const char *query, struct traces *out,
		   struct error *err)
{
	const struct tracer tracer = tracer_open(arena, snapshot, sources);

	*out = (struct traces){ 0 };
	vec_each (component, &snapshot->inventory.components) {
		struct trace trace = { 0 };

		if (!answers(component, query))
			continue;
		follow_package(&tracer, component, &trace);
		vec_push(arena, out, trace);
	}
	return out->len || refuse_package(arena, snapshot, query, err);
}

static struct trace follow_entry(const struct tracer *tracer, const struct tree_entry *entry)
{
	const struct snapshot *snapshot = tracer->snapshot;
	struct trace trace = { .entry = entry,
			       .origin = map_get(&snapshot->origins, entry->path),
			       .anchor = ANCHOR_UNKNOWN };
	struct map owners = inventory_owners(tracer->arena, &snapshot->inventory);
	const struct component *owner = inventory_owner(&owners, trace.origin);

	uint64_t number;

	if (origin_kind(entry->origin) == ORIGIN_LAYER &&
	    str_to_uint(str_from(entry->origin->name), 10, &number) && !S_ISDIR(entry->mode))
		trace.layer = &snapshot->manifest->layers.items[number - 1];
	if (owner)
		follow_package(tracer, owner, &trace);
	else
		trace.citation = cite_origin(tracer->arena, tracer->sources, trace.origin);
	return trace;
}

bool trace_path(struct arena *arena, const struct snapshot *snapshot, const struct sources *sources,
		const char *path, struct traces *out, struct error *err)
{
	const struct tracer tracer = tracer_open(arena, snapshot, sources);

	if (!path_normalize(arena, path, &path, err))
		return false;
	const struct tree_entry *entry = tree_find(snapshot->tree, path),
				*target = tree_follow(snapshot->tree, path);

	if (!entry)
		return fail(err, FAULT_INPUT, "%s has no path %s", snapshot->label, path);
	*out = (struct traces){ 0 };
	vec_push(arena, out, follow_entry(&tracer, entry));
	if (target && target != entry)
		vec_push(arena, out, follow_entry(&tracer, target));
	return true;
}

static cJSON *components_to_json(const struct components *components)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (component, components)
		json_append(list, JSON_OBJECT({ "name", json_string((*component)->name) },
					      { "version", json_string((*component)->version) },
					      { "purl", json_string((*component)->purl) }));
	return list;
}

static cJSON *trace_to_json(const struct trace *trace)
{
	static const char *const anchors[] = { "requested", "essential", "base", NULL };
	const struct tree_entry *entry = trace->entry;
	const struct citation *citation = &trace->citation;

	return JSON_OBJECT(
		{ "path", entry ? json_string(entry->path) : NULL },
		{ "link", entry ? json_string(entry->link) : NULL },
		{ "sha256",
		  entry && S_ISREG(entry->mode) ? json_hex(&entry->content.digest) : NULL },
		{ "layer", trace->layer ? json_digest(&trace->layer->blob.digest) : NULL },
		{ "origin", json_string(origin_text(trace->origin)) },
		{ "chain", components_to_json(&trace->chain) },
		{ "needed_by", components_to_json(&trace->dependents) },
		{ "reason", json_string(anchors[trace->anchor]) },
		{ "recipe", citation->line ? JSON_OBJECT({ "file", json_string(citation->file) },
							 { "line", json_int(citation->line) },
							 { "text", json_string(citation->text) })
					   : NULL });
}

cJSON *traces_to_json(const struct traces *traces)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (trace, traces)
		json_append(list, trace_to_json(trace));
	return JSON_OBJECT({ "matches", list });
}
