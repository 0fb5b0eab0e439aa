/* The packages of Red Hat, SUSE and the other distributions that use RPM. */
#include "sbom/versions/rpm.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

/* NAME-VERSION-RELEASE.ARCHITECTURE.rpm */
static bool recognize(struct arena *arena UNUSED, const char *path, struct artifact_name *out)
{
	struct str stem;

	if (!file_stem(path, ".rpm", &stem) || !take_last_field(&stem, '.').len)
		return false;
	return split_name_version_release(stem, &out->name, &out->version);
}

const struct package_type rpm_type = {
	.name = "rpm",
	.namespace = NAMESPACE_IS_VENDOR,
	.compare_versions = rpm_version_compare,
	.versions_are_values = true,
	.recognize = recognize,
};
