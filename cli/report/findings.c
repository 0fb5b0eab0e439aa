#include "cli/report/findings.h"

#include "base/text/units.h"
#include "sbom/advisories/aliases.h"

#include <inttypes.h>

#define MOST_CVES_SHOWN 3

static const char *severity_cell(struct arena *arena, const struct finding *finding)
{
	const char *name = severity_name(finding->severity);

	if (!finding->score)
		return name;
	/* Brackets set off a score that another rating outranked. */
	bool agrees = severity_of_score(finding->score) == finding->severity;

	return arena_printf(arena, agrees ? "%s %d.%d" : "%s (CVSS %d.%d)", name,
			    finding->score / 10, finding->score % 10);
}

/* People look a vulnerability up by its CVE id, whichever database reported it. */
static const char *cve_cell(struct arena *arena, const struct finding *finding)
{
	struct strings cves = finding_cves(arena, finding);

	if (cves.len == 1 && ends_with(finding->id, cves.items[0]))
		return NULL;
	return cves.len > MOST_CVES_SHOWN
		       ? arena_printf(arena, "%s and %zu more", cves.items[0], cves.len - 1)
		       : strings_join(arena, &cves, ", ");
}

struct table findings_table(struct arena *arena, const char *title, const struct findings *findings,
			    bool are_gone)
{
	static const enum tone tones[SEVERITIES] = { [SEVERITY_MEDIUM] = TONE_CAUTION,
						     [SEVERITY_HIGH] = TONE_BAD,
						     [SEVERITY_CRITICAL] = TONE_ALARM };
	struct table table = { .title = title,
			       .summary =
				       findings->len ? findings_summary(arena, findings) : "none" };
	bool are_suppressed = findings->len && findings->items[0].suppressed;

	table_name_columns(arena, &table,
			   &STRINGS("Severity", "Advisory", "Also", "Package", "Version",
				    "Fixed in", are_suppressed ? "Reason" : "Summary"));
	vec_each (finding, findings)
		table_add(arena, &table, are_gone ? TONE_GOOD : tones[finding->severity],
			  &STRINGS(severity_cell(arena, finding), finding->id,
				   cve_cell(arena, finding), finding->package, finding->version,
				   finding->fixed ?: finding_remedy(arena, finding),
				   finding->suppressed ?: finding->summary));
	return table;
}

struct table ecosystems_table(struct arena *arena, const struct scan_result *result)
{
	struct table table = { .title = "Matched",
			       .summary = count_of(arena, result->packages, "package"),
			       .numeric = 1 << 1 | 1 << 2 };

	table_name_columns(arena, &table,
			   &STRINGS("Ecosystem", "Packages", "Advisories", "Newest"));
	vec_each (facts, &result->ecosystems)
		table_add(arena, &table, TONE_PLAIN,
			  &STRINGS(facts->name, arena_printf(arena, "%" PRIu64, facts->packages),
				   arena_printf(arena, "%" PRIu64, facts->records),
				   facts->date ? cell_day(arena, facts->date) : "undated"));
	return table;
}

struct table gaps_table(struct arena *arena, const struct coverage_gaps *gaps)
{
	struct table table = { .title = "Not scanned",
			       .summary = arena_printf(arena, "%zu", gaps->len) };
	const struct strings lines = gaps_summary(arena, gaps);

	vec_each (line, &lines)
		table_add(arena, &table, TONE_CAUTION, &STRINGS(*line));
	return table;
}

const char *database_text(struct arena *arena, const struct database_facts *database)
{
	return arena_printf(arena, "%" PRIu64 " %s up to %s (%s)", database->records,
			    database->records == 1 ? "advisory" : "advisories",
			    cell_day(arena, database->date), cell_digest(arena, &database->digest));
}
