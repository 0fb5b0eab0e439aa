/* What is in the image: denied packages and licences, and known vulnerabilities. */
#include "gate/checks/checks.h"

#include "base/text/units.h"
#include "sbom/advisories/scan_result.h"
#include "sbom/formats/reader.h"
#include "sbom/licenses/license.h"
#include "sbom/packages/table.h"

#include <fnmatch.h>

struct inventories {
	VEC_OF(struct inventory);
};

/* Every SBOM that the builder signed. Without any, or with one unreadable, the check fails. */
static bool read_inventories(const struct gate_subject *subject,
			     const struct check_results *results, struct inventories *out)
{
	struct attestations sboms = attestations_sboms(results->arena, subject->set);
	AUTO(error) err = { 0 };

	vec_each (attestation, &sboms) {
		struct inventory inventory;

		if (!sbom_parse(results->arena, attestation->record->statement, &inventory, &err)) {
			check_fail(results, "the SBOM is unreadable: %s", err.message);
			return false;
		}
		vec_push(results->arena, out, inventory);
	}
	if (out->items)
		return true;
	check_fail(results, "there is no SBOM that the builder signed");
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

static void fail_with_items(const struct check_results *results, const struct strings *items)
{
	struct check *check = check_fail(results, "%s", items->items[0]);

	if (items->len == 1)
		return;
	check->detail =
		arena_printf(results->arena, "%s, and %zu more", check->detail, items->len - 1);
	check->items = *items;
}

static void warn_of_unstated_licenses(const struct check_results *results,
				      const struct inventory *inventory)
{
	size_t unstated = 0;

	vec_each (component, &inventory->components)
		unstated += !component->license;
	if (unstated)
		check_warn(results, "the SBOM has no licence for %s",
			   count_of(results->arena, unstated, "package"));
}

void check_packages(const struct gate_subject *subject)
{
	const struct package_rules *rules = &subject->set->policy->packages;
	const struct check_results results = subject_results(subject, "packages");
	struct inventories inventories = { 0 };
	struct strings denied = { 0 };

	if ((!rules->deny.len && !rules->deny_licenses.len) ||
	    !read_inventories(subject, &results, &inventories))
		return;
	size_t count = inventories.items->components.len;

	if (rules->deny_licenses.len)
		warn_of_unstated_licenses(&results, inventories.items);
	vec_each (inventory, &inventories)
		vec_each (component, &inventory->components)
			find_denied(results.arena, rules, component, &denied);
	strings_sort_unique(&denied);
	if (denied.len)
		fail_with_items(&results, &denied);
	else
		check_pass(&results, "nothing is denied among %s",
			   count_of(results.arena, count, "package"));
}

static struct findings blocking(struct arena *arena, const struct vulnerability_rules *rules,
				const struct scan_result *scan)
{
	return findings_reaching(arena, &scan->findings, rules->fail_on, rules->ignore_unfixed);
}

/* The newest scan decides. Of two in one second, that is the one that found more. */
static bool read_newest_scan(const struct gate_subject *subject,
			     const struct check_results *results, struct scan_result *newest)
{
	const struct vulnerability_rules *rules = &subject->set->policy->vulnerabilities;
	struct attestations trusted =
		subject_demand(subject, results, PREDICATE_SCAN, ROLE_SCANNER, "scan");
	struct arena *arena = results->arena;

	vec_each (attestation, &trusted) {
		AUTO_JSON predicate = record_predicate(attestation->record);
		AUTO(error) err = { 0 };
		struct scan_result scan;

		if (!scan_result_parse(arena, predicate, &scan, &err)) {
			check_fail(results, "the scan is unreadable: %s", err.message);
			return false;
		}
		if (attestation == trusted.items || scan.scanned_at > newest->scanned_at ||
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

static void warn_of_gaps(const struct check_results *results, const struct scan_result *scan)
{
	size_t unrated = findings_count_unrated(&scan->findings);

	if (unrated)
		check_warn(
			results,
			"the scan has %s of unknown severity; fail_on = \"unknown\" counts those",
			count_of(results->arena, unrated, "finding"));
	if (scan->waived.len)
		check_warn(results, "the scan left out %s",
			   strings_join(results->arena, &scan->waived, ", "));
}

static void rule_on_findings(const struct check_results *results,
			     const struct vulnerability_rules *rules,
			     const struct scan_result *scan)
{
	struct findings findings = blocking(results->arena, rules, scan);
	struct strings lines = { 0 };

	vec_each (finding, &findings)
		strings_pushf(results->arena, &lines, "%s %s has %s (%s, %s%s)", finding->package,
			      finding->version, finding->id, severity_name(finding->severity),
			      finding->fixed ? "fixed in " : "no fix", finding->fixed ?: "");
	if (lines.len) {
		fail_with_items(results, &lines);
		return;
	}
	check_pass(results, "nothing rated %s or worse in the scan of %s",
		   severity_name(rules->fail_on), time_format(scan->scanned_at).text);
	warn_of_gaps(results, scan);
}

void check_vulnerabilities(const struct gate_subject *subject)
{
	const struct vulnerability_rules *rules = &subject->set->policy->vulnerabilities;
	const struct check_results results = subject_results(subject, "vulnerabilities");
	struct inventories inventories = { 0 };
	struct scan_result scan = { 0 };
	const char *problem;

	if (!rules->required || !read_newest_scan(subject, &results, &scan) ||
	    !read_inventories(subject, &results, &inventories))
		return;
	if (!scanned_one_of(&scan, &inventories))
		check_fail(&results, "the scan covered other packages than the signed SBOM lists");
	else if ((problem = subject_date_problem(subject, scan.scanned_at, rules->max_age)))
		check_fail(&results, "the scan %s", problem);
	else if ((problem = subject_date_problem(subject, scan.database.date, rules->max_age)))
		check_fail(&results, "the scan's database %s", problem);
	else
		rule_on_findings(&results, rules, &scan);
}
