#include "base/text/path.h"
#include "base/text/text.h"
#include "cli/command.h"
#include "cli/image_operand.h"
#include "cli/key_flag.h"
#include "provenance/evaluation.h"
#include "provenance/evidence.h"

#define MAX_PREDICATE_SIZE (128 * MIB)

struct attest_args {
	const char *key, *platform;
	const char *report, *harness, *limits;
	struct stated_outcome stated;
	const char *predicate, *type;
};

struct attestation {
	const struct descriptor *subject;
	const char *type;
	cJSON *predicate;
	const char *summary;
	const char *result; /* of an evaluation */
	struct score score;
};

static void attestation_release(struct attestation *attestation)
{
	json_release(&attestation->predicate);
}

static bool check_usage(const struct attest_args *args, struct error *err)
{
	if (!args->key)
		return fail(err, FAULT_USAGE, "attest needs --key KEY to sign with");
	if (!args->report == !args->predicate)
		return fail(err, FAULT_USAGE,
			    "give either --evaluation REPORT or --predicate FILE");
	if (args->report && !args->harness)
		return fail(err, FAULT_USAGE, "--evaluation needs --harness NAME@VERSION");
	if (args->report && args->type)
		return fail(err, FAULT_USAGE, "--type goes with --predicate");
	if (args->predicate && (args->harness || args->stated.result || args->limits))
		return fail(err, FAULT_USAGE,
			    "--harness, --result and --limits go with --evaluation");
	if (args->predicate && (args->stated.score || args->stated.tests || args->stated.metric))
		return fail(err, FAULT_USAGE, "--score, --tests and --metric go with --evaluation");
	if (args->predicate && !(args->type && strchr(args->type, ':')))
		return fail(err, FAULT_USAGE,
			    "--predicate needs --type URI, such as https://example.com/review/v1");
	return true;
}

/* Never the host's by default: a guess would vouch for a platform that was not evaluated. */
static bool choose_platform(const struct attest_args *args, const struct image *image,
			    const struct manifest **ran_on, struct error *err)
{
	const struct manifest *named;

	if (!args->platform && !*ran_on && image->manifests.len > 1) {
		fail(err, FAULT_USAGE, "the image has several platforms");
		return fail_hint(err, "say which was evaluated, as in --platform %s",
				 image->manifests.items->platform);
	}
	if (!args->platform && *ran_on)
		return true;
	if (!image_operand_select(image, args->platform, &named, err))
		return false;
	if (*ran_on && *ran_on != named)
		return fail(err, FAULT_INPUT, "%s reports a run on %s, not %s", args->limits,
			    (*ran_on)->platform, named->platform);
	*ran_on = named;
	return true;
}

static bool prepare_evaluation(struct app *app, const struct attest_args *args,
			       const struct image *image, struct attestation *out,
			       struct error *err)
{
	struct arena *arena = &app->arena;
	const struct manifest *ran_on = NULL;
	struct evaluation evaluation = { 0 };

	if (!evaluation_set_harness(arena, &evaluation, args->harness, err) ||
	    !evaluation_read_report(arena, &evaluation, args->report, &args->stated, err))
		return false;
	if (args->limits &&
	    !evaluation_read_limits(arena, &evaluation, args->limits, image, &ran_on, err))
		return false;
	if (!choose_platform(args, image, &ran_on, err) ||
	    !evaluation_find_lock(&evaluation, image->repository, ran_on, err))
		return false;
	vec_each (warning, &evaluation.warnings)
		report(app->reporter, REPORT_WARNING, "%s", *warning);
	evaluation.platform = ran_on->platform;
	clock_gettime(CLOCK_REALTIME, &evaluation.date);
	*out = (struct attestation){ .subject = &ran_on->descriptor,
				     .type = PREDICATE_EVALUATION,
				     .predicate = evaluation_to_json(&evaluation),
				     .result = evaluation.passed ? "passed" : "failed",
				     .score = evaluation.score };
	out->summary = arena_printf(arena, "that %s %s on %s", args->harness,
				    evaluation_outcome(arena, &evaluation), ran_on->platform);
	return true;
}

