#include "audit/citation.h"
#include "base/text/path.h"
#include "builder/dockerfile/locate.h"
#include "builder/recipe/extends.h"
#include "sbom/packages/table.h"

static struct citation cite_line(struct arena *arena, const struct source_file *file,
				 unsigned wanted)
{
	struct str rest = file->text, line = { 0 };

	for (unsigned number = 0; number < wanted; number++)
		str_next_line(&rest, &line);
	return (struct citation){ .file = file->name,
				  .text = str_dup(arena, str_trim(line)),
				  .line = wanted };
}

static struct citation cite(struct arena *arena, const struct sources *sources,
			    const struct toml *node)
{
	return node ? cite_line(arena, recipe_file_of(&sources->files, node), node->line)
		    : (struct citation){ 0 };
}

/* The table that makes each kind of origin, and the keys that an origin is named after. */
static const struct maker {
	const char *kind, *table, *keys[2];
} makers[] = {
	{ "base", "base", { "image", "recipe" } },
	{ "deb", "apt" },
	{ "dpkg", "apt" },
	{ "scripts", "apt" },
	{ "pypi", "python", { "lockfile", "packages" } },
	{ "python", "python" },
	{ "npm", "npm", { "lockfile", "packages" } },
	{ "node", "npm" },
	{ "download", "download", { "name", "path" } },
	{ "git", "git", { "name", "repository" } },
	{ "run", "run", { "name" } },
	{ "user", "user", { "name" } },
	{ "file", "file", { "path" } },
	{ "image", "image", { "workdir" } },
	{ "contract", "contract" },
};

static bool is_named(const struct toml *value, const char *name)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	const char *path;

	if (!value || value->type != TOML_STRING)
		return false;
	return streq(value->string, name) ||
	       (path_normalize(&scratch, value->string, &path, &ignored) &&
		(streq(path, name) || streq(path_name(path), name)));
}

static const struct toml *find_entry(const struct toml *node, const struct maker *maker,
				     const char *name)
{
	for (size_t i = 0; node && i < ARRAY_LEN(maker->keys) && maker->keys[i]; i++) {
		const char *key = maker->keys[i];

		if (toml_get(node, key))
			return toml_get(node, key);
		/* Of two at one path, the later made the file. */
		for (size_t place = node->len; node->type == TOML_ARRAY && place-- > 0;)
			if (is_named(toml_get(&node->items[place], key), name))
				return toml_get(&node->items[place], key);
	}
	if (node && node->len && streq(maker->table, "python"))
		return node;
	return node && node->type != TOML_ARRAY && !streq(maker->table, "base") ? node : NULL;
}

static const struct maker *find_maker(const struct origin *origin)
{
	for (size_t i = 0; origin && i < ARRAY_LEN(makers); i++)
		if (streq(origin->prefix, makers[i].kind))
			return &makers[i];
	return NULL;
}

/* The one that pins the package, or else the first that has @maker's table. */
static const struct toml *find_table(const struct sources *sources, const struct maker *maker,
				     const char *package)
{
	const struct toml *first = NULL;

	vec_each (stage, &sources->stages) {
		const struct toml *table = toml_get(stage->tables, maker->table);

		if (table && pins_find(&stage->pins, package))
			return table;
		first = first ?: table;
	}
	return first;
}

/* A step is "LABEL/NAME" in a named stage, or if a recipe beneath it has used its name. */
static const struct toml *find_step(struct arena *arena, const struct sources *sources,
				    const struct maker *maker, const char *name)
{
	const struct toml *deepest = NULL;

	vec_each (stage, &sources->stages) {
		const struct toml *steps = toml_get(stage->tables, maker->table), *step;
		struct str rest = str_from(name);

		if (str_eat_prefix(&rest, arena_printf(arena, "%s/", stage->label ?: "")) &&
		    (step = find_entry(steps, maker, rest.ptr)))
			return step;
		if (!stage->tables->key)
			deepest = find_entry(steps, maker, name) ?: deepest;
	}
	return deepest;
}

static const struct toml *find_named(const struct sources *sources, const struct maker *maker,
				     const char *name)
{
	const struct toml *entry, *table = find_table(sources, maker, name);

	vec_each (stage, &sources->stages) {
		const struct toml *own = toml_get(stage->tables, maker->table);
		bool is_base = streq(maker->table, "base");

		/* A base with no name is the one that came from a registry. */
		if (is_base && (*name ? !pins_find(&stage->pins, name) : !toml_get(own, "image")))
			continue;
		if (own && (is_base || own->type == TOML_ARRAY) &&
		    (entry = find_entry(own, maker, name)))
			return entry;
	}
	if (table && table->type == TOML_ARRAY)
		return table->len == 1 ? table->items : NULL;
	return find_entry(table, maker, name);
}

struct citation cite_origin(struct arena *arena, const struct sources *sources,
			    const struct origin *origin)
{
	const struct maker *maker = find_maker(origin);

	if (sources->dockerfile)
		return cite_line(arena, sources->files.items,
				 dockerfile_locate_origin(sources->dockerfile, origin));
	if (!maker)
		return (struct citation){ 0 };
	struct str name = str_from(origin->name);

	if (origin->kind == ORIGIN_RUN)
		return cite(arena, sources, find_step(arena, sources, maker, origin->name));
	if (origin->kind == ORIGIN_USER) /* the account files belong to all the users together */
		name = str_take_until(&name, ",");
	if (origin->kind == ORIGIN_GIT) /* a repository that is there twice also has its version */
		name = str_take_until(&name, "@");
	return cite(arena, sources, find_named(sources, maker, str_dup(arena, name)));
}

static bool provides(struct arena *arena, const struct sources *sources,
		     const struct component *component, const char *name)
{
	struct pins pins = lock_select(arena, &sources->lock, component->ecosystem, NULL);
	const struct pin *pin = pins_find(&pins, component->name);
	struct str rest = str_from(pin ? pin_get(pin, "provides") : NULL);

	for (struct str item; str_next(&rest, ',', &item);)
		if (streq(requested_name(arena, str_dup(arena, item)), name))
			return true;
	return false;
}

struct citation cite_component(struct arena *arena, const struct sources *sources,
			       const struct component *component)
{
	const struct maker *maker = find_maker(component->origin);
	const char *key = package_key(arena, component->ecosystem, component->name);
	const struct toml *virtual = NULL;

	if (sources_name_package(sources, component))
		return cite_line(arena, sources->files.items,
				 dockerfile_locate_package(sources->dockerfile, component));

	vec_each (stage, &sources->stages) {
		const struct toml *packages =
			maker ? toml_get(toml_get(stage->tables, maker->table), "packages") : NULL;

		for (size_t i = 0; packages && i < packages->len; i++) {
			const char *name = requested_name(arena, packages->items[i].string ?: "");

			if (streq(package_key(arena, component->ecosystem, name), key))
				return cite(arena, sources, &packages->items[i]);
			if (provides(arena, sources, component, name))
				virtual = &packages->items[i];
		}
	}
	return virtual ? cite(arena, sources, virtual)
		       : cite_origin(arena, sources, component->origin);
}
