/* Python's distributions. */
#include "base/text/path.h"
#include "oci/tree/content.h"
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

static bool is_record(const struct tree_entry *file)
{
	/* What lies there came in a Debian package, which is listed already. */
	return S_ISREG(file->mode) && ends_with(file->path, ".dist-info/METADATA") &&
	       !path_is_within(file->path, "/usr/lib/python3/dist-packages");
}

static bool find(struct package_search *search, struct error *err)
{
	vec_each (file, &search->entries) {
		AUTO(arena) scratch = { 0 };
		struct str text;

		if (!is_record(*file))
			continue;
		if (!content_read(&scratch, search->store, *file, &text, err))
			return fail_within(err, "%s", (*file)->path);
		const struct component component = {
			.ecosystem = "pypi",
			.name = metadata_value(search->arena, text, "Name"),
			.version = metadata_value(search->arena, text, "Version")
		};

		if (component.name && component.version)
			vec_push(search->arena, &search->found, component);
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
