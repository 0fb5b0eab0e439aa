/* Envelopes, statements and the predicates that the gate reads. */
#include "gate/channels/channel.h"
#include "gate/channels/packs.h"
#include "gate/checks/source.h"
#include "provenance/evaluation.h"
#include "provenance/slsa.h"
#include "sbom/advisories/scan_result.h"
#include "tests/fuzz/harness.h"

static void check_release_record(struct arena *arena, const cJSON *json, struct error *err)
{
	struct release_record record = { 0 }, again = { 0 };
	AUTO_JSON printed = NULL;

	if (!accepted(release_record_parse(arena, json, &record, err), err))
		return;
	AUTO_JSON written = release_record_to_json(&record);

	require(json_parse(json_print(arena, written), &printed, err) &&
			release_record_parse(arena, printed, &again, err),
		err);
	assert(again.action == record.action && again.sequence == record.sequence &&
	       again.time == record.time);
}

static void check_source(struct arena *arena, const struct record *record)
{
	const struct build_claims claims = slsa_read(arena, record);
	const struct provenance_rules rules = { .source = claims.repository, .ref = "refs/*" };
	struct strings problems = { 0 };

	source_find_problems(arena, &rules, &claims, &(struct certificate_claims){ 0 }, &problems);
	vec_each (problem, &problems)
		assert(!starts_with(*problem, "its source is"));
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct record record = { .statement = { str_dup(arena, input), input.len } };
	struct evaluation evaluation;
	struct scan_result scan;
	AUTO_JSON statement = NULL;

	accepted(pack_parse(arena, input, &(struct strings){ 0 }, err), err);
	if (accepted(envelope_parse(arena, input, &record.envelope, err), err))
		record.statement = record.envelope.payload;
	if (!accepted(json_parse(record.statement, &statement, err) &&
			      statement_parse(arena, statement, &record.subjects,
					      &record.predicate_type, err),
		      err))
		return;
	const cJSON *predicate = json_get(statement, "predicate");

	check_source(arena, &record);
	accepted(evaluation_parse(arena, predicate, &evaluation, err), err);
	accepted(scan_result_parse(arena, predicate, &scan, err), err);
	check_release_record(arena, predicate, err);
}
