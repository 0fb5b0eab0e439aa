/* Debian's packages, and those of the distributions that use dpkg. */
#include "sbom/versions/deb.h"
#include "sbom/metadata/deb822.h"
#include "sbom/metadata/deb_copyright.h"
#include "sbom/metadata/dpkg_database.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

#include <sys/stat.h>

struct description {
	struct arena *scratch;
	struct package_search *search;
	struct catalog installed;
	struct map licenses; /* by the copyright file's digest, which a source's packages share */
};

/* grype finds advisories by "upstream" and "distro". */
static const char *package_purl(struct arena *arena, const struct linux_distribution *os,
				const struct deb_package *package)
{
	struct purl purl = { DEB_ECOSYSTEM, os->name ?: "debian", package->name, package->version };

	strings_pushf(arena, &purl.qualifiers, "arch=%s", package->architecture);
	if (os->name && os->version)
		strings_pushf(arena, &purl.qualifiers, "distro=%s-%s", os->name, os->version);
	if (!streq(package->source_version, package->version))
		strings_pushf(arena, &purl.qualifiers, "upstream=%s@%s", package->source,
			      package->source_version);
	else if (!streq(package->source, package->name))
		strings_pushf(arena, &purl.qualifiers, "upstream=%s", package->source);
	return purl_format(arena, &purl);
}

static bool find_license(struct description *job, const char *name, const char **out,
			 struct error *err)
{
	const struct package_search *search = job->search;
	const struct tree_entry *file = tree_follow(
		search->tree, arena_printf(job->scratch, "/usr/share/doc/%s/copyright", name));
	AUTO(arena) scratch = { 0 };
	struct str text;

	if (!file || !S_ISREG(file->mode))
		return true;
	struct str key = { (const char *)&file->content.digest, sizeof(struct digest) };

	if ((*out = map_get_str(&job->licenses, key)))
		return true;
	if (!content_read(&scratch, search->store, file, &text, err))
		return false;
	*out = copyright_license(search->arena, text);
	map_put_str(job->scratch, &job->licenses, key, *out);
	return true;
}

static const char *homepage_of(struct arena *arena, struct str stanza)
{
	const char *url = deb822_unfold(arena, deb822_get(stanza, "Homepage"));

	return url && strstr(url, "://") && !strpbrk(url, " <>") ? url : NULL;
}

static bool describe_package(struct description *job, const struct deb_package *package,
			     struct str stanza, struct component *out, struct error *err)
{
	const struct linux_distribution *os = &job->search->os;
	struct relations needs = deb_package_needs(job->scratch, package);
	struct arena *arena = job->search->arena;

	*out = (struct component){
		.ecosystem = DEB_ECOSYSTEM,
		.name = package->name,
		.version = package->version,
		.purl = package_purl(arena, os, package),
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
			strings_push(arena, &out->depends_on,
				     arena_strdup(arena, package_purl(job->scratch, os, provider)));
	}
	return find_license(job, package->name, &out->license, err);
}

static bool find(struct package_search *search, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct description job = { .scratch = &scratch, .search = search };
	struct strings stanzas = { 0 };

	if (!dpkg_read_stanzas(&scratch, search->tree, search->store, &stanzas, err) ||
	    !dpkg_parse_installed(search->arena, &stanzas, &job.installed, err))
		return false;
	for (size_t i = 0; i < stanzas.len; i++) {
		struct component component;

		if (!describe_package(&job, job.installed.all.items[i], str_from(stanzas.items[i]),
				      &component, err))
			return false;
		vec_push(search->arena, &search->found, component);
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
