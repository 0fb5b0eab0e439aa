#include "audit/citation.h"
#include "base/text/path.h"
#include "sbom/packages/table.h"

bool sources_read(struct arena *arena, const struct snapshot *snapshot, struct sources *out,
		  struct error *err)
{
	AUTO_JSON predicate = snapshot_predicate(snapshot, PREDICATE_SOURCES);
	const cJSON *recipe = json_get(predicate, "recipe");
	const char *lock = json_text(json_get(predicate, "lock"), "text");

	*out = (struct sources){ 0 };
	if (!json_text(recipe, "text"))
		return true;
	out->recipe_name = arena_strdup(arena, json_text(recipe, "name") ?: "recipe");
	out->recipe_text = str_from(arena_strdup(arena, json_text(recipe, "text")));
	return (toml_parse(arena, out->recipe_name, out->recipe_text, &out->recipe, err) &&
		(!lock || !*lock || lock_parse(arena, "lock", str_from(lock), &out->lock, err))) ||
	       fail_within(err, "the evidence of %s", snapshot->label);
}

static struct citation cite(struct arena *arena, const struct sources *sources,
			    const struct toml *node)
{
	struct str rest = sources->recipe_text, line = { 0 };

	if (!node)
		return (struct citation){ 0 };
	for (unsigned number = 0; number < node->line; number++)
		str_next_line(&rest, &line);
	return (struct citation){ sources->recipe_name, str_dup(arena, str_trim(line)),
				  node->line };
}

/* The table that makes each kind of origin, and the keys that an origin is named after. */
static const struct maker {
	const char *kind, *table, *keys[2];
} makers[] = {
	{ "base", "base", { "image" } },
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
	for (size_t i = 0; i < ARRAY_LEN(maker->keys) && maker->keys[i]; i++) {
		const char *key = maker->keys[i];

		if (toml_get(node, key))
			return toml_get(node, key);
		vec_each (entry, node)
			if (node->type == TOML_ARRAY && is_named(toml_get(entry, key), name))
				return toml_get(entry, key);
	}
	if (node->type != TOML_ARRAY)
		return node;
	return node->len == 1 ? node->items : NULL;
}

static const struct toml *find_maker(const struct sources *sources, const struct origin *origin,
				     const struct maker **maker)
{
	for (*maker = makers; *maker < makers + ARRAY_LEN(makers); (*maker)++)
		if (origin && streq(origin->prefix, (*maker)->kind))
			return toml_get(&sources->recipe, (*maker)->table);
	return NULL;
}

struct citation cite_origin(struct arena *arena, const struct sources *sources,
			    const struct origin *origin)
{
	const struct maker *maker;
	const struct toml *node = find_maker(sources, origin, &maker);
	struct str name = str_from(origin ? origin->name : NULL);
	if (origin_kind(origin) ==
	    ORIGIN_USER) /* the account files belong to all the users together */
		name = str_take_until(&name, ",");
	if (origin_kind(origin) ==
	    ORIGIN_GIT) /* a repository that is there twice also has its version */
		name = str_take_until(&name, "@");
	return cite(arena, sources, node ? find_entry(node, maker, str_dup(arena, name)) : NULL);
}

/* "jq" of "jq=1.6", "pandas" of "pandas[excel]>=2", "@babel/core" of "@babel/core@7". */
static const char *requested_name(struct arena *arena, const char *request)
{
	struct str text = str_trim(str_from(request)), rest = str_skip(text, 1);

	str_take_until(&rest, "@=<>!~[;(: ");
	return arena_copy(arena, text.ptr, text.len - rest.len);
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
	const struct maker *maker;
	const struct toml *packages = toml_get(find_maker(sources, component->origin, &maker),
					       "packages"),
			  *virtual = NULL;
	const char *key = package_key(arena, component->ecosystem, component->name);

	if (!packages || packages->type != TOML_ARRAY)
		return cite_origin(arena, sources, component->origin);
	vec_each (item, packages) {
		const char *name = requested_name(arena, item->string ?: "");

		if (streq(package_key(arena, component->ecosystem, name), key))
			return cite(arena, sources, item);
		if (provides(arena, sources, component, name))
			virtual = item;
	}
	return cite(arena, sources, virtual ?: packages);
}
