/* conda's packages. OSV has no ecosystem for them. */
#include "sbom/versions/conda.h"
#include "base/json/json.h"
#include "base/text/path.h"
#include "sbom/licenses/license.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

static bool is_in_platform_folder(const char *path)
{
	return path_matches("/**/noarch/*", path) || path_matches("/**/linux-*/*", path);
}

/* PLATFORM/NAME-VERSION-BUILD.conda, or .tar.bz2 */
static bool recognize(struct arena *arena UNUSED, const char *path, struct artifact_name *out)
{
	struct str stem;

	if (!file_stem(path, ".conda", &stem) &&
	    !(is_in_platform_folder(path) && file_stem(path, ".tar.bz2", &stem)))
		return false;
	if (!split_name_version_release(stem, &out->name, &out->version))
		return false;
	take_last_field(&out->version, '-');
	return true;
}

static bool read_record(const struct package_file *file, struct error *err)
{
	struct arena *arena = file->search->arena;
	AUTO_JSON json = NULL;

	if (!json_parse(file->text, &json, err))
		return false;
	struct component component = {
		.name = arena_strdup(arena, json_text(json, "name")),
		.version = arena_strdup(arena, json_text(json, "version")),
		.license = license_expression(arena, str_from(json_text(json, "license"))),
	};
	struct purl purl = { .type = "conda",
			     .name = component.name ?: "",
			     .version = component.version };

	/* Not the channel, which may be an address with a token in it. */
	strings_pushf(file->scratch, &purl.qualifiers, "build=%s", json_text(json, "build") ?: "");
	strings_pushf(file->scratch, &purl.qualifiers, "subdir=%s",
		      json_text(json, "subdir") ?: "");
	component.purl = purl_format(arena, &purl);
	search_add(file, component);
	return true;
}

static bool is_record(const char *path)
{
	return ends_with(path, ".json") && path_matches("/**/conda-meta/*-*-*.json", path);
}

static bool find(struct package_search *search, struct error *err)
{
	vec_each (entry, &search->entries)
		if (is_record((*entry)->path) &&
		    !search_read_text(search, "conda", *entry, read_record, err))
			return false;
	return true;
}

const struct package_type conda_type = {
	.name = "conda",
	.compare_versions = conda_version_compare,
	.versions_are_values = true,
	.recognize = recognize,
	.find = find,
};
