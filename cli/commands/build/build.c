#include "base/io/file.h"
#include "base/memory/map.h"
#include "base/text/path.h"
#include "cli/command.h"
#include "cli/commands/build/build_many.h"
#include "cli/failed_step.h"
#include "cli/key_flag.h"
#include "cli/plans.h"

#define MOST_SHARDS 100000

struct build_args {
	struct failed_step_flags on_failure;
	struct source_flags source;
	const char *output, *isolation, *key, *builder_id, *push, *shard;
	struct cache_flags cache;
	bool locked, check_reproducible, no_cache;
};

static bool is_batch(const struct app *app, const struct build_args *args)
{
	return app->operands.len > 1 || args->shard;
}

/* In a batch, -o names the folder that holds one folder for each. */
static bool load_job(struct app *app, const struct build_args *args, struct build_job *job,
		     struct map *by_name)
{
	struct arena *arena = &app->arena;

	if (!plan_load(app, job->path, &args->source, &job->plan, &job->failure))
		return false;
	const char *name = job->plan->name;
	const struct build_job *namesake = map_get(by_name, name);

	if (namesake) {
		fail(&job->failure, FAULT_INPUT, "%s also builds an image named \"%s\"",
		     namesake->plan->path, name);
		return fail_hint(&job->failure, "rename one, or build it by itself with -o");
	}
	map_put(arena, by_name, name, job);
	job->output = args->output && !is_batch(app, args)
			      ? args->output
			      : path_join(arena, args->output ?: "out", name);
	job->destination = args->push && ends_with(args->push, "/")
				   ? arena_printf(arena, "%s%s", args->push, name)
				   : args->push;
	return true;
}

static bool parse_shard(const char *text, struct shard *out, struct error *err)
{
	uint64_t index = 0, count = 1;
	struct str before, after;

	if (text &&
	    !(str_cut(str_from(text), '/', &before, &after) && str_to_uint(before, 10, &index) &&
	      str_to_uint(after, 10, &count) && index < count && count <= MOST_SHARDS)) {
		fail(err, FAULT_USAGE,
		     "--shard must be I/N, with I below N and N at most %d, not \"%s\"",
		     MOST_SHARDS, text);
		return fail_hint(err, "three shards go from 0/3 to 2/3");
	}
	*out = (struct shard){ .index = index, .count = count };
	return true;
}

static bool is_buildx_exporter(const char *output)
{
	return output && starts_with(output, "type=") && !file_exists(output);
}

/* Before the build, so that a typing mistake does not cost one. */
static bool check_flags(struct app *app, const struct build_args *args, struct error *err)
{
	struct reference reference;

	if (args->builder_id && !strchr(args->builder_id, ':'))
		return fail(err, FAULT_USAGE,
			    "--builder-id must be a URI, such as "
			    "https://ci.example.com/images");
	if (is_buildx_exporter(args->output)) {
		fail(err, FAULT_USAGE, "--output takes a folder, not \"%s\"", args->output);
		return fail_hint(err, "--push sends the image to a registry, and `imgbuild export` "
				      "writes other forms");
	}
	if (!args->push)
		return true;
	bool is_namespace = ends_with(args->push, "/");

	if (is_batch(app, args) && !is_namespace) {
		fail(err, FAULT_USAGE, "--push names one image, so it takes one recipe");
		return fail_hint(err,
				 "end it with a slash to push each image beneath it, by its name");
	}
	if (app->offline)
		return fail(err, FAULT_USAGE, "--push needs the network, which --offline forbids");
	return reference_parse(
		       &app->arena,
		       arena_printf(&app->arena, "%s%s", args->push, is_namespace ? "name" : ""),
		       &reference, err) ||
	       fail_within(err, "--push");
}

static bool build_single(struct app *app, struct build_batch *batch, struct error *err)
{
	AUTO_JSON result = NULL;

	if (!cache_flags_open(app, batch->cache_flags, batch->cache_keys, &batch->settings.cache,
			      err) ||
	    !build_job_run(app, &batch->settings, batch->jobs, &result, err))
		return false;
	if (app->json)
		app_print_json(app, cJSON_Duplicate(result, true));
	else
		build_result_print(app, result);
	return true;
}

/* The store opens inside the namespaces, so that it can remove what their users leave. */
static bool open_context(struct app *app, const struct build_args *args, bool needs_sandbox,
			 struct build_context *out, struct error *err)
{
	enum isolation isolation = ISOLATION_NONE;

	if ((needs_sandbox && !app_isolate(app, args->isolation, !args->key, &isolation, err)) ||
	    !app_open_build_context(app, out, err))
		return false;
	out->isolation = isolation;
	out->ignore_cache = args->check_reproducible || args->no_cache;
	return failed_step_examiner(app, &args->on_failure, &out->examiner, err);
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct build_args *args = arguments;
	AUTO(cache_keys) cache_keys = { 0 };
	AUTO(key) key = { 0 };
	struct build_batch batch = {
		.settings = { .platform_flags = args->source.platforms,
			      .key = args->key ? &key : NULL,
			      .builder_id = args->builder_id,
			      .is_locked = args->locked,
			      .checks_reproducibility = args->check_reproducible,
			      .keeps_no_folder =
				      args->push && args->cache.from.len && !args->output },
		.cache_flags = &args->cache,
		.cache_keys = &cache_keys,
		.jobs = arena_array(&app->arena, struct build_job, app->operands.len),
		.most_at_once = args->on_failure.opens_shell ? 1 : app->jobs,
	};
	bool needs_sandbox = args->isolation;
	struct map by_name = { 0 };
	AUTO(phase) phase = phase_begin(app->reporter, "reading keys, recipes and settings");

