#include "builder/build/build.h"
#include "base/io/staging.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "builder/build/output.h"
#include "builder/build/reproduce.h"
#include "cli/command.h"
#include "cli/failed_step.h"
#include "cli/image_operand.h"
#include "cli/key_flag.h"
#include "cli/lock_session.h"
#include "cli/plans.h"

struct build_args {
	struct failed_step_flags on_failure;
	struct source_flags source;
	const char *output, *isolation, *key, *builder_id, *push;
	bool locked, check_reproducible, no_cache;
};

/* One recipe of the command line. */
struct job {
	const struct plan *plan; /* NULL if it could not be read */
	const char *output;
	const struct key *key; /* or NULL */
	struct build build;
	struct error failure;
};

static bool get_lock(struct app *app, const struct build_args *args,
		     const struct build_context *ctx, struct job *job, struct error *err)
{
	struct lock_session *session = arena_new(&app->arena, struct lock_session);

	*session = (struct lock_session){ .plan = job->plan,
					  .ctx = ctx,
					  .platform_flags = args->source.platforms };
	/* What is signed or published must come from the lock that people reviewed. */
	if (args->key || args->push)
		session->policy = LOCK_ONLY_CREATE;
	if (args->locked)
		session->policy = LOCK_REQUIRE_FRESH;
	if (!lock_session_open(app, session, err) || !lock_session_settle(app, session, err))
		return false;
	lock_session_report_changes(app, session);
	job->build = (struct build){
		.plan = job->plan,
		.lock = &session->lock,
		.lock_text = session->text,
		.platforms = args->source.platforms.len ? session->options.platforms
							: session->lock.platforms,
		.family = &app->family,
		.facts.builder_id = args->builder_id,
	};
	return true;
}

static uint64_t compressed_size(const struct image *image)
{
	uint64_t size = 0;

	vec_each (manifest, &image->manifests)
		vec_each (layer, &manifest->layers)
			size += layer->blob.size;
	return size;
}

static bool push(struct app *app, const char *folder, const char *destination,
		 const char **pushed_as, struct error *err)
{
	struct pushed pushed;
	struct image image;

	if (!image_operand_read(app, arena_printf(&app->arena, "oci:%s", folder), &image, err) ||
	    !image_operand_push(app, &image, destination, &pushed, err))
		return fail_within(err, "%s is built, but not pushed", folder);
	*pushed_as = arena_printf(&app->arena, "%s@%s", pushed.repository,
				  digest_name(&image.root.blob.digest).text);
	return true;
}

/* What a build holds is freed before the next one starts, so @result is all that remains. */
static bool build_one(struct app *app, const struct build_args *args,
		      const struct build_context *ctx, struct job *job, cJSON **result,
		      struct error *err)
{
	const struct build *build = &job->build;
	AUTO(arena) arena = { 0 };
	const char *pushed_as = NULL;

	if (!staging_check_target(job->output, err) || !get_lock(app, args, ctx, job, err) ||
	    !build_run(&arena, ctx, &job->build, err) ||
	    (args->check_reproducible && !reproduce_check(ctx, build, err)) ||
	    !output_write(ctx, build, job->key, job->output, err))
		return false;
	const struct digest *digest = &build->image.root.blob.digest;

	report(app->reporter, REPORT_NOTE,
	       "wrote %s: %zu packages, %s in %zu layers; the evidence is %s", job->output,
	       build->built.items[0]->state->inventory.components.len,
	       size_format(compressed_size(&build->image)).text,
	       build->image.manifests.items[0].layers.len, job->key ? "signed" : "unsigned");
	if (args->push && !push(app, job->output, args->push, &pushed_as, err))
		return false;
	if (!app->json)
		app_print(app, "%s@%s", job->plan->name, digest_name(digest).text);
	*result = JSON_OBJECT(
		{ "recipe", json_string(job->plan->path) },
		{ "name", json_string(job->plan->name) },
		{ "version", json_string(job->plan->version) }, { "digest", json_digest(digest) },
		{ "output", json_string(job->output) }, { "signed", json_bool(job->key) },
		{ "pushed", json_string(pushed_as) },
		{ "platforms", json_strings(&build->facts.platforms) },
		{ "cached_stages", json_strings(&build->facts.cached_stages) });
	return true;
}

/* With several recipes, -o names the folder that holds one folder for each. */
static bool load_job(struct app *app, const struct build_args *args, struct job *jobs, size_t index)
{
	struct job *job = &jobs[index];

	if (!plan_load(app, app->operands.items[index], &args->source, &job->plan, &job->failure))
		return false;
	job->output = args->output && app->operands.len == 1
			      ? args->output
			      : path_join(&app->arena, args->output ?: "out", job->plan->name);
	for (size_t i = 0; i < index; i++)
		if (streq(jobs[i].output, job->output))
			return fail(&job->failure, FAULT_INPUT,
				    "%s also builds an image named \"%s\"", jobs[i].plan->path,
				    job->plan->name);
	return true;
}

/* One recipe's failure does not stop the others. The first decides the exit status. */
static void build_several(struct app *app, const struct build_args *args,
			  const struct build_context *ctx, struct job *jobs)
{
	cJSON **results = arena_array(&app->arena, cJSON *, app->operands.len);
	struct plans plans = { 0 };

	for (size_t i = 0; i < app->operands.len; i++)
		vec_push(&app->arena, &plans, jobs[i].plan);
	const size_t *order = plans_order(&app->arena, &plans);

	for (size_t turn = 0; turn < plans.len; turn++) {
		size_t i = order[turn];
		const char *path = app->operands.items[i];
		struct error *failure = &jobs[i].failure;
		cJSON *result = NULL;

		report(app->reporter, REPORT_NOTE, "building %s", path);
		if (failure->fault || !build_one(app, args, ctx, &jobs[i], &result, failure)) {
			if (!starts_with(failure->message, path))
				error_prefix(failure, "%s", path);
			console_show_error(&app->console, failure);
			app->status = app->status ?: (int)failure->fault;
			result = JSON_OBJECT({ "recipe", json_string(path) },
					     { "error", app_error_json(failure) });
			error_release(failure);
		}
		results[i] = result;
	}
	AUTO_JSON all = json_array(results, plans.len);

	if (app->json)
		app_print_json(app, JSON_OBJECT({ "results", cJSON_Duplicate(all, true) }));
}

