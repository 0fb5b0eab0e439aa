/* Debian's packages, and those of the distributions that use dpkg. */
#include "sbom/versions/deb.h"
#include "base/text/path.h"
#include "sbom/metadata/deb822.h"
#include "sbom/metadata/dpkg_database.h"
#include "sbom/packages/deb_licenses.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

struct description {
	struct arena *scratch;
	struct package_search *search;
	struct catalog installed;
	struct strings stanzas, paths; /* of each of those */
	struct map purls; /* by the bytes of the package, since most are needed many times */
};

/* grype finds advisories by "upstream" and "distro". */
static const char *package_purl(const struct package_search *search,
				const struct deb_package *package)
{
	struct arena *arena = search->arena;
	struct purl purl = { .type = DEB_ECOSYSTEM,
			     .namespace = search->found->os.name ?: "debian",
			     .name = package->name,
			     .version = package->version,
			     .qualifiers = search_qualifiers(search, package->architecture) };

	if (!streq(package->source_version, package->version))
		strings_pushf(arena, &purl.qualifiers, "upstream=%s@%s", package->source,
			      package->source_version);
	else if (!streq(package->source, package->name))
		strings_pushf(arena, &purl.qualifiers, "upstream=%s", package->source);
	return purl_format(arena, &purl);
}

static const char *purl_of(struct description *job, const struct deb_package *package)
{
	const struct str key = { .ptr = (const char *)package, .len = sizeof(*package) };

	if (!map_get_str(&job->purls, key))
		map_put_str(job->scratch, &job->purls, key, package_purl(job->search, package));
	return map_get_str(&job->purls, key);
}

static const char *homepage_of(struct arena *arena, struct str stanza)
{
	const char *url = deb822_unfold(arena, deb822_get(stanza, "Homepage"));

	return url && strstr(url, "://") && !strpbrk(url, " <>") ? url : NULL;
}

static void describe_package(struct description *job, const struct deb_package *package,
			     struct str stanza, struct component *out)
{
	struct relations needs = deb_package_needs(job->scratch, package);
	struct arena *arena = job->search->arena;

	*out = (struct component){
		.ecosystem = DEB_ECOSYSTEM,
		.name = package->name,
		.version = package->version,
		.purl = purl_of(job, package),
		.source_name = package->source,
		.source_version = package->source_version,
		.supplier = deb822_unfold(arena, deb822_get(stanza, "Maintainer")),
		.homepage = homepage_of(arena, stanza),
		.summary =
			deb822_unfold(arena, deb822_first_line(deb822_get(stanza, "Description"))),
		.origin = origin_of_package(DEB_ECOSYSTEM, package->name),
	};
	vec_each (need, &needs) {
		const struct deb_package *provider =
			catalog_first_satisfying(job->scratch, &job->installed, need);

		if (provider)
			strings_push(arena, &out->depends_on, purl_of(job, provider));
	}
}

static bool read_status(struct description *job, const char *path, struct error *err)
{
	struct package_search *search = job->search;
	struct str text;

	if (!tree_read_file(job->scratch, search->tree, search->store, path, &text, err))
		return search_absorb_error(search, DEB_ECOSYSTEM, path, err);
	for (struct str stanza; dpkg_next_installed(&text, &stanza);) {
		struct deb_package package = { 0 };

		if (!deb_package_parse(search->arena, stanza, &package, err)) {
			if (!search_absorb_error(search, DEB_ECOSYSTEM, path, err))
				return false;
			continue;
		}
		catalog_add(job->scratch, &job->installed,
			    arena_copy(job->scratch, &package, sizeof(package)));
		strings_push(job->scratch, &job->stanzas, str_dup(job->scratch, stanza));
		strings_push(job->scratch, &job->paths, path);
	}
	return true;
}

/* Debian's policy keeps these for libraries that are packaged one by one. */
static bool is_in_library_folder(const char *path)
{
	return path_is_within(path, "/usr/lib/python3/dist-packages") ||
	       path_is_within(path, "/usr/share/nodejs") || path_is_within(path, "/usr/share/java");
}

/*
 * dpkg does not record where a package came from, and no advisory of the distribution is about a
 * third party's. In doubt its files are searched, which can only list too much.
 */
static bool is_distributions_own(const struct component *component)
{
	const char *maintainer = component->supplier ?: "";

	return strcasestr(maintainer, "debian") || strcasestr(maintainer, "ubuntu");
}

static bool note_files(struct package_search *search, const struct deb_package *package,
		       bool is_own, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings paths = { 0 };

	if (!dpkg_read_paths(&scratch, search->tree, search->store, package, &paths, err))
		return search_absorb_error(search, DEB_ECOSYSTEM, DPKG_FOLDER "/info", err);
	vec_each (path, &paths)
		if (is_own || is_in_library_folder(*path))
			search_note_owned(search, *path);
	return true;
}

static bool find(struct package_search *search, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct description job = { .scratch = &scratch, .search = search };
	struct strings files = dpkg_status_files(&scratch, search->tree), licenses;

	vec_each (path, &files)
		if (!read_status(&job, *path, err))
			return false;
	if (!deb_licenses_find(search, &job.installed.all, &licenses, err))
		return false;
	for (size_t i = 0; i < job.stanzas.len; i++) {
		const struct deb_package *package = job.installed.all.items[i];
		const struct package_file file = { .search = search,
						   .type = DEB_ECOSYSTEM,
						   .entry = tree_follow(search->tree,
									job.paths.items[i]) };
		struct component component;

		describe_package(&job, package, str_from(job.stanzas.items[i]), &component);
		component.license = licenses.items[i];
		search_add(&file, component);
		if (search->wants_owners &&
		    !note_files(search, package, is_distributions_own(&component), err))
			return false;
	}
	return true;
}

static const char *upstream_version(struct arena *arena, const char *version)
{
	const char *colon = strchr(version, ':');

	version = colon ? colon + 1 : version;
	return arena_copy(arena, version, strcspn(version, "+~-"));
}

/* NAME_VERSION_ARCHITECTURE.deb. Archives leave the epoch out. */
static bool recognize(struct arena *arena UNUSED, const char *path, struct artifact_name *out)
{
	if (!file_stem(path, ".deb", &out->name) || !take_last_field(&out->name, '_').len)
		return false;
	out->version = take_last_field(&out->name, '_');
	return true;
}

const struct package_type deb_type = {
	.name = DEB_ECOSYSTEM,
	.namespace = NAMESPACE_IS_VENDOR,
	.usual_vendor = "debian",
	.is_lower_case = true,
	.compare_versions = deb_version_compare,
	.versions_are_values = true,
	.upstream_version = upstream_version,
	.recognize = recognize,
	.find = find,
};
