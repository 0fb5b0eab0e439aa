#include "sbom/advisories/scan_result.h"

#include "base/product.h"
#include "base/text/units.h"

#include <inttypes.h>
#include <math.h>

#define MALWARE_PREFIX "MAL-"

static const char *const raters[] = { [RATED_BY_ADVISORY] = "advisory",
				      [RATED_BY_DISTRIBUTION] = "distribution",
				      [RATED_AS_MALWARE] = "malware" };

bool finding_is_named_as_malware(const struct finding *finding)
{
	vec_each (alias, &finding->aliases)
		if (starts_with(*alias, MALWARE_PREFIX))
			return true;
	return starts_with(finding->id, MALWARE_PREFIX);
}

void finding_mark_as_malware(struct finding *finding)
{
	finding->rated_by = RATED_AS_MALWARE;
	finding->severity = SEVERITY_CRITICAL;
}

const char *finding_remedy(struct arena *arena, const struct finding *finding)
{
	if (finding->rated_by == RATED_AS_MALWARE)
		return "malware";
	return finding->fixed ? arena_printf(arena, "fixed in %s", finding->fixed) : "no fix";
}

void scan_find_gaps(struct arena *arena, struct scan_result *result,
		    const struct inventory *inventory)
{
	result->gaps = gaps_of_scan(arena, inventory, &result->unscanned, &result->waived);
	vec_each (finding, &result->undecided)
		vec_push(arena, &result->gaps,
			 { .kind = GAP_UNDECIDED,
			   .subject = arena_printf(arena, "%s in %s %s", finding->id,
						   finding->package, finding->version) });
}

const char *scan_share_matched(struct arena *arena, const struct scan_result *result)
{
	uint64_t total = result->packages;

	vec_each (gap, &result->gaps)
		total += gap->component != NULL;
	if (total == result->packages)
		return count_of(arena, total, "package");
	return arena_printf(arena, "%" PRIu64 " of %s", result->packages,
			    count_of(arena, total, "package"));
}

static cJSON *finding_to_json(const struct finding *finding)
{
	return JSON_OBJECT(
		{ "id", json_string(finding->id) }, { "aliases", json_strings(&finding->aliases) },
		{ "package", json_string(finding->package) },
		{ "version", json_string(finding->version) },
		{ "fixed", json_string(finding->fixed) ?: cJSON_CreateNull() },
		{ "severity", json_string(severity_name(finding->severity)) },
		{ "rated_by", json_string(raters[finding->rated_by]) },
		{ "score", finding->score ? cJSON_CreateNumber(finding->score / 10.0) : NULL },
		{ "ecosystem", json_string(finding->ecosystem) },
		{ "source", json_string(finding->source) }, { "purl", json_string(finding->purl) },
		{ "summary", json_string(finding->summary) },
		{ "reason", json_string(finding->suppressed) });
}

cJSON *findings_to_json(const struct findings *findings)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (finding, findings)
		json_append(list, finding_to_json(finding));
	return list;
}

cJSON *database_facts_to_json(const struct database_facts *database)
{
	return JSON_OBJECT({ "digest", json_digest(&database->digest) },
			   { "date", json_string(time_format(database->date).text) },
			   { "records", json_int(database->records) });
}

static cJSON *coverage_to_json(const struct scan_result *result)
{
	cJSON *ecosystems = cJSON_CreateArray();

	vec_each (facts, &result->ecosystems)
		json_append(ecosystems,
			    JSON_OBJECT({ "name", json_string(facts->name) },
					{ "type", json_string(facts->type) },
					{ "packages", json_int(facts->packages) },
					{ "records", json_int(facts->records) },
					{ "date", json_string(time_format(facts->date).text) }));
	return JSON_OBJECT({ "ecosystems", ecosystems }, { "gaps", gaps_to_json(&result->gaps) },
			   { "undecided", findings_to_json(&result->undecided) });
}

cJSON *scan_result_to_json(const struct scan_result *result)
{
	return JSON_OBJECT({ "scanner", json_string("imgbuild@" IMGBUILD_VERSION) },
			   { "scanned_at", json_string(time_format(result->scanned_at).text) },
			   { "database", database_facts_to_json(&result->database) },
			   { "inventory", digest_is_set(&result->inventory)
						  ? json_digest(&result->inventory)
						  : NULL },
			   { "packages", json_int(result->packages) },
			   { "waived", json_strings(&result->waived) },
			   { "unscanned", json_strings(&result->unscanned) },
			   { "coverage", coverage_to_json(result) },
			   { "findings", findings_to_json(&result->findings) },
			   { "suppressed", findings_to_json(&result->suppressed) });
}

static bool parse_finding(struct arena *arena, const cJSON *json, struct finding *out,
			  struct error *err)
{
	const char *id, *package, *severity;
	double score = cJSON_GetNumberValue(json_get(json, "score"));

