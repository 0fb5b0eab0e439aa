#include "base/io/file.h"
#include "base/io/user_file.h"
#include "base/text/text.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/image_operand.h"
#include "cli/report/verdict.h"
#include "gate/deployment/deployment.h"
#include "gate/deployment/drift.h"

#include <unistd.h>

struct verify_args {
	const char *key, *policy, *platform, *deployed, *rootfs, *disk;
	struct strings ignored;
	bool no_evaluation, ignore_owners;
};

static bool check_usage(const struct app *app, const struct verify_args *args, struct error *err)
{
	if (!app->operands.len && (!args->deployed || args->rootfs || args->disk))
		return fail(err, FAULT_USAGE,
			    "verify needs IMAGE, unless only --deployed is given");
	if (!args->deployed && (args->ignored.len || args->no_evaluation))
		return fail(err, FAULT_USAGE, "--ignore and --no-evaluation go with --deployed");
	if (!args->rootfs && args->ignore_owners)
		return fail(err, FAULT_USAGE, "--ignore-owners goes with --rootfs");
	return true;
}

/* A flag may waive what --deployed adds, but never what the policy itself demands. */
static bool settle_evaluation(const struct verify_args *args, struct policy *policy,
			      struct error *err)
{
	if (args->no_evaluation && policy->evaluation.required)
		return fail(err, FAULT_USAGE, "--no-evaluation cannot waive the [evaluation] of %s",
			    args->policy);
	policy->evaluation.required |= args->deployed && !args->no_evaluation;
	return true;
}

static bool find_in_registry(void *app, const char *text, struct image *out, struct error *err)
{
	return image_operand_read_remote(app, text, &(struct reference){ 0 }, out, err);
}

static bool open_registry(void *app, const char *name, struct repository **out, struct error *err)
{
	struct reference reference;

	return image_operand_open_registry(app, name, &reference, out, err);
}

static bool read_deployment(struct app *app, const struct verify_args *args, struct deployment *out,
			    struct error *err)
{
	bool is_piped = streq(args->deployed, "-");
	const struct platform *platform = NULL;
	struct arena *arena = &app->arena;
	struct str text;

	if (args->platform && !platform_parse(args->platform, &platform, err))
		return false;
	*out = (struct deployment){
		.ignored = args->ignored,
		.finder = { .find = find_in_registry, .open = open_registry, .context = app },
		.platform = platform ? platform->name : NULL
	};
	if (!(is_piped ? fd_read_all(arena, STDIN_FILENO, WORKLOAD_MAX_SIZE, &text, err)
		       : file_read_input(arena, args->deployed, WORKLOAD_MAX_SIZE, &text, err)))
		return false;
	return (text_decode(arena, text, &text, err) &&
		workload_parse(arena, text, &out->containers, err)) ||
	       fail_within(err, "%s", is_piped ? "standard input" : args->deployed);
}

static bool check_rootfs(struct app *app, const struct verify_args *args,
			 const struct verification *verification, struct error *err)
{
	const struct drift drift = { .path = args->rootfs,
				     .store = &app->store,
				     .ignore_owners = args->ignore_owners };
	const struct manifest *manifest;

	return !verification->root ||
	       (app_open_store(app, err) &&
		image_operand_select(verification->image, args->platform, &manifest, err) &&
		drift_check(&drift, verification, manifest, err));
}

static bool check_image(struct app *app, const struct verify_args *args,
			const struct deployment *deployment, const struct verify_options *options,
			struct verdict *verdict, struct error *err)
{
	struct image image;
	struct verification verification = {
		.arena = &app->arena, .options = options, .image = &image, .verdict = verdict
	};

	if (!gate_read_image(app, args->platform, &image, verdict, err))
		return false;
	if (!image.manifests.len)
		return true;
	if (args->deployed)
		deployment_narrow(&app->arena, deployment, &image);
	if (!verification_run(&verification, err))
		return false;
	if (args->deployed)
		deployment_check_image(deployment, &verification);
	return (!args->rootfs || check_rootfs(app, args, &verification, err)) &&
	       (!args->disk || verification_check_disk(&verification, args->disk, err));
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct verify_args *args = arguments;
	struct deployment deployment = { 0 };
	struct verdict verdict = { 0 };
	AUTO(policy) policy = { 0 };

	if (!check_usage(app, args, err) ||
	    !gate_load_policy(app, args->key, args->policy, &policy, err) ||
	    !settle_evaluation(args, &policy, err))
		return false;
	if (args->deployed && !read_deployment(app, args, &deployment, err))
		return false;
	const struct verify_options options = gate_options(app, &policy);

	if (!(app->operands.len
		      ? check_image(app, args, &deployment, &options, &verdict, err)
		      : deployment_check_each(&app->arena, &deployment, &options, &verdict, err)))
		return false;
	if (args->policy)
		policy_warn_of_shared_keys(&app->arena, &policy, &verdict.warnings);
	verdict_show(app, &verdict);
	return true;
}

#define ARG(member) offsetof(struct verify_args, member)

static const struct flag flags[] = {
	{ "key", FLAG_TEXT, ARG(key), "PUB", "trust this public key in every role" },
	{ "policy", FLAG_TEXT, ARG(policy), "FILE", "the signers to trust and what to require" },
	{ "platform", FLAG_TEXT, ARG(platform), "PLATFORM", "verify only this platform" },
	{ "deployed", FLAG_TEXT, ARG(deployed), "FILE",
	  "check the containers listed in FILE; - for standard input" },
	{ "ignore", FLAG_LIST, ARG(ignored), "PATTERN", "exempt containers by name or image" },
	{ "no-evaluation", FLAG_SWITCH, ARG(no_evaluation), NULL,
	  "let --deployed pass without an evaluation" },
	{ "rootfs", FLAG_TEXT, ARG(rootfs), "DIR|TAR",
	  "compare a container's files with the image" },
	{ "ignore-owners", FLAG_SWITCH, ARG(ignore_owners), NULL,
	  "for a --rootfs that was unpacked without root" },
	{ "disk", FLAG_TEXT, ARG(disk), "FILE", "check a disk that `export --key` made" },
	{ 0 },
};

const struct command verify_command = {
	.name = "verify",
	.operands = "[IMAGE]",
	.max_operands = 1,
	.summary = "Check an image, or what is deployed, against a policy",
	.details = "Prints each check with its reason, and exits with 0 only if all pass.\n"
		   "--deployed reads `kubectl get pods -o json`, `docker inspect`, `podman\n"
		   "inspect` or a list of references. Each container must run IMAGE. Without\n"
		   "IMAGE, each container's image is verified in its registry.",
	.uses = USES_CACHE | USES_REGISTRY | USES_IDENTITY,
	.flags = flags,
	.args_size = sizeof(struct verify_args),
	.run = run,
};
