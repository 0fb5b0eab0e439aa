/* Node's packages. */
#include "sbom/metadata/npm.h"
#include "base/text/path.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"
#include "sbom/versions/semver.h"

#include <sys/stat.h>

#define MODULES "/node_modules/"

/* Takes "NAME" or "@SCOPE/NAME". Folders that begin with a dot are tools' own. */
static bool take_package_name(struct str *rest)
{
	if (str_eat_prefix(rest, "@")) {
		str_take_until(rest, "/");
		str_eat_prefix(rest, "/");
	}
	struct str name = str_take_until(rest, "/");

	return name.len && *name.ptr != '.';
}

enum place {
	NO_PACKAGE,
	INSTALLED,
	AMONG_FILES, /* in a node_modules deep inside another package: a program's, or test data */
};

static enum place place_of(const char *path)
{
	enum place place = INSTALLED;

	for (const char *at = strstr(path, MODULES), *next; at; at = next) {
		struct str rest = str_from(at + strlen(MODULES));
		bool is_package = take_package_name(&rest);

		if (!rest.len)
			return is_package ? place : NO_PACKAGE;
		next = strstr(rest.ptr, MODULES);
		if (is_package && next != rest.ptr)
			place = AMONG_FILES;
	}
	return NO_PACKAGE;
}

static void add_package(const struct package_file *file, const cJSON *manifest)
{
	struct arena *arena = file->search->arena;
	struct component component = {
		.name = arena_strdup(arena, json_text(manifest, "name")),
		.version = arena_strdup(arena, json_text(manifest, "version")),
	};

	npm_manifest_describe(arena, manifest, &component);
	search_add(file, component);
}

static bool read_manifest(const struct package_file *file, struct error *err)
{
	AUTO_JSON manifest = NULL;

	if (!npm_manifest_parse(file->text, &manifest, err))
		return false;
	add_package(file, manifest);
	return true;
}

/* Packages ship broken and nameless package.json files as test data, so those are no gap. */
static bool read_manifest_if_whole(const struct package_file *file, struct error *err UNUSED)
{
	AUTO(error) ignored = { 0 };
	AUTO_JSON manifest = NULL;

	if (npm_manifest_parse(file->text, &manifest, &ignored) && json_text(manifest, "name") &&
	    json_text(manifest, "version"))
		add_package(file, manifest);
	return true;
}

static bool find(struct package_search *search, struct error *err)
{
	vec_each (entry, &search->entries) {
		enum place place = S_ISREG((*entry)->mode) ? NO_PACKAGE : place_of((*entry)->path);

		if (place == NO_PACKAGE)
			continue;
		const char *path = path_join(&search->scratch, (*entry)->path, "package.json");

		if (!search_read_text(search, "npm", tree_follow(search->tree, path),
				      place == INSTALLED ? read_manifest : read_manifest_if_whole,
				      err))
			return false;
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
