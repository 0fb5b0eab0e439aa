#include "sbom/advisories/coverage.h"

#include "sbom/advisories/ecosystems.h"
#include "sbom/advisories/subject.h"
#include "sbom/packages/table.h"

#define MOST_TITLES 3

static const struct {
	const char *word; /* in JSON */
	const char *reason;
} kinds[GAP_KINDS] = {
	[GAP_NO_PURL] = { "no-purl", "no purl that identifies it" },
	[GAP_NO_VERSION] = { "no-version", "no exact version" },
	[GAP_NO_RELEASE] = { "no-release", "no release of its distribution is named" },
	[GAP_UNSUPPORTED] = { "unsupported", "imgbuild does not match its ecosystem" },
	[GAP_NO_RECORDS] = { "no-records", "the database has no advisories for its ecosystem" },
	[GAP_DOWNLOAD] = { "download", "a download, git tree or loose file" },
	[GAP_IMAGE] = { "image", "an image whose packages are not listed" },
	[GAP_NO_ADVISORIES] = { "no-advisories", "OSV does not cover its type" },
	[GAP_UNRELEASED] = { "unreleased", "built from source, without a version" },
	[GAP_UNIDENTIFIED] = { "unidentified", "not listed in the SBOM" },
	[GAP_UNDECIDED] = { "undecided", "an advisory gives no versions to compare" },
	[GAP_OTHER_SBOM] = { "other-sbom", "listed only in another of the signed SBOMs" },
};

static bool is_download(const struct component *component)
{
	return strings_contain(&STRINGS("generic", "github", "gitlab", "bitbucket"),
			       component->ecosystem);
}

static bool is_image(const struct component *component)
{
	return streq(component->ecosystem, "oci") || streq(component->ecosystem, "docker");
}

bool inventory_lists_base(const struct inventory *inventory, const struct component *image)
{
	if (!is_image(image) || origin_kind(image->origin) != ORIGIN_BASE)
		return false;
	if (image->depends_on.len) /* Debian's packages are their files' origin themselves */
		return true;
	vec_each (component, &inventory->components)
		if (component->origin == image->origin && !is_image(component))
			return true;
	return false;
}

enum gap_kind component_gap(const struct inventory *inventory, const struct component *component)
{
	const char *type = component->ecosystem;
	AUTO(arena) scratch = { 0 };

	if (is_download(component))
		return GAP_DOWNLOAD;
	if (is_image(component))
		return GAP_IMAGE;
	if (streq(type, UNKNOWN_ECOSYSTEM))
		return GAP_NO_PURL;
	/* Of a type that is not in the table, nothing says that OSV has no records. */
	if (!package_type_named(type)->osv_name && !osv_needs_distribution(type))
		return streq(package_type_named(type)->name, type) ? GAP_NO_ADVISORIES
								   : GAP_UNSUPPORTED;
	if (!subject_ecosystem(&scratch, inventory, component))
		return subject_osv_name(inventory, component) ? GAP_NO_RELEASE : GAP_UNSUPPORTED;
	/* Every record of Maven's names the group. */
	if (streq(type, "maven") && !strpbrk(component->name, "/:"))
		return GAP_NO_PURL;
	/* Go records a version for every module but one that it compiled from a folder. */
	if (streq(type, "golang") && !component_stated_version(component) &&
	    !streq(component->name, "stdlib"))
		return GAP_UNRELEASED;
	return version_is_exact(type, component->version) ? GAP_NONE : GAP_NO_VERSION;
}

const char *waiver_for(struct arena *arena, const struct strings *waivers,
		       const struct inventory *inventory, const struct component *component)
{
	const char *type = component->ecosystem, *own = NULL;
	AUTO(arena) scratch = { 0 };

	vec_each (waiver, waivers) {
		struct str whole = str_from(*waiver), prefix, name;
		const char *ecosystem = subject_ecosystem(&scratch, inventory, component);

		if (str_is_nocase(whole, type) || osv_names_type(*waiver, type) ||
		    (ecosystem && strchr(ecosystem, ':') &&
		     str_is_nocase(str_from(osv_ecosystem_fold(&scratch, *waiver)), ecosystem)))
			return type;
		if (str_cut(whole, ':', &prefix, &name) && str_is_nocase(prefix, type) &&
		    streq(package_key(&scratch, type, name.ptr),
			  package_key(&scratch, type, component->name)))
			own = arena_printf(arena, "%s:%s", type, component->name);
	}
	return own;
}

bool gap_needs_waiver(const struct coverage_gap *gap)
{
	return gap->kind >= GAP_NO_PURL && gap->kind <= GAP_NO_RECORDS && !gap->waiver;
}