/* Before the build, so that a typing mistake does not cost one. */
static bool check_flags(struct app *app, const struct build_args *args, struct error *err)
{
	struct reference reference;

	if (args->builder_id && !strchr(args->builder_id, ':'))
		return fail(err, FAULT_USAGE,
			    "--builder-id must be a URI, such as "
			    "https://ci.example.com/images");
	if (args->push && app->operands.len > 1)
		return fail(err, FAULT_USAGE, "--push names one image, so it takes one recipe");
	if (args->push && app->offline)
		return fail(err, FAULT_USAGE, "--push needs the network, which --offline forbids");
	return !args->push || reference_parse(&app->arena, args->push, &reference, err) ||
	       fail_within(err, "--push");
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct build_args *args = arguments;
	struct job *jobs = arena_array(&app->arena, struct job, app->operands.len);
	bool needs_sandbox = args->isolation;
	struct step_examiner *examiner;
	struct build_context ctx;
	AUTO(key) key = { 0 };
	cJSON *result = NULL;

	if (!check_flags(app, args, err) ||
	    !plans_check_count(app->operands.len, &args->source, err) ||
	    (args->key && !key_flag_load_private(app, args->key, &key, err)))
		return false;
	if (!failed_step_examiner(app, &args->on_failure, &examiner, err))
		return false;
	for (size_t i = 0; i < app->operands.len; i++) {
		jobs[i].key = args->key ? &key : NULL;
		needs_sandbox |= load_job(app, args, jobs, i) && plan_needs_sandbox(jobs[i].plan);
	}
	if (app->operands.len == 1 && jobs->failure.fault) {
		error_move(err, &jobs->failure);
		return false;
	}
	/* The store opens inside the namespaces, so that it can remove what their users leave. */
	enum isolation isolation = ISOLATION_NONE;

	if ((needs_sandbox && !app_isolate(app, args->isolation, !args->key, &isolation, err)) ||
	    !app_open_build_context(app, &ctx, err))
		return false;
	ctx.examiner = examiner;
	ctx.isolation = isolation;
	ctx.ignore_cache = args->check_reproducible || args->no_cache;
	if (app->operands.len > 1)
		build_several(app, args, &ctx, jobs);
	else if (!build_one(app, args, &ctx, jobs, &result, err))
		return false;
	else if (app->json)
		app_print_json(app, result);
	else
		json_release(&result);
	return true;
}

#define ARG(member) offsetof(struct build_args, member)

static const struct flag flags[] = {
	{ "output", FLAG_TEXT, ARG(output), "DIR", "the output folder (default: out/NAME)", 'o' },
	{ "locked", FLAG_SWITCH, ARG(locked), NULL, "fail rather than write or change the lock" },
	{ "key", FLAG_TEXT, ARG(key), "KEY", "sign with " KEY_FLAG_FORMS },
	{ "builder-id", FLAG_TEXT, ARG(builder_id), "URI", "who builds, for the provenance" },
	{ "push", FLAG_TEXT, ARG(push), "REF", "then copy it, with its evidence, to a registry" },
	{ "check-reproducible", FLAG_SWITCH, ARG(check_reproducible), NULL,
	  "build twice without the operation cache, and compare" },
	{ "no-cache", FLAG_SWITCH, ARG(no_cache), NULL, "run every operation again" },
	{ "platform", FLAG_LIST, ARG(source.platforms), "PLATFORM", "build only this platform" },
	SOURCE_FLAGS,
	{ "tag", FLAG_TEXT, ARG(source.tag), "NAME[:TAG]",
	  "name a Dockerfile's image (default: after its context)", 't' },
	{ "label", FLAG_LIST, ARG(source.labels), "NAME=VALUE",
	  "add a label to a Dockerfile's image" },
	{ "contract", FLAG_TEXT, ARG(source.contract), "FILE",
	  "give a Dockerfile's image the [contract] in this file" },
	{ "compression", FLAG_TEXT, ARG(source.compression), "KIND",
	  "for a Dockerfile's layers: gzip (the default) or zstd" },
	{ "shell-on-failure", FLAG_SWITCH, ARG(on_failure.opens_shell), NULL,
	  "open a shell in what a failed step left" },
	{ "keep-failed", FLAG_TEXT, ARG(on_failure.keep_path), "DIR",
	  "keep what a failed step left, as DIR/rootfs" },
	{ "isolation", FLAG_TEXT, ARG(isolation), "KIND", ISOLATION_FLAG_HELP },
	{ 0 },
};

const struct command build_command = {
	.name = "build",
	.operands = "RECIPE...",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Build an image with its SBOMs and provenance",
	.details = "Prints NAME@DIGEST. A missing lock is written and an outdated one is extended, "
		   "but\n"
		   "locked versions change only with `lock --update`. Several recipes share "
		   "downloads and\n"
		   "cached operations, and each gets DIR/NAME. Once there is a lock, --key and "
		   "--push imply\n"
		   "--locked. A Dockerfile, or the folder that holds one, may stand for a recipe.",
	.uses = USES_CACHE | USES_MIRRORS | USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct build_args),
	.run = run,
};
