/* What is in the image: denied packages and licences, and known vulnerabilities. */
#include "gate/checks/checks.h"

#include "base/text/units.h"
#include "sbom/advisories/scan_result.h"
#include "sbom/ecosystem.h"
#include "sbom/formats/reader.h"
#include "sbom/licenses/license.h"

#include <fnmatch.h>

struct inventories {
	VEC_OF(struct inventory);
};

/* Every SBOM that the builder signed. Without any, or with one unreadable, the check fails. */
static bool read_inventories(const struct docket *docket, const struct ruling *ruling,
			     struct inventories *out)
{
	struct exhibits sboms = dossier_sboms(ruling->arena, docket->dossier);
	AUTO(error) err = { 0 };

	vec_each (exhibit, &sboms) {
		struct inventory inventory;

		if (!sbom_parse(ruling->arena, exhibit->record->statement, &inventory, &err)) {
			ruling_fail(ruling, "the SBOM is unreadable: %s", err.message);
			return false;
		}
		vec_push(ruling->arena, out, inventory);
	}
	if (out->items)
		return true;
	ruling_fail(ruling, "there is no SBOM that the builder signed");
	return false;
}

static bool is_denied_name(struct arena *arena, const struct component *component,
			   const char *pattern)
{
	const char *ecosystem = component->ecosystem;

	return fnmatch(package_key(arena, ecosystem, pattern),
		       package_key(arena, ecosystem, component->name), FNM_CASEFOLD) == 0 ||
	       fnmatch(pattern, component->name, FNM_CASEFOLD) == 0;
}

/* People write "GPL-3.0" for what SPDX splits into "-only" and "-or-later". */
static bool is_denied_license(struct arena *arena, const char *license, const char *pattern)
{
	struct str family = str_from(license);

	if (!str_eat_suffix(&family, "-only") && !str_eat_suffix(&family, "-or-later"))
		str_eat_suffix(&family, "+");
	return fnmatch(pattern, license, FNM_CASEFOLD) == 0 ||
	       fnmatch(pattern, str_dup(arena, family), FNM_CASEFOLD) == 0;
}

static void find_denied(struct arena *arena, const struct package_rules *rules,
			const struct component *component, struct strings *denied)
{
	struct strings licenses = license_terms(arena, component->license);
	const char *version = component->version ?: "(no version)";

	vec_each (pattern, &rules->deny)
		if (is_denied_name(arena, component, *pattern))
			strings_pushf(arena, denied, "%s %s is denied", component->name, version);
	vec_each (license, &licenses)
		vec_each (pattern, &rules->deny_licenses)
			if (is_denied_license(arena, *license, *pattern))
				strings_pushf(arena, denied, "%s %s is under %s", component->name,
					      version, *license);
}

static void fail_with_items(const struct ruling *ruling, const struct strings *items)
{
	struct check *check = ruling_fail(ruling, "%s", items->items[0]);

	if (items->len == 1)
		return;
	check->detail =
		arena_printf(ruling->arena, "%s, and %zu more", check->detail, items->len - 1);
	check->items = *items;
}

static void warn_of_unstated_licenses(const struct ruling *ruling,
				      const struct inventory *inventory)
{
	size_t unstated = 0;

	vec_each (component, &inventory->components)
		unstated += !component->license;
	if (unstated)
		ruling_warn(ruling, "the SBOM has no licence for %s",
			    count_of(ruling->arena, unstated, "package"));
}

void check_packages(const struct docket *docket)
{
	const struct package_rules *rules = &docket->dossier->policy->packages;
	const struct ruling ruling = docket_ruling(docket, "packages");
	struct inventories inventories = { 0 };
	struct strings denied = { 0 };

	if ((!rules->deny.len && !rules->deny_licenses.len) ||
	    !read_inventories(docket, &ruling, &inventories))
		return;
	size_t count = inventories.items->components.len;

	if (rules->deny_licenses.len)
		warn_of_unstated_licenses(&ruling, inventories.items);
	vec_each (inventory, &inventories)
		vec_each (component, &inventory->components)
			find_denied(ruling.arena, rules, component, &denied);
	strings_sort_unique(&denied);
	if (denied.len)
		fail_with_items(&ruling, &denied);
	else
		ruling_pass(&ruling, "nothing is denied among %s",
			    count_of(ruling.arena, count, "package"));
}

