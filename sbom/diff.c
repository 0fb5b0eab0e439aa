#include "sbom/diff.h"

#include "base/text/pairs.h"
#include "sbom/licenses/license.h"
#include "sbom/packages/table.h"
#include "sbom/versions/deb.h"

#include <ctype.h>

/* One component, while its counterpart is looked for. */
struct candidate {
	const char *key, *version;
	const char *variant; /* which of a version's files it is */
	struct strings qualifiers;
	version_order *order;
	const struct component *component;
	bool taken;
};

struct candidates {
	VEC_OF(struct candidate);
};

struct differ {
	struct arena *arena;
	const struct inventory *from, *to;
	struct package_changes changes;
};

/* Ranges and missing versions have no order, and come first. */
static int compare_versions(const struct candidate *a, const struct candidate *b)
{
	if (!a->component->version || !b->component->version)
		return COMPARE(!!a->component->version, !!b->component->version)
			       ?: strcmp(a->version, b->version);
	return streq(a->version, b->version) ? 0 : a->order(a->version, b->version);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = strcmp(a->key, b->key) ?: compare_versions(a, b);

	order = order ?: strcmp(a->version, b->version) ?: strcmp(a->variant, b->variant);
	return order ?: strcmp(a->component->purl, b->component->purl);
}

/* Where a type has no order of its own, "2.0-rc1" comes before "2.0", and "2.0-1" after it. */
static const char *with_tilde(struct arena *arena, const char *version)
{
	char *copy = arena_strdup(arena, version), *dash = strchr(copy, '-');

	if (dash && isalpha((unsigned char)dash[1]))
		*dash = '~';
	return copy;
}

static int compare_common_versions(const char *a, const char *b)
{
	AUTO(arena) scratch = { 0 };

	return deb_version_compare(with_tilde(&scratch, a), with_tilde(&scratch, b));
}

/* Every qualifier counts but those that say where a package was found or came from. */
static const char *variant_of(struct arena *arena, const struct purl *purl)
{
	const struct strings incidental =
		STRINGS("checksum", "distro", "download_url", "epoch", "file_name", "file_path",
			"package-id", "repository_id", "repository_url", "upstream", "vcs_url");
	struct strings kept = { 0 };

	vec_each (qualifier, &purl->qualifiers)
		if (!strings_contain(&incidental,
				     arena_copy(arena, *qualifier, strcspn(*qualifier, "="))))
			strings_push(arena, &kept, *qualifier);
	strings_sort_unique(&kept);
	return arena_printf(arena, "%s#%s", strings_join(arena, &kept, "&"), purl->subpath ?: "");
}

static struct candidate candidate_of(struct arena *arena, const struct component *component)
{
	const struct purl purl = purl_parts(arena, component->purl);
	/* Julia's packages of one name differ in their UUID, and Maven's in their classifier. */
	const char *key = arena_printf(arena, "%s %s %s",
				       package_key(arena, component->ecosystem, component->name),
				       pairs_get(&purl.qualifiers, "uuid") ?: "",
				       pairs_get(&purl.qualifiers, "classifier") ?: "");

	return (struct candidate){
		.key = key,
		.version = component_stated_version(component) ?: "",
		.variant = variant_of(arena, &purl),
		.qualifiers = purl.qualifiers,
		.order = package_type_named(component->ecosystem)->compare_versions
				 ?: compare_common_versions,
		.component = component,
	};
}

/* Some tools list a package once for each place where they found it. */
static bool is_repeat(const struct candidate *a, const struct candidate *b)
{
	return streq(a->key, b->key) && streq(a->version, b->version) &&
	       streq(a->variant, b->variant) &&
	       digest_eq(&a->component->artifact.digest, &b->component->artifact.digest);
}

static struct candidates list_candidates(struct arena *arena, const struct inventory *inventory)
{
	struct candidates list = { .items = arena_array(arena, struct candidate,
							inventory->components.len) };

