/* Alpine's packages, and those of the distributions that use apk. */
#include "sbom/versions/apk.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

/* NAME-VERSION-rN.apk */
static bool recognize(struct arena *arena UNUSED, const char *path, struct artifact_name *out)
{
	struct str stem;

	if (!file_stem(path, ".apk", &stem) ||
	    !split_name_version_release(stem, &out->name, &out->version))
		return false;
	return str_contains(out->version, "-r");
}

const struct package_type apk_type = {
	.name = "apk",
	.namespace = NAMESPACE_IS_VENDOR,
	.usual_vendor = "alpine",
	.is_lower_case = true,
	.compare_versions = apk_version_compare,
	.recognize = recognize,
};
