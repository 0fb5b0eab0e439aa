#include "builder/dockerfile/instructions/run_mounts.h"

#include "builder/dockerfile/instructions/local.h"

#define MOUNTED "/mounted" /* in the tree that is made for a mount of the context */

static bool refuse_ssh(struct error *err)
{
	fail(err, FAULT_INPUT,
	     "RUN --mount=type=ssh cannot be hermetic: what comes over SSH cannot be recorded");
	return fail_hint(err, "use an https:// URL, and give its mirror the credentials");
}

/* The mounts that need no variable. */
typedef VEC(struct run_mount) run_mounts;

static bool parse_plain_mounts(struct arena *arena, const struct instruction *instruction,
			       char escape, run_mounts *out, struct error *err)
{
	const struct strings texts = instruction_flags(arena, instruction, "mount");
	struct expander expander = { .arena = arena,
				     .escape = escape,
				     .variables = &(struct strings){ 0 } };

	vec_each (text, &texts) {
		struct run_mount mount;

		if (str_is_nocase(str_from(run_mount_field(arena, *text, "type")), "ssh"))
			return refuse_ssh(err);
		if (strchr(*text, '$'))
			continue;
		if (!run_mount_parse(&expander, *text, &mount, err))
			return false;
		vec_push(arena, out, mount);
	}
	return true;
}

bool run_mounts_check(struct arena *arena, const struct instruction *instruction, char escape,
		      struct error *err)
{
	return parse_plain_mounts(arena, instruction, escape, &(run_mounts){ 0 }, err);
}

/* *@out is NULL for one that is optional and was not given. */
static bool find_secret(const struct document *document, const struct run_mount *mount,
			const struct secret **out, struct error *err)
{
	*out = NULL;
	vec_each (secret, &document->options.secrets)
		if (streq(secret->id, mount->id))
			*out = secret;
	if (*out || !mount->is_required)
		return true;
	fail(err, FAULT_INPUT, "the secret \"%s\" is required", mount->id);
	return fail_hint(err, "give --secret id=%s,src=FILE", mount->id);
}

bool run_mounts_check_secrets(struct arena *arena, const struct document *document,
			      const struct instruction *instruction, struct error *err)
{
	const struct secret *secret;
	run_mounts mounts = { 0 };

	if (!parse_plain_mounts(arena, instruction, document->file.escape, &mounts, err))
		return false;
	vec_each (mount, &mounts)
		if (mount->type == RUN_MOUNT_SECRET && !find_secret(document, mount, &secret, err))
			return false;
	return true;
}

static bool add_secret(const struct evaluation *now, const struct run_mount *wanted,
		       struct sandbox_mount mount, struct step *step, struct error *err)
{
	const struct secret *secret;

	if (!find_secret(now->document, wanted, &secret, err))
		return false;
	if (!secret)
		return true;
	mount.kind = MOUNT_FILE;
	mount.content = secret->value;
	if (wanted->target)
		vec_push(now->arena, &step->command.mounts, mount);
	if (wanted->env)
		strings_pushf(now->arena, &step->secret_env, "%s=%.*s", wanted->env,
			      STR_ARG(secret->value));
	return true;
}

static bool bind_stage(const struct evaluation *now, const struct run_mount *wanted,
		       struct sandbox_mount *mount, struct error *err)
{
	const struct image_state *from;

	if (!evaluate_source(now, wanted->from, &from, err))
		return false;
	const struct tree_entry *source = tree_follow(from->tree, wanted->source ?: "/");

	if (!source)
		return fail(err, FAULT_INPUT, "%s has no %s", wanted->from, wanted->source);
	mount->kind = MOUNT_TREE;
	mount->tree = from->tree;
	mount->source = source->path;
	return true;
}

static bool bind_context(const struct evaluation *now, const struct run_mount *wanted,
			 struct sandbox_mount *mount, struct error *err)
{
	const struct copy copy = { .store = now->state->ctx->store,
				   .to = tree_new(now->arena),
				   .destination = MOUNTED };

	mount->kind = MOUNT_TREE;
	mount->tree = copy.to;
	mount->source = MOUNTED;
	return local_copy(now, evaluate_folder(now, wanted->from), copy, wanted->source ?: ".",
			  err);
}

static bool bind_source(const struct evaluation *now, const struct run_mount *wanted,
			struct sandbox_mount *mount, struct error *err)
{
	if (!wanted->from && wanted->type != RUN_MOUNT_BIND)
		return true;
	if (evaluate_folder(now, wanted->from))
		return bind_context(now, wanted, mount, err);
	return bind_stage(now, wanted, mount, err);
}

/* A cache starts afresh for each step, so that what it held cannot decide an image. */
bool run_mount_add(const struct evaluation *now, const struct run_mount *wanted, struct step *step,
		   struct error *err)
{
	struct sandbox_mount mount = {
		.kind = MOUNT_FOLDER,
		.target = evaluate_path(now, wanted->target ?: ""),
		.read_only = wanted->is_read_only,
		.uid = wanted->uid,
		.gid = wanted->gid,
		.mode = wanted->type == RUN_MOUNT_TMPFS ? 01777 : wanted->mode,
	};

	if (wanted->type == RUN_MOUNT_SSH)
		return refuse_ssh(err);
	if (wanted->target && streq(mount.target, "/"))
		return fail(err, FAULT_INPUT, "nothing can be mounted at /");
	if (wanted->type == RUN_MOUNT_SECRET)
		return add_secret(now, wanted, mount, step, err);
	if (!bind_source(now, wanted, &mount, err))
		return false;
	vec_push(now->arena, &step->command.mounts, mount);
	return true;
}
