#include "builder/inputs/conda/resolve/import_yaml.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "base/yaml.h"

static bool add_file(struct arena *arena, const struct toml *entry, const char *url,
		     const struct toml *hashes, const char *subdir, struct conda_import *out,
		     struct error *err)
{
	struct conda_file file;

	if (!conda_file_parse(arena, url, toml_text(hashes, "sha256"), toml_text(hashes, "md5"),
			      &file, err))
		return toml_fail_within(entry, err);
	file.subdir = subdir;
	return conda_import_add_file(arena, &file, out, err) || toml_fail_within(entry, err);
}

static bool is_for_linux(const char *subdir)
{
	return streq(subdir, "linux-64") || streq(subdir, "linux-aarch64");
}

/* Format 7 may give a platform a name of its own. */
static const char *pixi_subdir(const struct toml *document, const char *name)
{
	vec_each (platform, yaml_member(document, "platforms", TOML_ARRAY))
		if (streq(toml_text(platform, "name"), name))
			return toml_text(platform, "subdir") ?: name;
	return name;
}

static bool read_pixi_entry(struct arena *arena, const struct map *by_url, const struct toml *entry,
			    const char *subdir, struct conda_import *out, struct error *err)
{
	const char *url = toml_text(entry, "conda"), *wheel = toml_text(entry, "pypi");
	const struct toml *package = map_get(by_url, url ?: wheel ?: "");

	if (wheel)
		return conda_import_add_pypi(arena, toml_text(package, "name") ?: path_name(wheel),
					     out, err);
	if (!url) {
		toml_fail(entry, err, "this is not a package of a channel");
		return fail_hint(err, "build a package from source in a [[run]] step");
	}
	if (!package)
		return toml_fail(entry, err, "\"packages\" has no entry for %s", path_name(url));
	return add_file(arena, entry, url, package, subdir, out, err);
}

static bool fail_unknown_environment(struct arena *arena, const struct toml *document,
				     const char *name, struct error *err)
{
	struct strings known = { 0 };

	vec_each (environment, yaml_member(document, "environments", TOML_TABLE))
		strings_push(arena, &known, environment->key);
	toml_fail(document, err, "there is no environment \"%s\"", name);
	return fail_hint(err, "set \"environment\" to one of these: %s",
			 strings_join(arena, &known, ", "));
}

static bool read_pixi_lock(struct arena *arena, const struct toml *document, const char *name,
			   struct conda_import *out, struct error *err)
{
	const struct toml *environment = toml_get(toml_get(document, "environments"), name);
	struct map by_url = { 0 };

	if (!environment)
		return fail_unknown_environment(arena, document, name, err);
	vec_each (package, yaml_member(document, "packages", TOML_ARRAY)) {
		const char *url = toml_text(package, "conda") ?: toml_text(package, "pypi");

		/* Before format 6 both kinds had a "url". */
		map_put(arena, &by_url, url ?: toml_text(package, "url") ?: "?", package);
	}
	vec_each (platform, yaml_member(environment, "packages", TOML_TABLE)) {
		const char *subdir = pixi_subdir(document, platform->key);

		if (!is_for_linux(subdir))
			continue;
		vec_each (entry, platform)
			if (!read_pixi_entry(arena, &by_url, entry, subdir, out, err))
				return false;
	}
	return true;
}

static bool is_in_main_category(const struct toml *package)
{
	const struct toml *several = yaml_member(package, "categories", TOML_ARRAY);

	vec_each (category, several)
		if (streq(category->string, "main"))
			return true;
	return !several->len && streq(toml_text(package, "category") ?: "main", "main");
}

static bool read_conda_lock(struct arena *arena, const struct toml *document,
			    struct conda_import *out, struct error *err)
{
	vec_each (package, yaml_member(document, "package", TOML_ARRAY)) {
		const char *subdir = toml_text(package, "platform"),
			   *url = toml_text(package, "url");
		bool is_added;

		if (!subdir || !url)
			return toml_fail(package, err,
					 "a package needs a \"platform\" and a \"url\"");
		if (!is_for_linux(subdir) || !is_in_main_category(package))
			continue;
		if (streq(toml_text(package, "manager"), "pip"))
			is_added = conda_import_add_pypi(arena, toml_text(package, "name") ?: "?",
							 out, err);
		else
			is_added = add_file(arena, package, url, toml_get(package, "hash"), subdir,
					    out, err);
		if (!is_added)
			return false;
	}
	return true;
}

static bool read_dependency(struct arena *arena, const struct toml *item, struct conda_import *out,
			    struct error *err)
{
	const char *spec = item->string;

	if (item->type == TOML_TABLE && item->len == 1) {
		const char *key = item->items[0].key;

		if (streq(key, "pip")) {
			vec_each (line, &item->items[0])
				if (!conda_import_add_pypi(arena, line->string ?: "?", out, err))
					return false;
			return true;
		}
		if (streq(key, "sel(win)") || streq(key, "sel(osx)"))
			return true;
		if (streq(key, "sel(linux)") || streq(key, "sel(unix)"))
			spec = item->items[0].string;
	}
	if (!spec)
		return toml_fail(item, err, "a dependency must be a spec, or the list \"pip\"");
	return conda_import_add_spec(arena, str_from(spec), out, err) ||
	       toml_fail_within(item, err);
}

static bool read_environment(struct arena *arena, const struct toml *document,
			     struct conda_import *out, struct error *err)
{
	vec_each (channel, yaml_member(document, "channels", TOML_ARRAY)) {
		struct str name = str_from(channel->string);

		str_eat_suffix(&name, "/");
		if (name.len && !str_is(name, "nodefaults"))
			strings_push(arena, &out->channels, path_name(str_dup(arena, name)));
	}
	vec_each (variable, yaml_member(document, "variables", TOML_TABLE)) {
		if (!variable->string || !consists_of(variable->key, LETTERS DIGITS "_"))
			return toml_fail(variable, err, "a variable must be NAME: text");
		strings_pushf(arena, &out->variables, "%s=%s", variable->key, variable->string);
	}
	vec_each (item, yaml_member(document, "dependencies", TOML_ARRAY))
		if (!read_dependency(arena, item, out, err))
			return false;
	return true;
}

bool conda_import_yaml(struct arena *arena, const char *file, struct str text,
		       const char *environment, struct conda_import *out, struct error *err)
{
	struct toml document;

	if (!yaml_parse(arena, file, text, &document, err))
		return false;
	out->is_explicit = !toml_get(&document, "dependencies");
	if (toml_get(&document, "environments"))
		return read_pixi_lock(arena, &document, environment ?: "default", out, err);
	if (environment)
		return fail(err, FAULT_INPUT,
			    "%s is no pixi.lock, and so has no environment \"%s\"", file,
			    environment);
	if (!out->is_explicit)
		return read_environment(arena, &document, out, err);
	if (toml_get(&document, "package"))
		return read_conda_lock(arena, &document, out, err);
	fail(err, FAULT_INPUT, "%s is not a pixi.lock, a conda-lock.yml or an environment.yml",
	     file);
	if (ends_with(file, ".yml") || ends_with(file, ".yaml"))
		return fail_hint(err,
				 "an environment.yml lists its packages under \"dependencies:\"");
	return fail_hint(err, "a list of URLs needs the line @EXPLICIT, and a list of specs a name "
			      "that ends in .txt");
}
