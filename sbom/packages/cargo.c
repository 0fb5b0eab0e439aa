/* Rust's crates. */
#include "base/text/path.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"
#include "sbom/versions/semver.h"

/* A registry holds only one of the names that differ in case, "-" or "_". */
static const char *normalize_name(struct arena *arena, struct str name)
{
	char *copy = lowercase(arena, name);

	for (char *at = copy; (at = strchr(at, '_'));)
		*at = '-';
	return copy;
}

/* NAME-VERSION.crate, or crates/NAME/VERSION/download */
static bool recognize(struct arena *arena UNUSED, const char *path, struct artifact_name *out)
{
	struct str rest = str_from(path);

	if (path_matches("/**/*/[0-9]*.*.*/download", path)) {
		take_last_field(&rest, '/');
		out->version = take_last_field(&rest, '/');
		out->name = take_last_field(&rest, '/');
		return str_contains(rest, "crates") || str_contains(rest, "/dl");
	}
	if (!file_stem(path, ".crate", &rest))
		return false;
	/* Either may hold hyphens, but a name holds no dot. */
	struct str after = rest;

	out->name = str_take_until(&after, ".");
	if (!take_last_field(&out->name, '-').len)
		return false;
	out->version = str_skip(rest, out->name.len + 1);
	return true;
}

const struct package_type cargo_type = {
	.name = "cargo",
	.normalize_name = normalize_name,
	.compare_versions = semver_compare,
	.osv_name = "crates.io",
	.recognize = recognize,
};
