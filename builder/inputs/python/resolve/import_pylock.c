/* pylock.toml (PEP 751): a flat list, in which markers say what applies. */
#include "builder/inputs/python/resolve/import.h"
#include "sbom/metadata/python.h"

static struct strings names_in(const struct python_import *import, const char *key)
{
	struct strings names = { 0 };

	vec_each (name, import_items(import->settings->document, key))
		strings_push(import->arena, &names,
			     python_name(import->arena, str_from(name->string)));
	return names;
}

static bool read_entry(struct python_import *import, const struct toml *package,
		       const struct marker_scope *scope, struct error *err)
{
	const struct strings other_sources = STRINGS("vcs", "directory", "archive");
	bool applies;

	if (!import_marker(toml_get(package, "marker"), scope, &applies, err))
		return false;
	if (!applies)
		return true;
	if (streq(toml_text(toml_get(package, "directory"), "path"), ".")) {
		report(import->reporter, REPORT_NOTE, "%s: leaving out the project itself, \"%s\"",
		       package->file, toml_text(package, "name") ?: "");
		return true;
	}
	vec_each (source, &other_sources)
		if (toml_get(package, *source))
			return import_refuse_source(package, *source, err);
	return import_check_python(import, package, err) && import_package(import, package, err);
}

bool import_pylock(struct python_import *import, struct error *err)
{
	const struct python_settings *settings = import->settings;
	const struct toml *document = settings->document;
	struct strings extras = names_in(import, "extras"),
		       groups = names_in(import, "dependency-groups"),
		       defaults = names_in(import, "default-groups");
	const struct marker_scope scope = { import->target, settings->extras,
					    settings->sets_groups ? settings->groups : defaults };

	if (!starts_with(toml_text(document, "lock-version") ?: "", "1."))
		return toml_fail(toml_get(document, "lock-version"), err,
				 "only \"lock-version\" 1.x can be imported");
	strings_extend(import->arena, &groups, &defaults);
	if (!import_check_types(document, "packages", err) ||
	    !import_check_python(import, document, err) ||
	    !import_check_environments(import, "environments", err) ||
	    !import_check_offered(import, "extra", &settings->extras, &extras, err) ||
	    !import_check_offered(import, "group", &settings->groups, &groups, err))
		return false;
	vec_each (package, import_items(document, "packages"))
		if (!read_entry(import, package, &scope, err))
			return false;
	return true;
}