static bool prepare_predicate(struct app *app, const struct attest_args *args,
			      const struct image *image, struct attestation *out, struct error *err)
{
	struct arena *arena = &app->arena;
	const struct manifest *manifest = NULL;
	AUTO_JSON parsed = NULL;
	struct str text;

	if ((args->platform && !image_operand_select(image, args->platform, &manifest, err)) ||
	    !text_read_file(arena, args->predicate, MAX_PREDICATE_SIZE, &text, err))
		return false;
	if (!json_parse(text, &parsed, err))
		return fail_within(err, "%s", args->predicate);
	if (!cJSON_IsObject(parsed))
		return fail(err, FAULT_INPUT, "%s: a predicate must be a JSON object",
			    args->predicate);
	/* As it was written: parsing rounds numbers that a double cannot hold. */
	*out = (struct attestation){ .subject = manifest ? &manifest->descriptor : &image->root,
				     .type = args->type,
				     .predicate = json_verbatim(str_dup(arena, str_trim(text))),
				     .summary = args->type };
	return true;
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct attest_args *args = arguments;
	AUTO(attestation) attestation = { 0 };
	AUTO(key) key = { 0 };
	struct image image;

	if (!check_usage(args, err) || !key_flag_load_private(app, args->key, &key, err) ||
	    !image_operand_read(app, app->operands.items[0], &image, err))
		return false;
	if (args->report ? !prepare_evaluation(app, args, &image, &attestation, err)
			 : !prepare_predicate(app, args, &image, &attestation, err))
		return false;
	const struct digest *digest = &attestation.subject->blob.digest;
	const char *name = pairs_get(&image.manifests.items->annotations, ANNOTATION_TITLE)
				   ?: path_name(image.repository->name);

	if (!streq(attestation.result, "failed") &&
	    !repository_require_room(image.repository, digest, err))
		return false;
	struct subject named = { .name = name, .digest = *digest };
	AUTO_JSON statement = statement_document(&(struct subjects){ .items = &named, .len = 1 },
						 attestation.type, attestation.predicate);

	if (!app_open_store(app, err) ||
	    !evidence_add(image.repository, &app->store, attestation.subject, statement, &key, err))
		return false;
	if (app->json)
		app_print_json(app, JSON_OBJECT({ "digest", json_digest(digest) },
						{ "type", json_string(attestation.type) },
						{ "result", json_string(attestation.result) },
						{ "score", score_to_json(&attestation.score) }));
	else
		app_print(app, "attested %s for %s@%s", attestation.summary, name,
			  digest_name(digest).text);
	return true;
}

#define ARG(member) offsetof(struct attest_args, member)

static const struct flag flags[] = {
	{ "key", FLAG_TEXT, ARG(key), "KEY", "sign with " KEY_FLAG_FORMS },
	{ "evaluation", FLAG_TEXT, ARG(report), "REPORT", "the harness's report, in any format" },
	{ "harness", FLAG_TEXT, ARG(harness), "NAME@VERSION", "the test suite or benchmark" },
	{ "result", FLAG_TEXT, ARG(stated.result), "passed|failed",
	  "required if imgbuild cannot read it from the report" },
	{ "score", FLAG_TEXT, ARG(stated.score), "0..1",
	  "the score, for a report that imgbuild cannot read" },
	{ "tests", FLAG_TEXT, ARG(stated.tests), "N", "the number of tasks behind --score" },
	{ "metric", FLAG_TEXT, ARG(stated.metric), "NAME",
	  "which score to take, if the report has several" },
	{ "limits", FLAG_TEXT, ARG(limits), "FILE",
	  "the run's limits: [contract] keys, or a `run --report` file" },
	{ "platform", FLAG_TEXT, ARG(platform), "PLATFORM", "the platform that was tested" },
	{ "predicate", FLAG_TEXT, ARG(predicate), "FILE", "attest this JSON object instead" },
	{ "type", FLAG_TEXT, ARG(type), "URI", "that predicate's type" },
	{ 0 },
};

const struct command attest_command = {
	.name = "attest",
	.operands = "IMAGE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Sign a test result or other statement, and attach it",
	.details = "Reads JUnit XML, and reports from Terminal-Bench, Harbor, SWE-bench and\n"
		   "Inspect. The image's digest does not change. Recording a failure exits with\n"
		   "0; `verify` then rejects the image.",
	.uses = USES_CACHE | USES_REGISTRY | USES_KEYLESS,
	.flags = flags,
	.args_size = sizeof(struct attest_args),
	.run = run,
};
