#include "builder/build/rebuild.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/plans.h"
#include "cli/report/verdict.h"
#include "cli/source_flags.h"

struct rebuild_args {
	const char *key, *policy, *platform, *source, *context, *isolation;
	struct strings secrets, build_contexts;
};

/* @no_sandbox is why none can be had, which matters only if the recipe needs one. */
static bool build_again(struct app *app, const struct rebuild_args *args,
			const struct verification *verification, enum isolation isolation,
			struct error *no_sandbox, struct error *err)
{
	AUTO(rebuild) rebuild = { .verification = verification,
				  .source = args->source ?: ".",
				  .context = args->context };
	struct build_context ctx;

	if (!source_flags_secrets(app, &args->secrets, &rebuild.secrets, err) ||
	    !source_flags_build_contexts(app, &args->build_contexts, &rebuild.build_contexts, err))
		return false;
	if (!rebuild_prepare(&rebuild, err))
		return check_absorb(&(struct check_results){ .arena = &app->arena,
							     .verdict = verification->verdict,
							     .name = "rebuild" },
				    err);
	if (no_sandbox->fault && plan_needs_sandbox(rebuild.plan)) {
		error_move(err, no_sandbox);
		return false;
	}
	if (!app_open_build_context(app, &ctx, err))
		return false;
	ctx.isolation = no_sandbox->fault ? ISOLATION_NONE : isolation;
	return rebuild_run(&rebuild, &ctx, err);
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct rebuild_args *args = arguments;
	AUTO(error) no_sandbox = { 0 };
	AUTO(policy) policy = { 0 };
	struct verdict verdict = { 0 };
	enum isolation isolation;
	struct image image;

	if (!gate_load_policy(app, args->key, args->policy, &policy, err))
		return false;
	/* Namespaces must be entered before the first thread, and so before the recipe is known. */
	if (!app_isolate(app, args->isolation, false, &isolation, &no_sandbox)) {
		if (args->isolation) {
			error_move(err, &no_sandbox);
			return false;
		}
		report(app->reporter, REPORT_DETAIL, "%s", no_sandbox.message);
	}
	const struct verify_options options = gate_options(app, &policy);
	struct verification verification = {
		.arena = &app->arena, .options = &options, .image = &image, .verdict = &verdict
	};

	if (!gate_read_image(app, args->platform, &image, &verdict, err))
		return false;
	if (image.manifests.len && !verification_run(&verification, err))
		return false;
	if (verdict_accepted(&verdict) &&
	    !build_again(app, args, &verification, isolation, &no_sandbox, err))
		return false;
	verdict_show(app, &verdict);
	return true;
}

#define ARG(member) offsetof(struct rebuild_args, member)

static const struct flag flags[] = {
	{ "key", FLAG_TEXT, ARG(key), "PUB", "trust this public key in every role" },
	{ "policy", FLAG_TEXT, ARG(policy), "FILE", "the signers to trust and what to require" },
	{ "source", FLAG_TEXT, ARG(source), "DIR",
	  "the recipe's folder, or the Dockerfile's context (default: .)" },
	{ "context", FLAG_TEXT, ARG(context), "DIR",
	  "the build context, which must contain all local files" },
	{ "build-context", FLAG_LIST, ARG(build_contexts), "NAME=DIR",
	  "where a folder that the build was given with this flag is now" },
	{ "secret", FLAG_LIST, ARG(secrets), "SECRET", SECRET_FLAG_HELP },
	{ "platform", FLAG_TEXT, ARG(platform), "PLATFORM", "rebuild only this platform" },
	{ "isolation", FLAG_TEXT, ARG(isolation), "KIND", ISOLATION_FLAG_HELP },
	{ 0 },
};

const struct command rebuild_command = {
	.name = "rebuild",
	.operands = "IMAGE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Rebuild an image from its attached sources, and compare",
	.details = "The image must pass `verify` first. Cached steps are not reused.",
	.uses = USES_CACHE | USES_MIRRORS | USES_REGISTRY | USES_IDENTITY,
	.flags = flags,
	.args_size = sizeof(struct rebuild_args),
	.run = run,
};
