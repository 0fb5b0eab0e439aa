/* What the signed scans found, and whether they examined enough for their silence to count. */
#include "gate/checks/checks.h"

#include "base/text/units.h"
#include "gate/checks/contents.h"
#include "sbom/advisories/aliases.h"
#include "sbom/packages/table.h"

struct scan {
	struct scan_result result;
	size_t blocking; /* how many of its findings the policy refuses */
};

struct scans {
	VEC_OF(struct scan);
};

static struct findings blocking(struct arena *arena, const struct vulnerability_rules *rules,
				const struct findings *findings)
{
	return findings_reaching(arena, findings, rules->fail_on, rules->ignore_unfixed);
}

/* Of two in one second, the one that found more counts as the later, or else the one that saw more.
 */
static int compare_scans(const void *left, const void *right)
{
	const struct scan *a = left, *b = right;
	int order = COMPARE(a->result.scanned_at, b->result.scanned_at);

	order = order ?: COMPARE(a->blocking, b->blocking);
	order = order ?: COMPARE(a->result.packages, b->result.packages);
	return order ?: COMPARE(a->result.database.date, b->result.database.date);
}

/* The oldest first. */
static bool read_scans(const struct gate_subject *subject, const struct check_results *results,
		       struct scans *out)
{
	const struct vulnerability_rules *rules = &subject->set->policy->vulnerabilities;
	struct attestations trusted =
		subject_require(subject, results, PREDICATE_SCAN, ROLE_SCANNER, "scan");

	vec_each (attestation, &trusted) {
		AUTO_JSON predicate = record_predicate(attestation->record);
		AUTO(error) err = { 0 };
		struct scan scan;

		if (!scan_result_parse(results->arena, predicate, &scan.result, &err)) {
			check_fail(results, "the scan is unreadable: %s", err.message);
			return false;
		}
		const struct timespec claimed = { .tv_sec = scan.result.scanned_at };

		scan.result.scanned_at =
			signer_date(attestation->signers[ROLE_SCANNER], claimed).tv_sec;
		scan.blocking = blocking(results->arena, rules, &scan.result.findings).len;
		vec_push(results->arena, out, scan);
	}
	vec_sort(out, compare_scans);
	return out->len;
}

/* The scanner read an SBOM unverified, so the scan counts only if that was the real one. */
static const struct inventory *find_scanned(const struct scan_result *scan,
					    const struct inventories *inventories)
{
	vec_each (inventory, inventories) {
		struct digest digest = inventory_digest(inventory);

		if (digest_eq(&digest, &scan->inventory))
			return inventory;
	}
	return NULL;
}

/* Fresh records of one ecosystem say nothing of another's. */
static const char *find_date_problem(const struct gate_subject *subject,
				     const struct scan_result *scan)
{
	struct arena *arena = subject->verification->arena;
	uint64_t max_age = subject->set->policy->vulnerabilities.max_age;
	const char *problem = subject_date_problem(subject, scan->scanned_at, max_age);

	if (problem)
		return arena_printf(arena, "the scan %s", problem);
	vec_each (facts, &scan->ecosystems)
		if ((problem = subject_date_problem(subject, facts->date, max_age)))
			return arena_printf(arena, "for %s, the scan's database %s", facts->name,
					    problem);
	problem = scan->ecosystems.len
			  ? NULL
			  : subject_date_problem(subject, scan->database.date, max_age);
	return problem ? arena_printf(arena, "the scan's database %s", problem) : NULL;
}

static bool knew_less(const struct scan_result *scan, const struct scan_result *other,
		      const char *type)
{
	if (!scan->ecosystems.len || !other->ecosystems.len)
		return scan->database.date < other->database.date;
	vec_each (own, &scan->ecosystems)
		vec_each (theirs, &other->ecosystems)
			if (streq(own->type, type) && streq(own->name, theirs->name) &&
			    own->date < theirs->date)
				return true;
	return false;
}

static bool suppresses(const struct scan_result *scan, const struct finding *wanted)
{
	vec_each (finding, &scan->suppressed)
		if (streq(finding->purl, wanted->purl) && finding_has_name(finding, wanted->id))
			return true;
	return false;
}

static bool is_only_in_another_sbom(const struct scan_result *newest, const char *purl)
{
	vec_each (gap, &newest->gaps)
		if (gap->kind == GAP_OTHER_SBOM && streq(gap->subject, purl))
			return true;
	return false;
}

/* Only a scan that looked at the package again, and knew at least as much, has a later word. */
static bool is_superseded(const struct finding *finding, const struct scan *found_by,
			  const struct scans *scans)
{
	const struct scan_result *newest = &scans->items[scans->len - 1].result;

	if (is_only_in_another_sbom(newest, finding->purl))
		return false;
	for (const struct scan *later = found_by + 1; later < scans->items + scans->len; later++) {
		const struct scan_result *scan = &later->result;

		if (!digest_eq(&scan->inventory, &newest->inventory) ||
		    strings_contain(&scan->unscanned, finding->purl))
			continue;
		if (!knew_less(scan, &found_by->result, finding->ecosystem) ||
		    suppresses(scan, finding))
			return true;
	}
	return false;
}

