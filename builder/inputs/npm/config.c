#include "builder/inputs/npm/config.h"

#include "base/text/path.h"
#include "builder/inputs/npm/names.h"
#include "builder/inputs/npm/repository.h"

/* Splits "name@range" and "@scope/name@range". The range is empty if there is none. */
static struct str take_name(struct str *text)
{
	const char *at = text->len ? memchr(text->ptr + 1, '@', text->len - 1) : NULL;
	struct str name = { text->ptr, at ? (size_t)(at - text->ptr) : text->len };

	*text = str_trim(str_skip(*text, name.len + !!at));
	return str_trim(name);
}

/* A version, range or tag. npm would take anything else for a path or a URL. */
static bool is_range(struct str text)
{
	if (str_eat_prefix(&text, ".") || str_eat_suffix(&text, ".tgz") ||
	    str_eat_suffix(&text, ".tar.gz") || str_eat_suffix(&text, ".tar"))
		return false;
	str_take(&text, LETTERS DIGITS ".-+_*^~<>=| ");
	return !text.len;
}

static bool parse_requirement(struct arena *arena, const struct toml *item,
			      struct npm_requirement *out, struct error *err)
{
	struct str rest = str_trim(str_from(item->string)), name = take_name(&rest);

	*out = (struct npm_requirement){ str_dup(arena, name),
					 rest.len ? str_dup(arena, rest) : "*" };
	bool has_password = false;

	if (npm_is_name(name) &&
	    npm_repository_parse(arena, out->range, &out->repository, &out->ref, &has_password)) {
		out->range = arena_printf(arena, "git+%s#%s", out->repository, out->ref);
		return !has_password ||
		       toml_fail(item, err,
				 "the URL of \"%s\" holds a password, which belongs with "
				 "its mirror",
				 out->name);
	}
	struct str real_name = str_eat_prefix(&rest, "npm:") ? take_name(&rest) : name;

	out->real_name = str_dup(arena, real_name);
	if (npm_is_name(name) && npm_is_name(real_name) && is_range(rest))
		return true;
	toml_fail(item, err, "\"%s\" is not a package of a registry", item->string);
	return fail_hint(err, "write NAME, NAME@RANGE, ALIAS@npm:NAME@RANGE or NAME@git+URL#REF");
}

static int compare_requirements(const void *a, const void *b)
{
	return strcmp(((const struct npm_requirement *)a)->name,
		      ((const struct npm_requirement *)b)->name);
}

static bool parse_requirements(struct arena *arena, const struct toml *list, struct npm_config *npm,
			       struct error *err)
{
	vec_each (item, list) {
		struct npm_requirement requirement;

		if (!parse_requirement(arena, item, &requirement, err))
			return false;
		vec_each (other, &npm->packages) {
			if (!streq(other->name, requirement.name))
				continue;
			toml_fail(item, err, "\"%s\" is named twice", requirement.name);
			return fail_hint(err, "for a second version, write ALIAS@npm:%s@RANGE",
					 requirement.name);
		}
		vec_push(arena, &npm->packages, requirement);
	}
	vec_sort(&npm->packages, compare_requirements);
	return true;
}

static bool is_node_version(const char *text)
{
	struct str rest = str_from(text);

	for (int i = 0; i < 3; i++)
		if ((i && !str_eat_prefix(&rest, ".")) || !str_take(&rest, DIGITS).len)
			return false;
	return !rest.len;
}

bool npm_config_parse(const struct table_scope *scope, const struct toml *table,
		      struct npm_config *npm, struct error *err)
{
	struct arena *arena = scope->arena;
	const struct toml *list = toml_get(table, "packages");
	struct strings packages = { 0 };
	const char *lockfile = NULL, *owner;
	const struct toml_field fields[] = {
		{ "packages", TOML_TEXTS(&packages) },
		{ "lockfile", TOML_TEXT(&lockfile) },
		{ "dev", TOML_FLAG(&npm->dev) },
		{ "prefix", TOML_IMAGE_PATH(&npm->prefix) },
		{ "scripts", TOML_TEXTS(&npm->scripts) },
		{ "mirror", TOML_TEXT(&npm->mirror) },
		{ "node", TOML_TEXT(&npm->node) },
		{ "global", TOML_FLAG(&npm->global) },
		{ "env", TOML_ENVIRONMENT(&npm->env) },
		{ "owner", TOML_USER(&owner) },
		{ 0 },
	};

	*npm = (struct npm_config){ .root = scope->local_root(scope,
							      toml_get(table, "lockfile") ?: table),
				    .table = table,
				    .image = scope->settings,
				    .is_on_conda = toml_get(scope->tables, "conda") != NULL,
				    .lockfile = toml_get(table, "lockfile"),
				    .dev = true,
				    .prefix = "/opt/node",
				    .mirror = "npm" };

	if (!toml_read(arena, table, fields, err))
		return false;
	if (!list == !lockfile)
		return toml_fail(table, err, "[npm] needs exactly one of packages and lockfile");
	if (list && toml_get(table, "dev"))
		return toml_fail(toml_get(table, "dev"), err, "\"dev\" goes with a \"lockfile\"");
	if (lockfile && npm->global)
		return toml_fail(toml_get(table, "global"), err,
				 "\"global\" goes with \"packages\"");
	npm->home = npm->global ? path_join(arena, npm->prefix, "lib") : npm->prefix;
	npm->programs = path_join(arena, npm->prefix, npm->global ? "bin" : "node_modules/.bin");
	scope_note_new_keys(scope, table, STRINGS("global", "env"));
	if (strchr(npm->prefix, ':'))
		return toml_fail(toml_get(table, "prefix"), err,
				 "a \"prefix\" with a colon cannot be on PATH");
	if (npm->node && !is_node_version(npm->node))
		return toml_fail(toml_get(table, "node"), err,
				 "\"node\" must be a whole version, such as \"22.11.0\"");
	return list ? parse_requirements(arena, list, npm, err)
		    : local_find(arena, &npm->root, npm->lockfile, &lockfile, err);
}
