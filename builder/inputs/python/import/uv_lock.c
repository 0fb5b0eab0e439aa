/* uv.lock: a graph for every platform, walked from the project along the edges that apply. */
#include "builder/inputs/python/import/import.h"

#include "base/memory/map.h"

struct walk {
	struct python_import *import;
	const struct toml *packages;
	struct marker_scope scope;
	struct map first_named; /* of the packages */
	struct map seen;
	VEC(const struct toml *) pending; /* arrays of dependencies */
};

static const char *local_path(const struct toml *package)
{
	const struct toml *source = toml_get(package, "source");

	return toml_text(source, "editable") ?: toml_text(source, "virtual");
}

/* True the first time that @node is met. */
static bool is_new(struct walk *walk, const struct toml *node)
{
	struct arena *arena = walk->import->arena;

	return map_add(arena, &walk->seen, arena_printf(arena, "%p", (const void *)node));
}

static void follow(struct walk *walk, const struct toml *dependencies)
{
	if (dependencies && is_new(walk, dependencies))
		vec_push(walk->import->arena, &walk->pending, dependencies);
}

/* "URL?rev=main&subdirectory=a#COMMIT" */
static bool add_repository(struct walk *walk, const struct toml *package, struct str text,
			   struct error *err)
{
	struct arena *arena = walk->import->arena;
	struct import_source source = { .url = str_dup(arena, str_take_until(&text, "?#")) };
	struct str query, commit;

	if (!str_cut(text, '#', &query, &commit))
		return toml_fail(package, err, "its git source names no commit");
	source.commit = str_dup(arena, commit);
	str_eat_prefix(&query, "?");
	for (struct str part; query.len && str_next(&query, '&', &part);)
		if (str_eat_prefix(&part, "subdirectory="))
			source.subdirectory = str_dup(arena, part);
	return import_from_url(walk->import, package, &source, err);
}

static bool add_archive(struct walk *walk, const struct toml *package, struct error *err)
{
	const struct toml *table = toml_get(package, "source"),
			  *wheels = import_items(package, "wheels");
	const struct import_source source = {
		.url = toml_text(table, "url"),
		.subdirectory = toml_text(table, "subdirectory"),
		.hash = toml_text(wheels->len ? wheels->items : toml_get(package, "sdist"), "hash"),
	};

	return import_from_url(walk->import, package, &source, err);
}

static bool visit(struct walk *walk, const struct toml *package, struct error *err)
{
	const struct toml *source = import_items(package, "source");
	const char *folder = toml_text(source, "editable") ?: toml_text(source, "directory");

	if (!is_new(walk, package))
		return true;
	follow(walk, toml_get(package, "dependencies"));
	if (toml_get(source, "registry"))
		return import_package(walk->import, package, err);
	if (toml_text(source, "git"))
		return add_repository(walk, package, str_from(toml_text(source, "git")), err);
	if (toml_text(source, "url"))
		return add_archive(walk, package, err);
	if (folder)
		import_from_path(walk->import, package, folder);
	return folder || toml_text(source, "virtual") ||
	       import_refuse_source(package, source->len ? source->items[0].key : "", err);
}

/* An edge gives a version and a source only where the name alone is ambiguous. */
static bool leads_to(const struct toml *edge, const struct toml *package)
{
	vec_each (member, import_items(edge, "source"))
		if (!streq(member->string, toml_text(toml_get(package, "source"), member->key)))
			return false;
	return streq(toml_text(edge, "name"), toml_text(package, "name")) &&
	       (!toml_get(edge, "version") ||
		streq(toml_text(edge, "version"), toml_text(package, "version")));
}

static bool follow_edge(struct walk *walk, const struct toml *edge, struct error *err)
{
	bool applies;

	if (!import_marker(toml_get(edge, "marker"), &walk->scope, &applies, err))
		return false;
	if (!applies)
		return true;
	for (const struct toml *package = map_get(&walk->first_named, toml_text(edge, "name"));
	     package && package < walk->packages->items + walk->packages->len; package++) {
		if (!leads_to(edge, package))
			continue;
		vec_each (extra, import_items(edge, "extra"))
			follow(walk, toml_get(toml_get(package, "optional-dependencies"),
					      extra->string ?: ""));
		return visit(walk, package, err);
	}
	return toml_fail(edge, err, "the file has no package \"%s\"",
			 toml_text(edge, "name") ?: "");
}

/* Where a project's extras or groups conflict, markers name them as "extra-3-app-cpu". */
static void select_from(struct walk *walk, const struct toml *project, const char *kind,
			const struct strings *wanted, struct strings *offered)
{
	struct arena *arena = walk->import->arena;
	const char *name = toml_text(project, "name") ?: "";
	const char *key = streq(kind, "extra") ? "optional-dependencies" : "dev-dependencies";

	vec_each (list, import_items(project, key)) {
		strings_push(arena, offered, list->key);
		if (!strings_contain(wanted, list->key))
			continue;
		strings_pushf(arena, &walk->scope.extras, "%s-%zu-%s-%s", kind, strlen(name), name,
			      list->key);
		follow(walk, list);
	}
}

/* As `uv sync` does: the project in the lock's own folder, or else every workspace member. */
static bool start(struct walk *walk, struct error *err)
{
	const struct python_settings *settings = walk->import->settings;
	struct strings extras = { 0 }, groups = { 0 };
	bool has_root = false;

	vec_each (package, walk->packages)
		has_root |= streq(local_path(package), ".");
	vec_each (package, walk->packages) {
		if (has_root ? !streq(local_path(package), ".") : !local_path(package))
			continue;
		select_from(walk, package, "extra", &settings->extras, &extras);
		select_from(walk, package, "group", &settings->groups, &groups);
		if (!visit(walk, package, err))
			return false;
	}
	if (!walk->seen.used) {
		fail(err, FAULT_INPUT, "%s has no project to start from", settings->lockfile);
		return fail_hint(err, "import the result of `uv export -o pylock.toml`");
	}
	return import_check_offered(walk->import, "extra", &settings->extras, &extras, err) &&
	       import_check_offered(walk->import, "group", &settings->groups, &groups, err);
}

bool import_uv_lock(struct python_import *import, struct error *err)
{
	const struct toml *document = import->settings->document,
			  *version = import_items(document, "version");
	struct walk walk = { import, import_items(document, "package"), { import->target } };

	if (version->type != TOML_INTEGER || version->integer != 1)
		return toml_fail(version, err, "only a uv.lock of version 1 can be imported");
	if (!import_check_types(document, "package", err) ||
	    !import_check_python(import, document, err) ||
	    !import_check_environments(import, "supported-markers", err) || !start(&walk, err))
		return false;
	for (size_t i = walk.packages->len; i-- > 0;)
		map_put(import->arena, &walk.first_named,
			toml_text(&walk.packages->items[i], "name"), &walk.packages->items[i]);
	while (walk.pending.len) {
		const struct toml *edges = walk.pending.items[--walk.pending.len];

		vec_each (edge, edges)
			if (!follow_edge(&walk, edge, err))
				return false;
	}
	return true;
}