static void list_findings(struct arena *arena, const struct vulnerability_rules *rules,
			  const struct scans *scans, struct strings *problems)
{
	struct map listed = { 0 };

	for (size_t i = scans->len; i-- > 0;) {
		const struct scan *scan = &scans->items[i];
		const struct findings findings = blocking(arena, rules, &scan->result.findings);
		const char *note =
			i + 1 == scans->len
				? ""
				: arena_printf(arena,
					       " by the scan of %s, and no later one checked it "
					       "against advisories as new",
					       time_format(scan->result.scanned_at).text);

		vec_each (finding, &findings) {
			const char *line = arena_printf(
				arena, "%s %s has %s (%s, %s)", finding->package, finding->version,
				finding->id, severity_name(finding->severity),
				finding_remedy(arena, finding));

			if (!is_superseded(finding, scan, scans) && map_add(arena, &listed, line))
				strings_pushf(arena, problems, "%s%s", line, note);
		}
	}
}

static const char *package_identity(struct arena *arena, const struct component *component)
{
	return arena_printf(arena, "%s %s",
			    package_key(arena, component->ecosystem, component->name),
			    component->version ?: "");
}

/* The builder may have signed several SBOMs that differ, and a scan reads one. */
static void add_unscanned_sboms(struct arena *arena, const struct inventories *inventories,
				const struct inventory *scanned, struct coverage_gaps *gaps)
{
	struct map seen = { 0 };

	vec_each (component, &scanned->components)
		map_add(arena, &seen, package_identity(arena, component));
	vec_each (inventory, inventories)
		vec_each (component, &inventory->components)
			if (map_add(arena, &seen, package_identity(arena, component)))
				vec_push(arena, gaps,
					 { .kind = GAP_OTHER_SBOM,
					   .subject = component->purl,
					   .component = component });
}

static void judge_coverage(const struct check_results *results,
			   const struct vulnerability_rules *rules, const struct scan_result *scan,
			   const struct inventory *inventory, struct strings *problems)
{
	struct arena *arena = results->arena;
	struct coverage_gaps refused = { 0 }, accepted = { 0 };

	vec_each (gap, &scan->gaps)
		vec_push(arena, rules->complete || gap_needs_waiver(gap) ? &refused : &accepted,
			 *gap);
	const struct strings reasons = gaps_summary(arena, &refused),
			     warnings = gaps_summary(arena, &accepted);

	if (!scan->packages && !inventory_is_known_empty(inventory))
		strings_push(arena, problems, "the scan matched no package");
	vec_each (reason, &reasons)
		strings_pushf(arena, problems, "the scan left out %s", *reason);
	vec_each (warning, &warnings)
		check_warn(results, "the scan left out %s", *warning);
}

static void warn_of_doubts(const struct check_results *results,
			   const struct vulnerability_rules *rules, const struct scan_result *scan)
{
	size_t unrated = findings_count_unrated(&scan->findings);

	if (unrated && rules->fail_on != SEVERITY_UNKNOWN)
		check_warn(
			results,
			"the scan has %s of unknown severity; fail_on = \"unknown\" counts those",
			count_of(results->arena, unrated, "finding"));
	if (rules->max_age && scan->packages && !scan->ecosystems.len)
		check_warn(results, "the scan dates its database only as a whole; scan again to "
				    "hold each ecosystem to max_age");
}

static const char *describe_coverage(struct arena *arena, const struct scan_result *scan)
{
	const char *matched = arena_printf(arena, "matched %s", scan_share_matched(arena, scan));

	return scan->suppressed.len ? arena_printf(arena, "%s, and VEX suppressed %s", matched,
						   count_of(arena, scan->suppressed.len, "finding"))
				    : matched;
}

void check_vulnerabilities(const struct gate_subject *subject)
{
	const struct vulnerability_rules *rules = &subject->set->policy->vulnerabilities;
	const struct check_results results = subject_results(subject, "vulnerabilities");
	struct inventories inventories = { 0 };
	struct arena *arena = results.arena;
	struct strings problems = { 0 };
	struct scans scans = { 0 };

	if (!rules->required || !read_scans(subject, &results, &scans) ||
	    !contents_read(subject, &results, &inventories))
		return;
	struct scan_result *newest = &scans.items[scans.len - 1].result;
	const struct inventory *inventory = find_scanned(newest, &inventories);
	const char *date_problem = find_date_problem(subject, newest);

	if (!inventory) {
		check_fail(&results, "the scan covered other packages than the signed SBOM lists");
		return;
	}
	scan_find_gaps(arena, newest, inventory);
	add_unscanned_sboms(arena, &inventories, inventory, &newest->gaps);
	if (date_problem)
		strings_push(arena, &problems, date_problem);
	list_findings(arena, rules, &scans, &problems);
	judge_coverage(&results, rules, newest, inventory, &problems);
	warn_of_doubts(&results, rules, newest);
	struct check *check =
		problems.len ? contents_fail(&results, &problems)
			     : check_pass(&results, "nothing rated %s or worse in the scan of %s",
					  severity_name(rules->fail_on),
					  time_format(newest->scanned_at).text);

	check->detail =
		arena_printf(arena, "%s; %s", check->detail, describe_coverage(arena, newest));
}
