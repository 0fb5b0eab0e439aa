/* Python's distributions. */
#include "base/text/path.h"
#include "base/text/text.h"
#include "sbom/metadata/python.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"
#include "sbom/versions/pep440.h"

#include <sys/stat.h>

static const char *purl_name(struct arena *arena, const char *name)
{
	char *copy = arena_strdup(arena, name);

	for (char *at = copy; (at = strchr(at, '_'));)
		*at = '-';
	return copy;
}

/* A copy inside another package is not one that an installer knows or Python would import. */
static bool is_vendored(const char *path)
{
	static const char *const sites[] = { "/site-packages/", "/dist-packages/" };
	const char *beneath = NULL;

	for (size_t i = 0; i < ARRAY_LEN(sites); i++)
		for (const char *at = path; (at = strstr(at, sites[i])); at++)
			if (!beneath || at + strlen(sites[i]) > beneath)
				beneath = at + strlen(sites[i]);
	return beneath ? strchr(beneath, '/') != NULL : strstr(path, "/_vendor/") != NULL;
}

static bool read_metadata(const struct package_file *file, struct error *err UNUSED)
{
	struct arena *arena = file->search->arena;
	AUTO(error) not_unicode = { 0 };
	struct str text;

	if (!text_decode(file->scratch, file->text, &text, &not_unicode))
		text = file->text; /* old packages have Latin-1 */
	struct component component = {
		.name = python_name(arena, str_from(metadata_value(file->scratch, text, "Name"))),
		.version = metadata_value(arena, text, "Version"),
	};

	metadata_describe(arena, text, &component);
	search_add(file, component);
	return true;
}

/* @path is a .dist-info or .egg-info folder, an unpacked egg, or a lone .egg-info file. */
static bool read_distribution(struct package_search *search, const char *path, struct error *err)
{
	const struct strings names = STRINGS("METADATA", "PKG-INFO", "EGG-INFO/PKG-INFO");
	const struct tree_entry *record = tree_follow(search->tree, path);
	AUTO(arena) scratch = { 0 };

	vec_each (name, &names)
		if (!record || !S_ISREG(record->mode))
			record = tree_follow(search->tree, path_join(&scratch, path, *name));
	if (record && S_ISREG(record->mode))
		return search_read_text(search, "pypi", record, read_metadata, err);
	if (!search_is_owned(search, tree_find(search->tree, path)))
		search_add_gap(search, "pypi", path, "it has no METADATA or PKG-INFO");
	return true;
}

static bool is_distribution(const struct tree_entry *entry)
{
	if (ends_with(entry->path, ".egg"))
		return S_ISDIR(entry->mode);
	return ends_with(entry->path, ".dist-info") || ends_with(entry->path, ".egg-info");
}

static bool find(struct package_search *search, struct error *err)
{
	vec_each (entry, &search->entries) {
		if (!is_distribution(*entry) || is_vendored((*entry)->path))
			continue;
		if (!read_distribution(search, (*entry)->path, err))
			return false;
	}
	return true;
}

/* Any project's source is called NAME-VERSION.tar.gz, so the folder must look like an index's. */
static bool is_sdist(const char *path, struct str *stem)
{
	if (!strstr(path, "/packages/") && !strstr(path, "/simple/") && !strstr(path, "/+f/"))
		return false;
	return file_stem(path, ".tar.gz", stem) || file_stem(path, ".zip", stem) ||
	       file_stem(path, ".tar.bz2", stem);
}

/* NAME-VERSION-TAGS.whl, or an sdist */
static bool recognize(struct arena *arena, const char *path, struct artifact_name *out)
{
	struct str stem;

	if (file_stem(path, ".whl", &stem)) {
		if (!str_next(&stem, '-', &out->name) || !str_next(&stem, '-', &out->version))
			return false;
	} else if (is_sdist(path, &out->name)) {
		out->version = take_last_field(&out->name, '-');
	} else {
		return false;
	}
	out->name = str_from(python_name(arena, out->name));
	return pep440_is_valid(str_dup(arena, out->version));
}

const struct package_type pypi_type = {
	.name = "pypi",
	.is_lower_case = true,
	.purl_name = purl_name,
	.normalize_name = python_name,
	.compare_versions = pep440_compare,
	.versions_are_values = true,
	.osv_name = "PyPI",
	.recognize = recognize,
	.find = find,
};
