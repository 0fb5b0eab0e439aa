#include "cli/report/evidence.h"

#include "gate/channels/release.h"
#include "provenance/disk.h"
#include "provenance/evaluation.h"
#include "provenance/slsa.h"
#include "sbom/advisories/scan_result.h"

static const char *describe_evaluation(struct arena *arena, const cJSON *predicate,
				       struct error *err)
{
	struct evaluation evaluation;

	if (!evaluation_parse(arena, predicate, &evaluation, err))
		return NULL;
	if (evaluation.score.is_set)
		return arena_printf(arena, "%s@%s %s on %s", evaluation.harness, evaluation.version,
				    evaluation_outcome(arena, &evaluation),
				    cell_day(arena, evaluation.date.tv_sec));
	return arena_printf(arena, "%s@%s %s on %s", evaluation.harness, evaluation.version,
			    evaluation.passed ? "passed" : "FAILED",
			    cell_day(arena, evaluation.date.tv_sec));
}

static const char *describe_scan(struct arena *arena, const cJSON *predicate, struct error *err)
{
	struct scan_result result;

	if (!scan_result_parse(arena, predicate, &result, err))
		return NULL;
	return arena_printf(arena, "%s on %s", findings_summary(arena, &result.findings),
			    cell_day(arena, result.scanned_at));
}

static const char *describe_deprecation(struct arena *arena, const cJSON *predicate,
					struct error *err UNUSED)
{
	return arena_printf(arena, "from %.10s: %s", json_text(predicate, "from") ?: "",
			    json_text(predicate, "reason") ?: "");
}

static const struct kind {
	const char *type, *name;
	const char *(*describe)(struct arena *arena, const cJSON *predicate, struct error *err);
} kinds[] = {
	{ PREDICATE_SIGNATURE, "signature" },
	{ PREDICATE_PROVENANCE, "SLSA provenance" },
	{ PREDICATE_OLD_PROVENANCE, "SLSA provenance" },
	{ PREDICATE_SPDX, "SPDX SBOM" },
	{ PREDICATE_CYCLONEDX, "CycloneDX SBOM" },
	{ PREDICATE_ORIGINS, "file origins" },
	{ PREDICATE_SOURCES, "recipe and lock" },
	{ PREDICATE_EVALUATION, "evaluation", describe_evaluation },
	{ PREDICATE_SCAN, "vulnerability scan", describe_scan },
	{ PREDICATE_DISK, "exported disk" },
	{ PREDICATE_DEPRECATION, "deprecation", describe_deprecation },
};

static void add_record(struct arena *arena, struct table *table, const struct record *record)
{
	const struct kind *kind = kinds;
	AUTO(error) err = { 0 };

	while (kind < kinds + ARRAY_LEN(kinds) && !record_has_type(record, kind->type))
		kind++;
	if (kind == kinds + ARRAY_LEN(kinds))
		kind = NULL;
	AUTO_JSON predicate = kind && kind->describe ? record_predicate(record) : NULL;
	const char *detail = predicate ? kind->describe(arena, predicate, &err) : NULL;

	table_add(arena, table, err.message ? TONE_CAUTION : TONE_PLAIN,
		  &STRINGS(kind ? kind->name : record->predicate_type,
			   record->is_signed ? "signed" : "unsigned",
			   detail ?: arena_strdup(arena, err.message)));
}

struct table evidence_table(struct arena *arena, const struct snapshot *image)
{
	struct table table = { .title = "Evidence" };

	vec_each (record, &image->records)
		add_record(arena, &table, record);
	vec_each (record, &image->records.unreadable)
		table_add(arena, &table, TONE_CAUTION,
			  &STRINGS("unreadable", NULL, record->problem));
	vec_each (what, &image->records.unknown)
		table_add(arena, &table, TONE_CAUTION, &STRINGS("not understood", NULL, *what));
	table.summary = table.rows.len ? "as found; `imgbuild verify` checks it" : "none";
	return table;
}

static void add_fact(struct arena *arena, struct table *table, const char *name, const char *value)
{
	if (value)
		table_add(arena, table, TONE_PLAIN, &STRINGS(name, arena_strdup(arena, value)));
}

static const char *file_text(struct arena *arena, const cJSON *resource)
{
	return arena_printf(arena, "%s (sha256:%.12s)", json_text(resource, "name") ?: "",
			    json_text(json_get(resource, "digest"), "sha256") ?: "");
}

static const char *source_text(struct arena *arena, const cJSON *source)
{
	if (!json_text(source, "commit"))
		return NULL;
	return arena_printf(
		arena, "%s at %.12s%s", json_text(source, "repository") ?: "a local checkout",
		json_text(source, "commit"),
		cJSON_IsTrue(json_get(source, "dirty")) ? ", with uncommitted changes" : "");
}

struct table provenance_table(struct arena *arena, const struct snapshot *image)
{
	AUTO_JSON predicate = snapshot_predicate(image, PREDICATE_PROVENANCE);
	const cJSON *definition = json_get(predicate, "buildDefinition"),
		    *run = json_get(predicate, "runDetails");
	const cJSON *external = json_get(definition, "externalParameters"),
		    *internal = json_get(definition, "internalParameters");
	const cJSON *builder = json_get(run, "builder");
	struct table table = { .title = "Provenance" };

	if (!streq(json_text(definition, "buildType"), BUILD_TYPE))
		return table;
	add_fact(arena, &table, "built", json_text(json_get(run, "metadata"), "finishedOn"));
	add_fact(arena, &table, "builder",
		 arena_printf(arena, "imgbuild %s as %s",
			      json_text(json_get(builder, "version"), "imgbuild") ?: "",
			      json_text(builder, "id") ?: ""));
	add_fact(arena, &table, "source", source_text(arena, json_get(external, "source")));
	add_fact(arena, &table, "recipe", file_text(arena, json_get(external, "recipe")));
	add_fact(arena, &table, "lock", file_text(arena, json_get(external, "lock")));
	add_fact(arena, &table, "inputs",
		 arena_printf(arena, "%d, each pinned by hash",
			      cJSON_GetArraySize(json_get(definition, "resolvedDependencies"))));
	add_fact(arena, &table, "mirrors", json_text(internal, "mirrors"));
	add_fact(arena, &table, "isolation", json_text(internal, "isolation"));
	return table;
}
