#include "cli/report/sarif.h"

#include "base/memory/buf.h"
#include "base/product.h"
#include "base/text/encoding.h"
#include "base/text/units.h"
#include "sbom/advisories/aliases.h"

#define SCHEMA                                                                \
	"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/" \
	"sarif-schema-2.1.0.json"
#define ADVISORY_PAGES "https://osv.dev/vulnerability/"

/* GitHub ranks by a score alone, so a rating that has none, or outranked it, gets one of its band.
 */
static const struct {
	const char *level;
	int score;
} levels[SEVERITIES] = {
	[SEVERITY_UNKNOWN] = { "warning", 0 }, [SEVERITY_NONE] = { "note", 0 },
	[SEVERITY_LOW] = { "note", 20 },       [SEVERITY_MEDIUM] = { "warning", 55 },
	[SEVERITY_HIGH] = { "error", 80 },     [SEVERITY_CRITICAL] = { "error", 95 },
};

struct log {
	struct arena *arena;
	const char *uri;
	cJSON *rules, *results;
	struct map rule_places; /* by id */
	struct map fingerprints;
	size_t rule_count;
};

/* In a message, brackets would make a link and braces a placeholder (sections 3.11.5 and 3.11.6).
 */
static cJSON *message(const char *text)
{
	AUTO(buf) escaped = { 0 };

	for (const char *at = text; *at; at++) {
		if (strchr("[]\\", *at))
			buf_putc(&escaped, '\\');
		else if (strchr("{}", *at))
			buf_putc(&escaped, *at);
		buf_putc(&escaped, *at);
	}
	return JSON_OBJECT({ "text", json_string(escaped.data) });
}

static cJSON *description(const char *text)
{
	return JSON_OBJECT({ "text", json_string(text) });
}

static cJSON *security_severity(const struct finding *finding)
{
	bool agrees = severity_of_score(finding->score) == finding->severity;
	int score = agrees ? finding->score : levels[finding->severity].score;

	return score ? json_stringf("%d.%d", score / 10, score % 10) : NULL;
}

static cJSON *rule_of(struct arena *arena, const struct finding *finding)
{
	const struct strings cves = finding_cves(arena, finding);
	const char *name = cves.len == 1 ? cves.items[0] : finding->id;
	const char *title =
		arena_printf(arena, "%s: %s", name, finding->summary ?: finding->package);
	const char *page =
		arena_printf(arena, ADVISORY_PAGES "%s", percent_encode(arena, finding->id, ":"));
	const char *kind = finding->rated_by == RATED_AS_MALWARE ? "malware" : "vulnerability";

	return JSON_OBJECT(
		{ "id", json_string(finding->id) }, { "shortDescription", description(title) },
		{ "fullDescription", description(finding->summary ?: title) },
		{ "helpUri", json_string(page) },
		{ "help", description(arena_printf(arena, "The advisory is at %s", page)) },
		{ "defaultConfiguration",
		  JSON_OBJECT({ "level", json_string(levels[finding->severity].level) }) },
		{ "properties", JSON_OBJECT({ "tags", json_strings(&STRINGS("security", kind)) },
					    { "security-severity", security_severity(finding) },
					    { "aliases", json_strings(&finding->aliases) }) });
}

/* The worst finding comes first, and so describes the rule. */
static size_t find_rule(struct log *log, const struct finding *finding)
{
	size_t *place = map_get(&log->rule_places, finding->id);

	if (!place) {
		place = arena_new(log->arena, size_t);
		*place = log->rule_count++;
		map_put(log->arena, &log->rule_places, finding->id, place);
		json_append(log->rules, rule_of(log->arena, finding));
	}
	return *place;
}

/* Without the version, so that an alert outlives an update that does not mend it. */
static cJSON *fingerprint(struct log *log, const struct finding *finding)
{
	const char *key = arena_printf(log->arena, "%s %s/%s", finding->id, finding->ecosystem,
				       finding->package);
	const struct digest digest = digest_of(str_from(key));
	size_t *count = map_get(&log->fingerprints, key) ?: arena_new(log->arena, size_t);

	map_put(log->arena, &log->fingerprints, key, count);
	return json_stringf("%s:%zu",
			    hex_encode(log->arena, (struct str){ (const char *)&digest, 8 }),
			    ++*count);
}

