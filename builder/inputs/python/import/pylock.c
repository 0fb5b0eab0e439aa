/* pylock.toml (PEP 751): a flat list, in which markers say what applies. */
#include "builder/inputs/python/import/import.h"
#include "sbom/metadata/python.h"

static struct strings names_in(const struct python_import *import, const char *key)
{
	struct strings names = { 0 };

	vec_each (name, import_items(import->settings->document, key))
		strings_push(import->arena, &names,
			     python_name(import->arena, str_from(name->string)));
	return names;
}

static bool read_repository(struct python_import *import, const struct toml *package,
			    struct error *err)
{
	const struct toml *vcs = toml_get(package, "vcs");
	const struct import_source source = { .url = toml_text(vcs, "url"),
					      .commit = toml_text(vcs, "commit-id"),
					      .subdirectory = toml_text(vcs, "subdirectory") };

	if (!streq(toml_text(vcs, "type"), "git"))
		return import_refuse_source(package, toml_text(vcs, "type") ?: "vcs", err);
	if (!source.url || !source.commit)
		return toml_fail(vcs, err, "\"vcs\" needs a \"url\" and a \"commit-id\"");
	return import_from_url(import, package, &source, err);
}

static bool read_archive(struct python_import *import, const struct toml *package,
			 struct error *err)
{
	const struct toml *archive = toml_get(package, "archive"),
			  *hashes = toml_get(archive, "hashes");
	const struct import_source source = { .url = toml_text(archive, "url"),
					      .subdirectory = toml_text(archive, "subdirectory"),
					      .hash = toml_text(hashes, "sha256") };

	if (!source.url)
		return import_refuse_source(package, "local archive", err);
	if (hashes && hashes->len && !source.hash)
		return toml_fail(hashes, err, "the archive has no SHA-256 hash");
	return import_from_url(import, package, &source, err);
}

static bool read_entry(struct python_import *import, const struct toml *package,
		       const struct marker_scope *scope, struct error *err)
{
	bool applies;

	if (!import_marker(toml_get(package, "marker"), scope, &applies, err))
		return false;
	if (!applies)
		return true;
	if (toml_get(package, "directory")) {
		import_from_path(import, package,
				 toml_text(toml_get(package, "directory"), "path") ?: "");
		return true;
	}
	if (toml_get(package, "vcs"))
		return read_repository(import, package, err);
	if (toml_get(package, "archive"))
		return read_archive(import, package, err);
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
