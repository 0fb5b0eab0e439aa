/* Python's distributions. */
#include "base/text/path.h"
#include "oci/tree/content.h"
#include "sbom/metadata/python.h"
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

const struct package_type pypi_type = {
	.name = "pypi",
	.is_lower_case = true,
	.purl_name = purl_name,
	.normalize_name = python_name,
	.compare_versions = pep440_compare,
	.versions_are_values = true,
	.osv_name = "PyPI",
	.find = find,
};