	if (!json_need_text(json, "id", &id, err) ||
	    !json_need_text(json, "package", &package, err) ||
	    !json_need_text(json, "severity", &severity, err))
		return false;
	*out = (struct finding){
		.id = arena_strdup(arena, id),
		.package = arena_strdup(arena, package),
		.ecosystem = arena_strdup(arena, json_text(json, "ecosystem")),
		.version = arena_strdup(arena, json_text(json, "version") ?: ""),
		.purl = arena_strdup(arena, json_text(json, "purl")),
		.source = arena_strdup(arena, json_text(json, "source")),
		.fixed = arena_strdup(arena, json_text(json, "fixed")),
		.score = score > 0 && score <= 10 ? lround(score * 10) : 0,
		.summary = arena_strdup(arena, json_text(json, "summary")),
		.suppressed = arena_strdup(arena, json_text(json, "reason")),
	};
	json_copy_strings(arena, json_get(json, "aliases"), &out->aliases);
	if (!severity_parse(severity, &out->severity, err))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(raters); i++)
		if (streq(json_text(json, "rated_by"), raters[i]))
			out->rated_by = i;
	if (finding_is_named_as_malware(out)) /* imgbuild 0.1 left it unrated */
		finding_mark_as_malware(out);
	return true;
}

static bool parse_findings(struct arena *arena, const cJSON *predicate, const char *key,
			   struct findings *out, struct error *err)
{
	const cJSON *list;
	struct finding finding;

	if (!json_need_array(predicate, key, &list, err))
		return false;
	json_each (json, list) {
		if (!parse_finding(arena, json, &finding, err))
			return fail_within(err, "%s", key);
		vec_push(arena, out, finding);
	}
	return true;
}

static bool parse_ecosystem(struct arena *arena, const cJSON *json, struct ecosystem_facts *out,
			    struct error *err)
{
	if (!json_need_text(json, "name", &out->name, err) ||
	    !json_need_text(json, "type", &out->type, err))
		return false;
	out->name = arena_strdup(arena, out->name);
	out->type = arena_strdup(arena, out->type);
	return json_need_uint(json, "packages", &out->packages, err) &&
	       json_need_uint(json, "records", &out->records, err) &&
	       json_need_time(json, "date", &out->date, err);
}

static bool parse_coverage(struct arena *arena, const cJSON *coverage, struct scan_result *out,
			   struct error *err)
{
	struct ecosystem_facts facts;
	const cJSON *list;

	if (!json_need_array(coverage, "ecosystems", &list, err))
		return false;
	json_each (json, list) {
		if (!parse_ecosystem(arena, json, &facts, err))
			return false;
		vec_push(arena, &out->ecosystems, facts);
	}
	return parse_findings(arena, coverage, "undecided", &out->undecided, err);
}

bool scan_result_parse(struct arena *arena, const cJSON *predicate, struct scan_result *out,
		       struct error *err)
{
	const cJSON *database = json_get(predicate, "database");
	const cJSON *coverage = json_get(predicate, "coverage");

	*out = (struct scan_result){ 0 };
	json_copy_strings(arena, json_get(predicate, "waived"), &out->waived);
	json_copy_strings(arena, json_get(predicate, "unscanned"), &out->unscanned);
	if (!json_need_digest(database, "digest", &out->database.digest, err) ||
	    !json_need_time(database, "date", &out->database.date, err) ||
	    !json_need_uint(database, "records", &out->database.records, err))
		return fail_within(err, "database");
	if (coverage && !parse_coverage(arena, coverage, out, err))
		return fail_within(err, "coverage");
	if (!json_need_time(predicate, "scanned_at", &out->scanned_at, err) ||
	    !json_need_digest(predicate, "inventory", &out->inventory, err) ||
	    !json_need_uint(predicate, "packages", &out->packages, err))
		return false;
	return parse_findings(arena, predicate, "findings", &out->findings, err) &&
	       parse_findings(arena, predicate, "suppressed", &out->suppressed, err);
}

struct findings findings_reaching(struct arena *arena, const struct findings *findings,
				  enum severity threshold, bool ignore_unfixed)
{
	struct findings reaching = { 0 };

	vec_each (finding, findings)
		if (finding->severity >= threshold &&
		    (finding->fixed || !ignore_unfixed || finding->rated_by == RATED_AS_MALWARE))
			vec_push(arena, &reaching, *finding);
	return reaching;
}

size_t findings_count_unrated(const struct findings *findings)
{
	size_t unrated = 0;

	vec_each (finding, findings)
		unrated += finding->severity == SEVERITY_UNKNOWN;
	return unrated;
}

const char *findings_summary(struct arena *arena, const struct findings *findings)
{
	size_t counts[SEVERITIES] = { 0 };
	struct strings parts = { 0 };

	vec_each (finding, findings)
		counts[finding->severity]++;
	for (int severity = SEVERITY_CRITICAL; severity >= 0; severity--)
		if (counts[severity])
			strings_pushf(arena, &parts, "%zu %s", counts[severity],
				      severity_name(severity));
	return parts.len ? strings_join(arena, &parts, ", ") : "no findings";
}
