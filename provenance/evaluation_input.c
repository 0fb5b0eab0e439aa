/* Making an evaluation from what its evaluator gives: a harness, a report and limits. */
#include "provenance/evaluation.h"

#include "base/io/user_file.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "provenance/scores/report.h"
#include "provenance/slsa.h"
#include "runtime/contract.h"

#include <inttypes.h>

#define MAX_REPORT_SIZE GIB
#define MAX_LIMITS_SIZE MIB

bool evaluation_set_harness(struct arena *arena, struct evaluation *evaluation, const char *spec,
			    struct error *err)
{
	const char *at = strrchr(spec, '@');

	if (!at || at == spec || !at[1]) {
		fail(err, FAULT_USAGE, "the harness \"%s\" needs a name and a version", spec);
		return fail_hint(err, "write it as NAME@VERSION, such as terminal-bench@2.0");
	}
	evaluation->harness = arena_copy(arena, spec, at - spec);
	evaluation->version = at + 1;
	return true;
}

static bool decide(struct evaluation *evaluation, const char *result, struct error *err)
{
	const struct junit *tests = &evaluation->tests;
	const struct score *score = &evaluation->score;

	if (!tests->is_junit && !score->is_set && !result) {
		fail(err, FAULT_USAGE,
		     "this is neither JUnit XML nor a known harness's report, so its result is "
		     "unknown");
		return fail_hint(err,
				 "add --result passed or --result failed, or --score with --tests");
	}
	evaluation->passed = !streq(result, "failed") && !tests->failed;
	/* A run in which nothing worked is no pass, whatever a policy leaves unsaid. */
	if (score->is_set && score->value <= 0 && !result)
		evaluation->passed = false;
	if (tests->failed && streq(result, "passed")) {
		fail(err, FAULT_INPUT, "%" PRIu64 " of its tests failed", tests->failed);
		return fail_hint(err, "--result passed cannot overrule a JUnit report");
	}
	if (tests->is_junit && evaluation->passed && !tests->passed) {
		fail(err, FAULT_INPUT, "no test ran, so nothing passed");
		return fail_hint(err, "to record that as a failure, add --result failed");
	}
	if (evaluation->passed && tests->flaw == JUNIT_UNFINISHED) {
		fail(err, FAULT_INPUT, "the run did not finish: %s", tests->flaw_text);
		return fail_hint(err, "run it again; to record this run, add --result failed");
	}
	if (evaluation->passed && tests->flaw == JUNIT_DOUBTFUL && !result) {
		fail(err, FAULT_INPUT, "its result is in doubt: %s", tests->flaw_text);
		return fail_hint(err, "go by the harness's exit status, and add --result passed or "
				      "--result failed");
	}
	return true;
}

static bool read_stated_score(const struct stated_outcome *stated, struct score *out,
			      struct error *err)
{
	char *end;

	if (!stated->score != !stated->tests)
		return fail(err, FAULT_USAGE, "--score and --tests go together");
	if (!stated->score)
		return true;
	*out = (struct score){ .is_set = true, .value = strtod(stated->score, &end) };
	if (!consists_of(stated->score, DIGITS ".e-") || *end || out->value < 0 || out->value > 1)
		return fail(err, FAULT_USAGE,
			    "--score must be from 0 to 1, as 0.62 for 62%%, not \"%s\"",
			    stated->score);
	if (!str_to_uint(str_from(stated->tests), 10, &out->tests) || !out->tests ||
	    out->tests > UINT32_MAX)
		return fail(err, FAULT_USAGE, "--tests must be how many ran, not \"%s\"",
			    stated->tests);
	return true;
}

static bool read_score(struct arena *arena, struct evaluation *evaluation, const char *path,
		       struct str text, const struct stated_outcome *stated, struct error *err)
{
	struct harness_report report;

	if (!harness_report_parse(arena, path, text, &report, err))
		return false;
	if (!report.format)
		return !stated->metric ||
		       fail(err, FAULT_USAGE, "--metric needs a known harness's report");
	if (stated->score) {
		fail(err, FAULT_USAGE, "--score cannot overrule a report of %s", report.format);
		return fail_hint(err, "leave out --score and --tests: the report's own are taken");
	}
	if (!harness_report_choose(&report, stated->metric, &evaluation->score, err))
		return false;
	if (report.doubt && !stated->result) {
		fail(err, FAULT_INPUT, "its score is in doubt: %s", report.doubt);
		return fail_hint(err, "go by the harness's exit status, and add --result passed or "
				      "--result failed");
	}
	if (report.doubt)
		strings_pushf(arena, &evaluation->warnings, "%s: %s", path, report.doubt);
	return true;
}

/* A failure can always be recorded, however broken its report. */
static bool read_content(struct arena *arena, struct evaluation *evaluation, const char *path,
			 struct str text, const struct stated_outcome *stated, struct error *err)
{
	if (junit_parse(arena, text, &evaluation->tests, err) &&
	    read_score(arena, evaluation, path, text, stated, err))
		return true;
	if (!streq(stated->result, "failed")) {
		if (err->fault == FAULT_INPUT && !err->hint)
			error_set_hint(err, "to record a run that broke off, add --result failed");
		return false;
	}
	strings_pushf(arena, &evaluation->warnings, "%s is recorded without its figures: %s", path,
		      err->message);
	error_release(err);
	evaluation->tests = (struct junit){ 0 };
	evaluation->score = (struct score){ 0 };
	return true;
}

