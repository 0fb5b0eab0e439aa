#include "sbom/packages/table.h"

#include "base/text/encoding.h"
#include "base/text/path.h"
#include "sbom/versions/composer.h"
#include "sbom/versions/deb.h"
#include "sbom/versions/gem.h"
#include "sbom/versions/rpm.h"
#include "sbom/versions/semver.h"

#define SHORTEST_COMMIT 12

#define TYPE(...) (&(const struct package_type){ __VA_ARGS__ })

extern const struct package_type apk_type, cargo_type, conda_type, deb_type, golang_type,
	maven_type, npm_type, pypi_type, rpm_type;

const struct package_type *const package_types[] = {
	/* Distributions' packages. */
	&deb_type,
	&apk_type,
	&rpm_type,

	/* Languages' packages. */
	&conda_type,
	&pypi_type,
	&npm_type,
	&golang_type,
	&cargo_type,
	&maven_type,

	/* Met only in other tools' SBOMs. */
	TYPE("alpm", .namespace = NAMESPACE_IS_VENDOR, .compare_versions = rpm_version_compare),
	TYPE("composer", .osv_name = "Packagist", .normalize_name = name_in_lower_case,
	     .compare_versions = composer_version_compare),
	TYPE("cran", .osv_name = "CRAN", .compare_versions = numbers_compare),
	TYPE("gem", .osv_name = "RubyGems", .compare_versions = gem_version_compare),
	TYPE("hackage", .osv_name = "Hackage", .compare_versions = numbers_compare),
	TYPE("hex", .osv_name = "Hex", .normalize_name = name_in_lower_case,
	     .compare_versions = semver_compare),
	TYPE("nuget", .osv_name = "NuGet", .normalize_name = name_in_lower_case,
	     .compare_versions = nuget_version_compare),
	TYPE("pub", .osv_name = "Pub", .compare_versions = pub_version_compare),
	TYPE("swift", .osv_name = "SwiftURL", .normalize_name = name_in_lower_case,
	     .compare_versions = semver_compare),

	/* Downloads, repositories and images. */
	TYPE("bitbucket", .is_lower_case = true, .has_no_advisories = true),
	TYPE("docker", .has_no_advisories = true),
	TYPE("generic", .has_no_advisories = true),
	TYPE("github", .is_lower_case = true, .has_no_advisories = true),
	TYPE("gitlab", .has_no_advisories = true),
	TYPE("oci", .is_lower_case = true, .has_no_advisories = true),
	NULL,
};

const struct package_type *package_type_named(const char *name)
{
	static const struct package_type unknown = { .name = "unknown" };

	for (size_t i = 0; package_types[i]; i++)
		if (streq(package_types[i]->name, name))
			return package_types[i];
	return &unknown;
}

const struct package_type *package_type_of_osv(const char *ecosystem)
{
	struct str rest = str_from(ecosystem), name = str_take_until(&rest, ":");

	for (size_t i = 0; package_types[i]; i++)
		if (package_types[i]->osv_name && str_is(name, package_types[i]->osv_name))
			return package_types[i];
	return NULL;
}

bool package_type_is_distributions(const struct package_type *type)
{
	return type->namespace == NAMESPACE_IS_VENDOR;
}

const char *package_key(struct arena *arena, const char *type, const char *name)
{
	const struct package_type *known = package_type_named(type);

	return arena_printf(arena, "%s/%s", type,
			    known->normalize_name ? known->normalize_name(arena, str_from(name))
						  : name);
}

version_order *ecosystem_order(const char *type)
{
	return package_type_named(type)->compare_versions ?: deb_version_compare;
}

bool version_has_order(const char *type, const char *version)
{
	if (!version || starts_with(version, "sha256:"))
		return false;
	return package_type_is_distributions(package_type_named(type)) ||
	       strlen(version) < SHORTEST_COMMIT || !consists_of(version, DIGITS "abcdef") ||
	       consists_of(version, DIGITS);
}

const char *component_upstream_version(struct arena *arena, const struct component *component)
{
	const struct package_type *type = package_type_named(component->ecosystem);

	return component->version && type->upstream_version
		       ? type->upstream_version(arena, component->version)
		       : component->version;
}

void purl_normalize(struct arena *arena, struct purl *purl)
{
	const struct package_type *type = package_type_named(purl->type);

	if (type->is_lower_case)
		purl->name = lowercase(arena, str_from(purl->name));
	if (type->is_lower_case && purl->namespace)
		purl->namespace = lowercase(arena, str_from(purl->namespace));
	if (type->purl_name)
		purl->name = type->purl_name(arena, purl->name);
}

bool purl_parse(struct arena *arena, const char *text, struct purl *out, struct error *err)
{
	if (!purl_decode(arena, text, out, err))
		return false;
	purl_normalize(arena, out);
	return true;
}

struct purl purl_parts(struct arena *arena, const char *text)
{
	AUTO(error) ignored = { 0 };
	struct purl purl;

	return text && purl_parse(arena, text, &purl, &ignored) ? purl : (struct purl){ 0 };
}

const char *purl_package_name(struct arena *arena, const struct purl *purl)
{
	if (!purl->namespace || package_type_named(purl->type)->namespace == NAMESPACE_IS_VENDOR)
		return purl->name;
	return arena_printf(arena, "%s/%s", purl->namespace, purl->name);
}

const char *plain_purl(struct arena *arena, const struct component *component)
{
	const struct package_type *type = package_type_named(component->ecosystem);
	struct purl purl = { .type = component->ecosystem,
			     .namespace = type->usual_vendor,
			     .name = component->name,
			     .version = component->version };

	if (type->namespace == NAMESPACE_IS_PART_OF_NAME && strchr(purl.name, '/')) {
		purl.namespace = path_parent(arena, purl.name);
		purl.name = path_name(purl.name);
	}
	purl_normalize(arena, &purl);
	return purl_format(arena, &purl);
}

bool package_recognize(struct arena *arena, const char *url_path, struct component *out)
{
	AUTO(arena) scratch = { 0 };
	struct str rest = str_from(url_path);

	str_take(&rest, "/");
	const char *decoded = percent_decode(&scratch, str_take_until(&rest, "?#"));

	if (!decoded)
		return false;
	const char *path = arena_printf(&scratch, "/%s", decoded);

	for (size_t i = 0; package_types[i]; i++) {
		struct artifact_name found = { 0 };

		if (!package_types[i]->recognize ||
		    !package_types[i]->recognize(&scratch, path, &found) || !found.name.len ||
		    !found.version.len)
			continue;
		*out = (struct component){ .ecosystem = package_types[i]->name,
					   .name = str_dup(arena, found.name),
					   .version = str_dup(arena, found.version) };
		out->purl = plain_purl(arena, out);
		return true;
	}
	return false;
}
