#include "sbom/packages/table.h"

#include "base/text/path.h"
#include "sbom/versions/deb.h"
#include "sbom/versions/semver.h"

#define SHORTEST_COMMIT 12

#define TYPE(...) (&(const struct package_type){ __VA_ARGS__ })

extern const struct package_type deb_type, npm_type, pypi_type;

static const struct package_type *const types[] = {
	&deb_type,
	&npm_type,
	&pypi_type,

	/* Met only in other tools' SBOMs. */
	TYPE("alpm", .namespace = NAMESPACE_IS_VENDOR),
	TYPE("apk", .namespace = NAMESPACE_IS_VENDOR, .is_lower_case = true),
	TYPE("cargo", .compare_versions = semver_compare),
	TYPE("golang", .compare_versions = semver_compare),
	TYPE("rpm", .namespace = NAMESPACE_IS_VENDOR),

	/* Downloads, repositories and images. */
	TYPE("bitbucket", .is_lower_case = true, .has_no_advisories = true),
	TYPE("docker", .has_no_advisories = true),
	TYPE("generic", .has_no_advisories = true),
	TYPE("github", .is_lower_case = true, .has_no_advisories = true),
	TYPE("gitlab", .has_no_advisories = true),
	TYPE("oci", .is_lower_case = true, .has_no_advisories = true),
};

const struct package_type *package_type_named(const char *name)
{
	static const struct package_type unknown = { .name = "unknown" };

	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (streq(types[i]->name, name))
			return types[i];
	return &unknown;
}

const struct package_type *package_type_of_osv(const char *ecosystem)
{
	struct str name, release;
	bool has_release = str_cut(str_from(ecosystem), ':', &name, &release);

	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (types[i]->osv_name && str_is(name, types[i]->osv_name) &&
		    has_release == !!types[i]->osv_release)
			return types[i];
	return NULL;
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
	return package_type_named(type)->namespace == NAMESPACE_IS_VENDOR ||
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

bool packages_find(struct package_search *search, const struct package_type *only,
		   struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (!distribution_of_tree(search->arena, search->tree, search->store, &search->os, err))
		return false;
	search->entries = tree_list(&scratch, search->tree);
	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (types[i]->find && (!only || only == types[i]) && !types[i]->find(search, err))
			return false;
	search->entries = (struct entries){ 0 };
	vec_each (component, &search->found)
		component->purl = component->purl ?: plain_purl(search->arena, component);
	return true;
}