bool gap_may_hide(const struct coverage_gap *gap, const char *type)
{
	if (gap->kind != GAP_UNIDENTIFIED)
		return gap->kind == GAP_IMAGE;
	if (!gap->type) /* a distribution, of whichever type */
		return osv_needs_distribution(type);
	return streq(gap->type, type) || streq(gap->type, UNKNOWN_ECOSYSTEM);
}

static bool lists_distribution(const struct inventory *inventory)
{
	vec_each (component, &inventory->components)
		if (package_type_is_distributions(package_type_named(component->ecosystem)))
			return true;
	return false;
}

static struct coverage_gap gap_of_component(enum gap_kind kind, const struct component *component)
{
	return (struct coverage_gap){ .kind = kind,
				      .subject = component->purl,
				      .component = component };
}

void gaps_of_inventory(struct arena *arena, const struct inventory *inventory,
		       struct coverage_gaps *out)
{
	vec_each (component, &inventory->components)
		if (is_image(component) && !inventory_lists_base(inventory, component))
			vec_push(arena, out, gap_of_component(GAP_IMAGE, component));
	vec_each (unread, &inventory->gaps)
		vec_push(arena, out,
			 { .kind = GAP_UNIDENTIFIED,
			   .subject = arena_printf(arena, "%s (%s)", unread->path, unread->reason),
			   .type = unread->ecosystem });
	if (inventory->os.name && !lists_distribution(inventory))
		vec_push(arena, out,
			 { .kind = GAP_UNIDENTIFIED,
			   .subject =
				   arena_printf(arena, "the packages of %s", inventory->os.name) });
}

struct coverage_gaps gaps_of_scan(struct arena *arena, const struct inventory *inventory,
				  const struct strings *unscanned, const struct strings *waivers)
{
	AUTO(arena) scratch = { 0 };
	struct map left_out = { 0 };
	struct coverage_gaps gaps = { 0 };

	vec_each (purl, unscanned)
		map_add(&scratch, &left_out, *purl);
	vec_each (component, &inventory->components) {
		struct coverage_gap gap =
			gap_of_component(component_gap(inventory, component), component);

		if (!gap.kind && map_get(&left_out, component->purl))
			gap.kind = GAP_NO_RECORDS;
		if (!gap.kind || gap.kind == GAP_IMAGE)
			continue;
		gap.waiver = waiver_for(arena, waivers, inventory, component);
		vec_push(arena, &gaps, gap);
	}
	gaps_of_inventory(arena, inventory, &gaps);
	return gaps;
}

bool inventory_has_packages(const struct inventory *inventory)
{
	vec_each (component, &inventory->components)
		if (!is_download(component) && !is_image(component))
			return true;
	return false;
}

bool inventory_is_known_empty(const struct inventory *inventory)
{
	vec_each (component, &inventory->components)
		if (!is_download(component))
			return false;
	/* One that was found by searching a finished image has no format. */
	return streq(inventory->format, "lock") ||
	       (inventory->format && streq(inventory->tool, "imgbuild"));
}

const char *gap_reason(struct arena *arena, const struct coverage_gap *gap)
{
	return arena_printf(arena, "%s%s", kinds[gap->kind].reason, gap->waiver ? " (waived)" : "");
}

const char *gap_title(struct arena *arena, const struct coverage_gap *gap)
{
	const struct component *component = gap->component;

	if (!component)
		return gap->subject;
	const char *version = component_stated_version(component);

	return version && !is_image(component) && !is_download(component)
		       ? arena_printf(arena, "%s %s", component->name, version)
		       : component->name;
}

static void summarize(struct arena *arena, const struct coverage_gaps *gaps, enum gap_kind kind,
		      bool are_waived, struct strings *lines)
{
	const struct coverage_gap *first = NULL;
	struct strings titles = { 0 };
	size_t more = 0;

	vec_each (gap, gaps) {
		if (gap->kind != kind || !gap->waiver == are_waived)
			continue;
		first = first ?: gap;
		if (titles.len < MOST_TITLES)
			strings_push(arena, &titles, gap_title(arena, gap));
		else
			more++;
	}
	if (first)
		strings_pushf(arena, lines, "%s%s: %s", strings_join(arena, &titles, ", "),
			      more ? arena_printf(arena, " and %zu more", more) : "",
			      gap_reason(arena, first));
}

struct strings gaps_summary(struct arena *arena, const struct coverage_gaps *gaps)
{
	struct strings lines = { 0 };

	for (enum gap_kind kind = GAP_NO_PURL; kind < GAP_KINDS; kind++) {
		summarize(arena, gaps, kind, false, &lines);
		summarize(arena, gaps, kind, true, &lines);
	}
	return lines;
}

cJSON *gaps_to_json(const struct coverage_gaps *gaps)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (gap, gaps)
		json_append(list, JSON_OBJECT({ "subject", json_string(gap->subject) },
					      { "reason", json_string(kinds[gap->kind].word) },
					      { "waived", json_bool(gap->waiver) }));
	return list;
}