	vec_each (component, &inventory->components)
		list.items[list.len++] = candidate_of(arena, component);
	vec_sort(&list, compare_candidates);
	for (size_t i = 1; i < list.len; i++)
		list.items[i].taken = is_repeat(&list.items[i - 1], &list.items[i]);
	return list;
}

static bool differ_where_known(const char *a, const char *b)
{
	return a && b && !streq(a, b);
}

static bool qualifiers_differ(const struct candidate *a, const struct candidate *b,
			      const char *name)
{
	return differ_where_known(pairs_get(&a->qualifiers, name), pairs_get(&b->qualifiers, name));
}

/* One version is built anew for each architecture, which each type has its own word for. */
static bool machines_differ(const struct differ *differ, const struct candidate *a,
			    const struct candidate *b)
{
	return differ_where_known(differ->from->architecture, differ->to->architecture) ||
	       qualifiers_differ(a, b, "arch") || qualifiers_differ(a, b, "platform") ||
	       qualifiers_differ(a, b, "subdir");
}

static bool hashes_differ(const struct component *a, const struct component *b)
{
	if (digest_is_set(&a->artifact.digest) && digest_is_set(&b->artifact.digest))
		return !digest_eq(&a->artifact.digest, &b->artifact.digest);
	return differ_where_known(a->other_hash, b->other_hash) &&
	       !strncmp(a->other_hash, b->other_hash, strcspn(a->other_hash, ":") + 1);
}

static const char *listed_licenses(struct arena *arena, const char *expression)
{
	struct strings terms = license_terms(arena, expression), listed = { 0 };

	vec_each (term, &terms)
		if (!starts_with(*term, LICENSE_REF))
			strings_push(arena, &listed, *term);
	return listed.len ? strings_join(arena, &listed, " ") : NULL;
}

/*
 * Two tools read different licences out of one package. One tool's two formats agree on the
 * listed licences, but not on operators or on the names that it makes up for the others.
 */
static bool licenses_differ(const struct differ *differ, const char *a, const char *b)
{
	const struct inventory *from = differ->from, *to = differ->to;
	AUTO(arena) scratch = { 0 };

	if (!differ_where_known(a, b) || differ_where_known(from->tool, to->tool))
		return false;
	if (streq(from->tool, "imgbuild") || !from->format || !to->format ||
	    *from->format == *to->format)
		return true;
	return differ_where_known(listed_licenses(&scratch, a), listed_licenses(&scratch, b));
}

/* Its licence is then the same, however it was read. But a download's is what a recipe says. */
static bool is_same_file(const struct component *a, const struct component *b)
{
	return digest_is_set(&a->artifact.digest) &&
	       digest_eq(&a->artifact.digest, &b->artifact.digest) &&
	       !package_type_named(a->ecosystem)->has_no_advisories;
}

static int64_t growth(const struct component *from, const struct component *to)
{
	if (!from || !to) {
		const struct component *only = from ?: to;

		return (int64_t)(only->size ?: only->artifact.size) * (to ? 1 : -1);
	}
	if (from->size && to->size)
		return (int64_t)(to->size - from->size);
	return from->artifact.size && to->artifact.size
		       ? (int64_t)(to->artifact.size - from->artifact.size)
		       : 0;
}

static void record(struct differ *differ, struct package_change change)
{
	change.growth = growth(change.from, change.to);
	differ->changes.counts[change.kind]++;
	vec_push(differ->arena, &differ->changes, change);
}

static bool is_same_version(const struct candidate *a, const struct candidate *b)
{
	return package_type_named(a->component->ecosystem)->versions_are_values
		       ? !compare_versions(a, b)
		       : streq(a->version, b->version);
}