static cJSON *location(const struct log *log, const struct finding *finding)
{
	cJSON *file = JSON_OBJECT(
		{ "artifactLocation", JSON_OBJECT({ "uri", json_string(log->uri) }) },
		{ "region",
		  JSON_OBJECT({ "startLine", json_int(1) }, { "startColumn", json_int(1) },
			      { "endLine", json_int(1) }, { "endColumn", json_int(1) }) });
	cJSON *package = JSON_OBJECT({ "name", json_string(finding->package) },
				     { "fullyQualifiedName", json_string(finding->purl) },
				     { "kind", json_string("package") });

	return JSON_OBJECT({ "physicalLocation", file },
			   { "logicalLocations", JSON_ARRAY(package) });
}

static void add_result(struct log *log, const struct finding *finding)
{
	const char *text = arena_printf(
		log->arena, "%s %s has %s (%s, %s).", finding->package, finding->version,
		finding->id, severity_name(finding->severity), finding_remedy(log->arena, finding));

	json_append(
		log->results,
		JSON_OBJECT({ "ruleId", json_string(finding->id) },
			    { "ruleIndex", json_int(find_rule(log, finding)) },
			    { "level", json_string(levels[finding->severity].level) },
			    { "message", message(text) },
			    { "locations", JSON_ARRAY(location(log, finding)) },
			    { "partialFingerprints", JSON_OBJECT({ "primaryLocationLineHash",
								   fingerprint(log, finding) }) }));
}

static void notify(cJSON *notifications, const char *level, const char *text)
{
	json_append(notifications,
		    JSON_OBJECT({ "level", json_string(level) }, { "message", message(text) }));
}

static cJSON *invocation(struct arena *arena, const struct scan_result *result)
{
	const struct strings gaps = gaps_summary(arena, &result->gaps);
	cJSON *notifications = cJSON_CreateArray();

	notify(notifications, "note",
	       arena_printf(arena, "Scanned %s.", scan_share_matched(arena, result)));
	vec_each (gap, &gaps)
		notify(notifications, "warning", arena_printf(arena, "Not scanned: %s.", *gap));
	/* GitHub would show a suppressed result as an open alert. */
	if (result->suppressed.len)
		notify(notifications, "note",
		       arena_printf(arena, "VEX statements suppressed %s.",
				    count_of(arena, result->suppressed.len, "finding")));
	if (result->findings.len > SARIF_MOST_RESULTS)
		notify(notifications, "warning",
		       arena_printf(arena, "Only the worst %d of %zu findings are listed.",
				    SARIF_MOST_RESULTS, result->findings.len));
	return JSON_OBJECT({ "executionSuccessful", json_bool(true) },
			   { "endTimeUtc", json_string(time_format(result->scanned_at).text) },
			   { "toolExecutionNotifications", notifications });
}

static const char *uri_of(struct arena *arena, const char *artifact)
{
	struct str path = str_from(artifact);

	str_eat_prefix(&path, "./");
	return arena_printf(arena, "%s%s", *path.ptr == '/' ? "file://" : "",
			    percent_encode(arena, path.ptr, "/"));
}

cJSON *sarif_of_scan(const struct scan_result *result, const char *artifact)
{
	AUTO(arena) arena = { 0 };
	struct log log = { .arena = &arena,
			   .uri = uri_of(&arena, artifact),
			   .rules = cJSON_CreateArray(),
			   .results = cJSON_CreateArray() };

	for (size_t i = 0; i < result->findings.len && i < SARIF_MOST_RESULTS; i++)
		add_result(&log, &result->findings.items[i]);
	cJSON *driver = JSON_OBJECT({ "name", json_string("imgbuild") },
				    { "semanticVersion", json_string(IMGBUILD_VERSION) },
				    { "rules", log.rules });
	cJSON *run =
		JSON_OBJECT({ "tool", JSON_OBJECT({ "driver", driver }) },
			    { "invocations", JSON_ARRAY(invocation(&arena, result)) },
			    { "results", log.results },
			    { "properties",
			      JSON_OBJECT({ "database", database_facts_to_json(&result->database) },
					  { "gaps", gaps_to_json(&result->gaps) }) });

	return JSON_OBJECT({ "$schema", json_string(SCHEMA) }, { "version", json_string("2.1.0") },
			   { "runs", JSON_ARRAY(run) });
}