static struct findings blocking(struct arena *arena, const struct vulnerability_rules *rules,
				const struct scan_result *scan)
{
	return findings_reaching(arena, &scan->findings, rules->fail_on, rules->ignore_unfixed);
}

/* The newest scan decides. Of two in one second, that is the one that found more. */
static bool read_newest_scan(const struct docket *docket, const struct ruling *ruling,
			     struct scan_result *newest)
{
	const struct vulnerability_rules *rules = &docket->dossier->policy->vulnerabilities;
	struct exhibits trusted =
		docket_demand(docket, ruling, PREDICATE_SCAN, ROLE_SCANNER, "scan");
	struct arena *arena = ruling->arena;

	vec_each (exhibit, &trusted) {
		AUTO_JSON predicate = record_predicate(exhibit->record);
		AUTO(error) err = { 0 };
		struct scan_result scan;

		if (!scan_result_parse(arena, predicate, &scan, &err)) {
			ruling_fail(ruling, "the scan is unreadable: %s", err.message);
			return false;
		}
		if (exhibit == trusted.items || scan.scanned_at > newest->scanned_at ||
		    (scan.scanned_at == newest->scanned_at &&
		     blocking(arena, rules, &scan).len > blocking(arena, rules, newest).len))
			*newest = scan;
	}
	return trusted.len;
}

/* The scanner read an SBOM unverified, so the scan counts only if that was the real one. */
static bool scanned_one_of(const struct scan_result *scan, const struct inventories *inventories)
{
	vec_each (inventory, inventories) {
		struct digest digest = inventory_digest(inventory);

		if (digest_eq(&digest, &scan->inventory))
			return true;
	}
	return false;
}

static void warn_of_gaps(const struct ruling *ruling, const struct scan_result *scan)
{
	size_t unrated = findings_count_unrated(&scan->findings);

	if (unrated)
		ruling_warn(
			ruling,
			"the scan has %s of unknown severity; fail_on = \"unknown\" counts those",
			count_of(ruling->arena, unrated, "finding"));
	if (scan->waived.len)
		ruling_warn(ruling, "the scan left out %s",
			    strings_join(ruling->arena, &scan->waived, ", "));
}

static void rule_on_findings(const struct ruling *ruling, const struct vulnerability_rules *rules,
			     const struct scan_result *scan)
{
	struct findings findings = blocking(ruling->arena, rules, scan);
	struct strings lines = { 0 };

	vec_each (finding, &findings)
		strings_pushf(ruling->arena, &lines, "%s %s has %s (%s, %s%s)", finding->package,
			      finding->version, finding->id, severity_name(finding->severity),
			      finding->fixed ? "fixed in " : "no fix", finding->fixed ?: "");
	if (lines.len) {
		fail_with_items(ruling, &lines);
		return;
	}
	ruling_pass(ruling, "nothing rated %s or worse in the scan of %s",
		    severity_name(rules->fail_on), time_format(scan->scanned_at).text);
	warn_of_gaps(ruling, scan);
}

void check_vulnerabilities(const struct docket *docket)
{
	const struct vulnerability_rules *rules = &docket->dossier->policy->vulnerabilities;
	const struct ruling ruling = docket_ruling(docket, "vulnerabilities");
	struct inventories inventories = { 0 };
	struct scan_result scan = { 0 };
	const char *problem;

	if (!rules->required || !read_newest_scan(docket, &ruling, &scan) ||
	    !read_inventories(docket, &ruling, &inventories))
		return;
	if (!scanned_one_of(&scan, &inventories))
		ruling_fail(&ruling, "the scan covered other packages than the signed SBOM lists");
	else if ((problem = docket_date_problem(docket, scan.scanned_at, rules->max_age)))
		ruling_fail(&ruling, "the scan %s", problem);
	else if ((problem = docket_date_problem(docket, scan.database.date, rules->max_age)))
		ruling_fail(&ruling, "the scan's database %s", problem);
	else
		rule_on_findings(&ruling, rules, &scan);
}