static void pair(struct differ *differ, struct candidate *a, struct candidate *b)
{
	struct package_change change = { .from = a->component, .to = b->component };
	bool is_same_machine = !machines_differ(differ, a, b);

	a->taken = b->taken = true;
	change.license_changed = !is_same_file(change.from, change.to) &&
				 licenses_differ(differ, change.from->license, change.to->license);
	if (!is_same_version(a, b)) {
		bool ordered = version_has_order(change.to->ecosystem, change.from->version) &&
			       version_has_order(change.to->ecosystem, change.to->version);
		int order = ordered ? compare_versions(a, b) : 0;

		change.kind = order < 0	  ? CHANGE_UPGRADED
			      : order > 0 ? CHANGE_DOWNGRADED
					  : CHANGE_REPLACED;
	} else if (is_same_machine && qualifiers_differ(a, b, "build")) {
		change.kind = CHANGE_REPLACED;
	} else if (is_same_machine && hashes_differ(change.from, change.to)) {
		change.kind = CHANGE_REHASHED;
	} else if (change.license_changed) {
		change.kind = CHANGE_RELICENSED;
	} else {
		differ->changes.unchanged++;
		return;
	}
	record(differ, change);
}

/* The first @parts dotted parts of a version. */
static struct str series(const char *version, int parts)
{
	size_t len = strcspn(version, ".");

	while (--parts > 0 && version[len])
		len += 1 + strcspn(version + len + 1, ".");
	return (struct str){ version, len };
}

/* Each round pairs what the closer ones before it left over. */
enum closeness {
	SAME_VARIANT,
	SAME_VERSION,
	SAME_MINOR,
	SAME_MAJOR,
	SAME_NAME
};

static bool is_close(const struct candidate *a, const struct candidate *b, enum closeness closeness)
{
	int parts = closeness == SAME_MINOR ? 2 : 1;

	if (closeness == SAME_VARIANT)
		return streq(a->version, b->version) && streq(a->variant, b->variant);
	if (closeness == SAME_VERSION)
		return is_same_version(a, b);
	return closeness == SAME_NAME ||
	       str_eq(series(a->version, parts), series(b->version, parts));
}

/* Walks both sorted lists from the end, so that the newest versions find each other first. */
static void pair_round(struct differ *differ, const struct candidates *from,
		       const struct candidates *to, enum closeness closeness)
{
	for (size_t i = from->len, j = to->len; i && j;) {
		struct candidate *a = &from->items[i - 1], *b = &to->items[j - 1];

		if (a->taken || b->taken) {
			i -= a->taken;
			j -= b->taken;
		} else if (streq(a->key, b->key) && is_close(a, b, closeness)) {
			pair(differ, a, b);
		} else if (compare_candidates(a, b) > 0) {
			i--;
		} else {
			j--;
		}
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct package_change *a = left, *b = right;
	const struct component *x = package_change_subject(a), *y = package_change_subject(b);
	int order = COMPARE(a->kind, b->kind) ?: strcmp(x->ecosystem, y->ecosystem);

	return order ?: strcmp(x->name, y->name) ?: strcmp(x->purl, y->purl);
}

struct package_changes inventory_diff(struct arena *arena, const struct inventory *from,
				      const struct inventory *to)
{
	AUTO(arena) scratch = { 0 };
	struct candidates before = list_candidates(&scratch, from),
			  after = list_candidates(&scratch, to);
	struct differ differ = { .arena = arena, .from = from, .to = to };

	for (enum closeness closeness = SAME_VARIANT; closeness <= SAME_NAME; closeness++)
		pair_round(&differ, &before, &after, closeness);
	vec_each (candidate, &before)
		if (!candidate->taken)
			record(&differ, (struct package_change){ .kind = CHANGE_REMOVED,
								 .from = candidate->component });
	vec_each (candidate, &after)
		if (!candidate->taken)
			record(&differ, (struct package_change){ .kind = CHANGE_ADDED,
								 .to = candidate->component });
	vec_sort(&differ.changes, compare_changes);
	return differ.changes;
}