	heap_tune();
	if (!check_flags(app, args, err) || !parse_shard(args->shard, &batch.shard, err) ||
	    !plans_check_count(app->operands.len, &args->source, err))
		return false;
	if (!key_flag_load_private(app, args->key, &key, err) ||
	    !cache_flags_prepare(app, &args->cache, batch.settings.key, &cache_keys, err))
		return false;
	for (size_t i = 0; i < app->operands.len; i++) {
		struct build_job *job = &batch.jobs[i];

		job->path = app->operands.items[i];
		needs_sandbox |=
			load_job(app, args, job, &by_name) && plan_needs_sandbox(job->plan);
	}
	if (!is_batch(app, args) && batch.jobs->failure.fault) {
		error_move(err, &batch.jobs->failure);
		return false;
	}
	bool is_built = open_context(app, args, needs_sandbox, &batch.settings.ctx, err);

	phase_release(&phase);
	if (is_built)
		is_built = is_batch(app, args) ? build_many(app, &batch, err)
					       : build_single(app, &batch, err);
	for (size_t i = 0; i < app->operands.len; i++)
		error_release(&batch.jobs[i].failure);
	return is_built;
}

#define ARG(member) offsetof(struct build_args, member)

static const struct flag flags[] = {
	{ "output", FLAG_TEXT, ARG(output), "DIR", "the output folder (default: out/NAME)", 'o' },
	{ "locked", FLAG_SWITCH, ARG(locked), NULL, "fail rather than write or change the lock" },
	{ "key", FLAG_TEXT, ARG(key), "KEY", "sign with " KEY_FLAG_FORMS },
	{ "builder-id", FLAG_TEXT, ARG(builder_id), "URI", "the builder's id in the provenance" },
	{ "push", FLAG_TEXT, ARG(push), "REF",
	  "push the image and attestations; a trailing / appends its name" },
	{ "cache-from", FLAG_LIST, ARG(cache.from), "REPOSITORY",
	  "read a signed build cache from a registry" },
	{ "cache-to", FLAG_TEXT, ARG(cache.to), "REPOSITORY",
	  "write a signed build cache to a registry" },
	{ "cache-key", FLAG_LIST, ARG(cache.keys), "PUB",
	  "trust cache entries from this key (default: the signing key)" },
	{ "cache-signing-key", FLAG_TEXT, ARG(cache.signing_key), "KEY",
	  "sign cache entries with this key instead of --key" },
	{ "shard", FLAG_TEXT, ARG(shard), "I/N", "build only shard I of N, counting from 0" },
	{ "check-reproducible", FLAG_SWITCH, ARG(check_reproducible), NULL,
	  "build twice without cached steps, and compare" },
	{ "no-cache", FLAG_SWITCH, ARG(no_cache), NULL, "rerun every step and package script" },
	{ "platform", FLAG_LIST, ARG(source.platforms), "PLATFORM", "build only this platform" },
	SOURCE_FLAGS,
	{ "tag", FLAG_TEXT, ARG(source.tag), "NAME[:TAG]",
	  "name a Dockerfile's image (default: after its context)", 't' },
	{ "label", FLAG_LIST, ARG(source.labels), "NAME=VALUE",
	  "add a label to a Dockerfile's image" },
	{ "contract", FLAG_TEXT, ARG(source.contract), "FILE",
	  "run-time limits for a Dockerfile's image: a [contract] table" },
	{ "compression", FLAG_TEXT, ARG(source.compression), "KIND",
	  "for a Dockerfile's layers: gzip (the default) or zstd" },
	{ "shell-on-failure", FLAG_SWITCH, ARG(on_failure.opens_shell), NULL,
	  "open a shell in a failed step's filesystem" },
	{ "keep-failed", FLAG_TEXT, ARG(on_failure.keep_path), "DIR",
	  "save a failed step's filesystem in DIR/rootfs" },
	{ "isolation", FLAG_TEXT, ARG(isolation), "KIND", ISOLATION_FLAG_HELP },
	{ 0 },
};

const struct command build_command = {
	.name = "build",
	.operands = "RECIPE...",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Build a Dockerfile or recipe, with SBOMs and provenance",
	.details = "RECIPE is a recipe, a Dockerfile, or a folder with a Dockerfile. Prints\n"
		   "NAME@DIGEST.\n"
		   "A missing lock is created and a stale one is extended, but locked versions\n"
		   "change only with `lock --update`. If a lock exists, --key and --push imply\n"
		   "--locked.\n"
		   "Several images share downloads and cached steps, and each goes to DIR/NAME.",
	.uses = USES_CACHE | USES_MIRRORS | USES_REGISTRY | USES_KEYLESS,
	.flags = flags,
	.args_size = sizeof(struct build_args),
	.run = run,
};