bool evaluation_read_report(struct arena *arena, struct evaluation *evaluation, const char *path,
			    const struct stated_outcome *stated, struct error *err)
{
	const char *result = stated->result;
	AUTO(arena) scratch = { 0 };
	struct str text;

	if (result && !streq(result, "passed") && !streq(result, "failed"))
		return fail(err, FAULT_USAGE, "--result must be passed or failed, not \"%s\"",
			    result);
	if (!read_stated_score(stated, &evaluation->score, err) ||
	    !file_read_input(&scratch, path, MAX_REPORT_SIZE, &text, err))
		return false;
	evaluation->report_name = path_name(path);
	evaluation->report = digest_of(text);
	if (!read_content(arena, evaluation, path, text, stated, err) ||
	    !decide(evaluation, result, err))
		return fail_within(err, "%s", path);
	if (evaluation->passed && stated->score && !str_trim(text).len)
		return fail(err, FAULT_INPUT, "%s is empty, so nothing stands behind --score",
			    path);
	if (evaluation->passed && evaluation->score.is_set && evaluation->score.value <= 0)
		strings_pushf(arena, &evaluation->warnings,
			      "%s: nothing was solved, so only --result says that it passed", path);
	if (evaluation->passed && evaluation->tests.flaw)
		strings_pushf(arena, &evaluation->warnings, "%s: %s", path,
			      evaluation->tests.flaw_text);
	if (evaluation->passed && !str_trim(text).len)
		strings_pushf(arena, &evaluation->warnings,
			      "%s is empty, so only --result says that anything passed", path);
	return true;
}

static bool read_run_report(struct arena *arena, struct evaluation *evaluation, const cJSON *report,
			    const struct image *image, const struct manifest **ran_on,
			    struct error *err)
{
	const cJSON *runtime = json_get(report, "runtime");
	const char *ended = json_text(report, "ended");
	struct digest digest;

	if (json_get(report, "dev")) {
		fail(err, FAULT_REJECTED, "it reports a run with --dev, which no contract held");
		return fail_hint(err, "run the evaluation again without --dev");
	}
	if (!json_need_digest(report, "manifest", &digest, err) ||
	    !limits_from_json(json_get(report, "limits"), &evaluation->limits, err))
		return false;
	evaluation->runtime = arena_printf(arena, "%s %s", json_text(runtime, "name") ?: "unknown",
					   json_text(runtime, "version") ?: "unknown");
	if (evaluation->passed && ended && !streq(ended, "exit"))
		strings_pushf(arena, &evaluation->warnings,
			      "the run that gives the limits did not exit by itself (%s), so the "
			      "report may be partial",
			      ended);
	vec_each (manifest, &image->manifests) {
		*ran_on = manifest;
		if (digest_eq(&manifest->descriptor.blob.digest, &digest))
			return true;
	}
	return fail(err, FAULT_REJECTED, "it reports a run of another image, %s",
		    digest_name(&digest).text);
}

/* A flat JSON object's members are TOML's too, so one reader checks both. */
static struct str as_toml(struct arena *arena, const cJSON *object)
{
	AUTO(buf) text = { 0 };

	json_each (member, object) {
		toml_write_string(&text, member->string);
		buf_printf(&text, " = %s\n", json_print(arena, member).ptr);
	}
	return buf_keep(arena, &text);
}

bool evaluation_read_limits(struct arena *arena, struct evaluation *evaluation, const char *path,
			    const struct image *image, const struct manifest **ran_on,
			    struct error *err)
{
	AUTO_JSON json = NULL;
	struct contract contract;
	struct toml document;
	struct str text;

	evaluation->has_limits = true;
	if (!text_read_file(arena, path, MAX_LIMITS_SIZE, &text, err))
		return false;
	if (starts_with(str_trim(text).ptr, "{") && !json_parse(text, &json, err))
		return fail_within(err, "%s", path);
	if (json_get(json, "runtime"))
		return read_run_report(arena, evaluation, json, image, ran_on, err) ||
		       fail_within(err, "%s", path);
	if (json && !toml_parse(arena, path, as_toml(arena, json), &document, err)) {
		fail(err, FAULT_INPUT, "%s is neither a run's report nor a flat object of limits",
		     path);
		return fail_hint(err, "use [contract]'s keys, as in {\"timeout\": \"5m\"}");
	}
	if ((!json && !toml_parse(arena, path, text, &document, err)) ||
	    !contract_parse(arena, toml_get(&document, "contract") ?: &document, &contract, err))
		return false;
	evaluation->limits = contract.limits;
	return true;
}

bool evaluation_find_lock(struct evaluation *evaluation, struct repository *repository,
			  const struct manifest *manifest, struct error *err)
{
	const struct digest *subject = &manifest->descriptor.blob.digest;
	AUTO(arena) scratch = { 0 };
	struct records records;
	bool is_first = true;

	if (!evidence_list(&scratch, repository, subject, &records, err))
		return false;
	vec_each (record, &records) {
		if (!streq(record->predicate_type, PREDICATE_PROVENANCE) ||
		    !record_is_about(record, subject))
			continue;
		const struct build_claims claims = slsa_read(&scratch, record);

		if (is_first)
			evaluation->lock = claims.lock;
		else if (!digest_eq(&evaluation->lock, &claims.lock))
			evaluation->lock = (struct digest){ 0 };
		is_first = false;
	}
	return true;
}
