/* poetry.lock, as Poetry 2 writes it: a flat list, in which groups and markers say what applies. */
#include "builder/inputs/python/import/import.h"
#include "sbom/metadata/python.h"

static const char *name_of(const struct python_import *import, const char *text)
{
	return python_name(import->arena, str_from(text));
}

/* "markers" is one for all of its groups, or a table with one for each. */
static bool entry_applies(const struct python_import *import, const struct toml *package,
			  const struct marker_scope *scope, bool *applies, struct error *err)
{
	const struct toml *markers = toml_get(package, "markers");

	*applies = false;
	vec_each (group, import_items(package, "groups")) {
		const struct toml *marker = markers && markers->type == TOML_TABLE
						    ? toml_get(markers, group->string ?: "")
						    : markers;

		if (!*applies && strings_contain(&scope->groups, name_of(import, group->string)) &&
		    !import_marker(marker, scope, applies, err))
			return false;
	}
	return true;
}

static bool add_entry(struct python_import *import, const struct toml *package, struct error *err)
{
	const struct toml *table = toml_get(package, "source"),
			  *files = import_items(package, "files");
	const char *type = toml_text(table, "type") ?: "legacy";
	struct import_source source = { .url = toml_text(table, "url") ?: "",
					.subdirectory = toml_text(table, "subdirectory") };

	if (streq(type, "legacy"))
		return import_package(import, package, err);
	if (streq(type, "directory")) {
		import_from_path(import, package, source.url);
		return true;
	}
	if (streq(type, "git"))
		source.commit = toml_text(table, "resolved_reference");
	else if (files->len)
		source.hash = toml_text(files->items, "hash");
	if (!source.commit && !streq(type, "url"))
		return import_refuse_source(package, type, err);
	return import_from_url(import, package, &source, err);
}

static bool check_selection(const struct python_import *import, struct error *err)
{
	const struct python_settings *settings = import->settings;
	struct strings extras = { 0 }, groups = { 0 };

	vec_each (extra, import_items(settings->document, "extras"))
		strings_push(import->arena, &extras, name_of(import, extra->key));
	strings_push(import->arena, &groups, "main");
	vec_each (package, import_items(settings->document, "package"))
		vec_each (group, import_items(package, "groups"))
			strings_push(import->arena, &groups, name_of(import, group->string));
	strings_sort_unique(&groups);
	return import_check_offered(import, "extra", &settings->extras, &extras, err) &&
	       import_check_offered(import, "group", &settings->groups, &groups, err);
}

bool import_poetry_lock(struct python_import *import, struct error *err)
{
	const struct python_settings *settings = import->settings;
	const struct toml *metadata = toml_get(settings->document, "metadata"),
			  *packages = import_items(settings->document, "package");
	const char *version = toml_text(metadata, "lock-version") ?: "1.0";
	struct marker_scope scope = { .target = import->target, .extras = settings->extras };

	if (!starts_with(version, "2.") || streq(version, "2.0")) {
		toml_fail(metadata, err,
			  "a poetry.lock of version %s does not say what each group needs",
			  version);
		return fail_hint(err, "run `poetry lock` with Poetry 2, which keeps the versions");
	}
	if (!import_check_size(settings->document, "package", err) || !check_selection(import, err))
		return false;
	strings_push(import->arena, &scope.groups, "main");
	strings_extend(import->arena, &scope.groups, &settings->groups);
	vec_each (package, packages) {
		bool applies;

		if (!toml_get(package, "groups"))
			return toml_fail(package, err, "the package has no \"groups\"");
		if (!entry_applies(import, package, &scope, &applies, err) ||
		    (applies && !add_entry(import, package, err)))
			return false;
	}
	return true;
}
