#include "builder/dockerfile/instructions/run.h"

#include "base/text/path.h"

#include "builder/dockerfile/instructions/run_mounts.h"
#include "oci/tree/accounts.h"
#include "oci/tree/content.h"

#define SCRIPT_FOLDER "/dev/pipes" /* where Docker puts one */

static bool refuse(const char *what, const char *why, const char *hint, struct error *err)
{
	fail(err, FAULT_INPUT, "RUN %s cannot be hermetic: %s", what, why);
	return fail_hint(err, "%s", hint);
}

static bool check_choice(const struct instruction *instruction, const char *flag,
			 const struct strings *known, struct error *err)
{
	const char *value = instruction_flag(instruction, flag);

	return !value || strings_contain(known, value) ||
	       fail(err, FAULT_INPUT, "--%s is %s or %s", flag, known->items[0], known->items[1]);
}

static bool check_flags(const struct instruction *instruction, struct error *err)
{
	if (streq(instruction_flag(instruction, "network"), "host"))
		return refuse("--network=host", "the step could reach anything, unrecorded",
			      "remove the flag; the step's downloads then go through the mirrors",
			      err);
	if (streq(instruction_flag(instruction, "security"), "insecure"))
		return refuse("--security=insecure", "the step could read and change the host",
			      "remove the flag, or do that work when the container runs", err);
	if (instruction_flag(instruction, "device"))
		return refuse("--device", "the host's hardware would decide the image",
			      "remove the flag, or do that work when the container runs", err);
	return check_choice(instruction, "network", &STRINGS("default", "none"), err) &&
	       check_choice(instruction, "security", &STRINGS("sandbox", "insecure"), err);
}

bool run_check(struct arena *arena, const struct instruction *instruction, char escape,
	       struct error *err)
{
	if (!instruction->args.len)
		return fail(err, FAULT_INPUT, "RUN has no command");
	return check_flags(instruction, err) && run_mounts_check(arena, instruction, escape, err);
}

static bool mount_script(const struct evaluation *now, const char *path, const char *script,
			 struct step *step, struct error *err)
{
	struct tree *tree = tree_new(now->arena);

	vec_push(now->arena, &step->command.mounts,
		 { .kind = MOUNT_TREE,
		   .target = SCRIPT_FOLDER,
		   .read_only = true,
		   .tree = tree,
		   .source = SCRIPT_FOLDER });
	return tree_write_file(tree, now->state->ctx->store, path, 0755, NULL, str_from(script),
			       err);
}

/* A heredoc alone is the script; with a "#!" line, for the program that it names. */
static bool find_script(const struct evaluation *now, struct step *step, const char **out,
			struct error *err)
{
	const struct heredocs *heredocs = &now->instruction->heredocs;
	const char *command = now->instruction->args.items[0];

	if (!heredocs->len ||
	    !heredoc_parse(now->arena, str_from(command), &(struct heredoc){ 0 })) {
		*out = heredocs_restore(now->arena, command, heredocs);
		return true;
	}
	const char *script = *out = heredoc_content(now->arena, heredocs->items);

	if (!starts_with(script, "#!"))
		return true;
	*out = path_join(now->arena, SCRIPT_FOLDER, path_name(heredocs->items[0].name));
	return mount_script(now, *out, script, step, err);
}

static bool check_user(const struct evaluation *now, struct error *err)
{
	const struct image_state *state = now->state;
	AUTO(arena) scratch = { 0 };

	if (accounts_resolve(&scratch, state->tree, state->ctx->store, state->config.user,
			     &(struct identity){ 0 }, err))
		return true;
	return fail_hint(
		err, "create it before the USER line, with useradd or adduser, or give a number");
}

/* A step's own hints speak of recipes. @cache is the target of a cache mount, or NULL. */
static bool advise(const struct evaluation *now, const struct step *step, const char *cache,
		   struct error *err)
{
	const char *program = step->command.argv.items[0];

	if (!streq(err->reason, "exit"))
		return false;
	if (!now->instruction->is_json && *program == '/' &&
	    !tree_follow(now->state->tree, program))
		return fail_hint(
			err, "start FROM an image that has a shell, or write RUN [\"PROGRAM\", …]");
	if (streq(err->hint, HINT_NO_NETWORK))
		return fail_hint(err, "--network=none leaves it no network; remove that flag");
	if (err->hint)
		return false;
	/* Some Dockerfiles count on what an earlier step left there. */
	if (cache)
		return fail_hint(err, "the cache at %s starts empty in every step", cache);
	return fail_hint(err,
			 "`imgbuild build --shell-on-failure` opens a shell in what the step left");
}

bool run_may_download(const struct instruction *instruction)
{
	return !streq(instruction_flag(instruction, "network"), "none");
}

bool apply_run(const struct evaluation *now, struct error *err)
{
	const struct instruction *instruction = now->instruction;
	const struct strings mounts = instruction_flags(now->arena, instruction, "mount");
	const struct image_config *config = &now->state->config;
	const char *cache = NULL;
	struct step step = {
		.name = now->line->name,
		.is_recorded = run_may_download(instruction),
		.makes_workdir = true,
		.command = { .argv = instruction->args,
			     .env = now->variables->values,
			     .user = config->user,
			     .workdir = evaluate_path(now, "."),
			     .is_like_container = true,
			     .has_docker_rights = true },
	};

	vec_each (text, &mounts) {
		struct run_mount mount;

		if (!run_mount_parse(&now->variables->expander, *text, &mount, err) ||
		    !run_mount_add(now, &mount, &step, err))
			return false;
		if (mount.type == RUN_MOUNT_CACHE)
			cache = mount.target;
	}
	if (!instruction->is_json) {
		const char *script;

		if (!find_script(now, &step, &script, err))
			return false;
		step.command.argv = evaluate_in_shell(now, script);
	}
	if (!check_user(now, err))
		return false;
	return step_apply(now->state, &step, err) || advise(now, &step, cache, err);
}
