/* [[run]] and [[check]]: the recipe's own commands, in the sandbox. */
#include "base/text/pairs.h"
#include "builder/inputs/input.h"
#include "builder/installed.h"

struct step {
	const struct toml *table;
	const char *name, *user, *workdir;
	struct strings command, env;
};

struct steps {
	VEC_OF(struct step);
};

static bool parse_step(struct arena *arena, const struct toml *table, struct step *step,
		       struct error *err)
{
	const struct toml_field fields[] = {
		{ "name", TOML_TEXT(&step->name), .required = true },
		{ "command", TOML_COMMAND(&step->command), .required = true },
		{ "user", TOML_USER(&step->user) },
		{ "workdir", TOML_IMAGE_PATH(&step->workdir) },
		{ "env", TOML_ENVIRONMENT(&step->env) },
		{ 0 },
	};

	*step = (struct step){ table };
	return toml_read(arena, table, fields, err) &&
	       (step->command.len ||
		toml_fail(toml_get(table, "command"), err, "\"command\" is empty"));
}

static bool parse_steps(struct arena *arena, const struct recipe *recipe UNUSED,
			const struct toml *tables, const void **config, struct error *err)
{
	struct steps *steps = arena_new(arena, struct steps);

	*config = steps;
	vec_each (table, tables) {
		struct step step;

		if (!parse_step(arena, table, &step, err))
			return false;
		vec_each (other, steps)
			if (streq(other->name, step.name))
				return toml_fail(table, err,
						 "another [[%s]] is already named \"%s\"",
						 table->key, step.name);
		vec_push(arena, steps, step);
	}
	return true;
}

static bool needs_sandbox(const void *config)
{
	return ((const struct steps *)config)->len;
}

/* The image's variables, then the step's own. */
static struct sandbox_command command_of(const struct image_state *state, const struct step *step)
{
	struct sandbox_command command = { step->command, .user = step->user,
					   .workdir = step->workdir };

	strings_extend(state->arena, &command.env, &state->config.env);
	vec_each (pair, &step->env)
		pairs_set(state->arena, &command.env, *pair);
	return command;
}

static struct digest step_key(const struct image_state *state, const char *label,
			      const struct sandbox_command *command, const struct digest *tree)
{
	AUTO(hasher) key = { 0 };

	stage_key_begin(&key, state, "step 1");
	hasher_add_text(&key, label);
	hasher_add_digest(&key, tree);
	hasher_add_text(&key, command->user);
	hasher_add_text(&key, command->workdir);
	hasher_add_uint(&key, command->argv.len);
	vec_each (word, &command->argv)
		hasher_add_text(&key, *word);
	vec_each (pair, &command->env)
		hasher_add_text(&key, *pair);
	return hasher_finish(&key);
}

static void advise(const struct tree *tree, const char *program, struct error *err)
{
	bool is_missing = !tree_follow(tree, program);

	if (is_missing && strchr(program, ' '))
		error_set_hint(err, "give each word its own string, or the whole command as one "
				    "string without [ ]");
	else if (is_missing && streq(program, "/bin/sh"))
		error_set_hint(err,
			       "a string needs a shell, from [apt] or [base]; a list needs none");
	else if (!err->hint)
		error_set_hint(err, "steps run without a network or a terminal; --verbose shows "
				    "all that they print");
}

static bool execute(struct sandbox *sandbox, const struct image_state *state,
		    const struct step *step, const struct sandbox_command *command,
		    struct error *err)
{
	const struct toml *table = step->table;

	report(state->ctx->reporter, REPORT_NOTE, "%s: %s", table->key, step->name);
	if (sandbox_open(sandbox, &state->sandbox, state->tree, err) &&
	    sandbox_run(sandbox, command, err))
		return true;
	if (streq(err->reason, "exit"))
		advise(state->tree, command->argv.items[0], err);
	return fail_within(err, "%s:%u: [[%s]] \"%s\"", table->file, table->line, table->key,
			   step->name);
}

static bool apply_run(struct image_state *state, const struct step *step, struct error *err)
{
	const struct origin *origin = origin_of(ORIGIN_RUN, step->name);
	struct sandbox_command command = command_of(state, step);
	struct digest before = tree_digest(state->tree),
		      key = step_key(state, origin->text, &command, &before);
	struct tree *cached =
		stage_load(state, arena_printf(state->arena, "run %s", step->name), &key);
	AUTO(sandbox) sandbox = { 0 };

	if (cached) {
		state->tree = cached;
		return true;
	}
	return execute(&sandbox, state, step, &command, err) &&
	       sandbox_capture(state->arena, &sandbox, NULL, origin, &state->tree, err) &&
	       stage_save(state, &key, state->tree, err);
}

static bool apply_runs(const void *config, struct image_state *state, struct error *err)
{

	vec_each (step, (const struct steps *)config)
		if (!apply_run(state, step, err))
			return false;
	return installed_update(state, err) || fail_within(err, "after [[run]]");
}

/* Each check gets a fresh copy of the image. A pass is remembered as an empty tree. */
static bool apply_checks(const void *config, struct image_state *state, struct error *err)
{
	struct digest image = tree_digest(state->tree);

	vec_each (step, (const struct steps *)config) {
		const char *label = arena_printf(state->arena, "check %s", step->name);
		struct sandbox_command command = command_of(state, step);
		AUTO(sandbox) sandbox = { 0 };

		command.user = command.user ?: state->config.user;
		command.workdir = command.workdir ?: state->config.workdir;
		struct digest key = step_key(state, label, &command, &image);

		if (!stage_load(state, label, &key) &&
		    !(execute(&sandbox, state, step, &command, err) &&
		      stage_save(state, &key, tree_new(state->arena), err)))
			return false;
	}
	return true;
}

const struct input run_input = {
	.key = "run",
	.repeats = true,
	.parse = parse_steps,
	.needs_sandbox = needs_sandbox,
	.apply = apply_runs,
};

const struct input check_input = {
	.key = "check",
	.repeats = true,
	.parse = parse_steps,
	.needs_sandbox = needs_sandbox,
	.apply = apply_checks,
	.is_final = true,
};
