/* conda's packages. OSV has no ecosystem for them. */
#include "sbom/versions/conda.h"
#include "base/text/path.h"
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

const struct package_type conda_type = {
	.name = "conda",
	.compare_versions = conda_version_compare,
	.versions_are_values = true,
	.recognize = recognize,
};
