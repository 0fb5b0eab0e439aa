/* Node's packages. */
#include "sbom/metadata/npm.h"
#include "base/text/path.h"
#include "oci/tree/content.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"
#include "sbom/versions/semver.h"

#include <sys/stat.h>

static bool is_record(const struct tree_entry *file)
{
	const char *path = file->path;

	return S_ISREG(file->mode) && ends_with(path, "/package.json") &&
	       !path_is_within(path, "/usr/share/nodejs") &&
	       (path_matches("/**/node_modules/*/package.json", path) ||
		path_matches("/**/node_modules/@*/*/package.json", path));
}

static bool find(struct package_search *search, struct error *err)
{
	vec_each (file, &search->entries) {
		AUTO(error) ignored = { 0 };
		AUTO(arena) scratch = { 0 };
		AUTO_JSON json = NULL;
		struct str text;

		if (!is_record(*file))
			continue;
		if (!content_read(&scratch, search->store, *file, &text, err))
			return fail_within(err, "%s", (*file)->path);
		/* Packages ship broken package.json files as test data, so one of those is no
		 * error. */
		if (!npm_manifest_parse(text, &json, &ignored))
			continue;
		const struct component component = {
			.ecosystem = "npm",
			.name = arena_strdup(search->arena, json_text(json, "name")),
			.version = arena_strdup(search->arena, json_text(json, "version"))
		};

		if (component.name && *component.name && component.version)
			vec_push(search->arena, &search->found, component);
	}
	return true;
}

/* [@SCOPE/]NAME/-/[@SCOPE/]NAME-VERSION.tgz */
static bool recognize(struct arena *arena, const char *path, struct artifact_name *out)
{
	const char *separator = strstr(path, "/-/");

	if (!separator || !file_stem(path, ".tgz", &out->version))
		return false;
	struct str folders = { path, separator - path };
	struct str name = take_last_field(&folders, '/'), scope = take_last_field(&folders, '/');

	out->name = name;
	if (scope.len && *scope.ptr == '@')
		out->name = (struct str){ scope.ptr, separator - scope.ptr };
	return str_eat_prefix(&out->version, arena_printf(arena, "%.*s-", STR_ARG(name)));
}

const struct package_type npm_type = {
	.name = "npm",
	.compare_versions = semver_compare,
	.osv_name = "npm",
	.recognize = recognize,
	.find = find,
};
