#include "builder/inputs/conda/config.h"

#include "builder/inputs/conda/names.h"

/* So that a "#!" line fits in what every kernel reads of it, and in the placeholder of a binary. */
#define MAX_PREFIX_LEN 80

static bool read_specs(struct arena *arena, const struct toml *list, void *out, struct error *err)
{
	if (!toml_read_texts(arena, list, out, err))
		return false;
	vec_each (item, list)
		if (!conda_spec_check(item->string, err))
			return toml_fail_within(item, err);
	return true;
}

static bool check_prefix(const struct conda_config *conda, struct error *err)
{
	const size_t len = strlen(conda->prefix);

	if (len > 1 && len <= MAX_PREFIX_LEN && consists_of(conda->prefix, LETTERS DIGITS "/._+-"))
		return true;
	toml_fail(toml_get(conda->table, "prefix"), err, "\"%s\" cannot be a conda prefix",
		  conda->prefix);
	return fail_hint(
		err,
		"it is written into scripts and programs unquoted: name a folder with up to "
		"%d letters, digits and \"/._+-\"",
		MAX_PREFIX_LEN);
}

bool conda_config_parse(const struct table_scope *scope, const struct toml *table,
			struct conda_config *out, struct error *err)
{
	const char *lockfile = NULL, *owner = NULL, *mirror = "conda";
	const struct toml_field fields[] = {
		{ "packages", read_specs, &out->specs },
		{ "lockfile", TOML_TEXT(&lockfile) },
		{ "environment", TOML_TEXT(&out->environment) },
		{ "prefix", TOML_IMAGE_PATH(&out->prefix) },
		{ "mirror", TOML_TEXT(&mirror) },
		{ "mirrors", TOML_TEXTS(&out->mirrors) },
		{ "scripts", TOML_TEXTS(&out->scripts) },
		{ "bytecode", TOML_FLAG(&out->bytecode) },
		{ "owner", TOML_USER(&owner) },
		{ 0 },
	};

	*out = (struct conda_config){
		.table = table,
		.lockfile = toml_get(table, "lockfile"),
		.root = scope->local_root(scope, toml_get(table, "lockfile") ?: table),
		.prefix = "/opt/conda",
		.bytecode = true,
		.image = scope->settings,
		.has_python_table = toml_get(scope->tables, "python"),
	};
	if (!toml_read(scope->arena, table, fields, err) || !check_prefix(out, err))
		return false;
	if (toml_get(table, "mirror") && out->mirrors.len)
		return toml_fail(toml_get(table, "mirror"), err,
				 "give either \"mirror\" or \"mirrors\"");
	if (!out->mirrors.len)
		strings_push(scope->arena, &out->mirrors, mirror);
	if (!out->specs.len && !lockfile)
		return toml_fail(table, err, "[conda] needs \"packages\" or a \"lockfile\"");
	if (out->environment && !lockfile)
		return toml_fail(toml_get(table, "environment"), err,
				 "\"environment\" goes with a pixi.lock as \"lockfile\"");
	return !lockfile || local_find(scope->arena, &out->root, out->lockfile, &lockfile, err);
}
