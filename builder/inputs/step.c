/* [[run]] and [[check]]: the recipe's own commands, in the sandbox. */
#include "base/text/pairs.h"
#include "builder/inputs/input.h"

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

static void begin_key(struct hasher *key, const struct image_state *state, const char *label,
		      const struct sandbox_command *command)
{
	image_state_begin_key(key, state, "step 2");
	hasher_add_text(key, label);
	hasher_add_text(key, command->user);
	hasher_add_text(key, command->workdir);
	hasher_add_uint(key, command->argv.len);
	vec_each (word, &command->argv)
		hasher_add_text(key, *word);
	hasher_add_uint(key, command->env.len);
	vec_each (pair, &command->env)
		hasher_add_text(key, *pair);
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

/* A step's name is unique only in its own stage. Origins must tell it from those of the others. */
static const struct origin *claim_origin(struct image_state *state, const struct step *step)
{
	const char *name = step->name;

	if (state->stage->name)
		name = arena_printf(state->arena, "%s/%s", state->stage->name, name);
	if (strings_contain(&state->step_names, name))
		name = arena_printf(state->arena, "%s/%s", state->plan->name, name);
	strings_push(state->arena, &state->step_names, name);
	return origin_of(ORIGIN_RUN, name);
}

struct invocation {
	const struct step *step;
	struct sandbox_command command;
	const struct origin *origin; /* of what it changes */
};

static bool run_step(void *context, struct image_state *draft, struct error *err)
{
	const struct invocation *run = context;
	AUTO(sandbox) sandbox = { 0 };

	return execute(&sandbox, draft, run->step, &run->command, err) &&
	       sandbox_capture(draft->arena, &sandbox, NULL, run->origin, &draft->tree, err);
}

static bool apply_run(const void *step, struct image_state *state, struct error *err)
{
	struct invocation run = { .step = step,
				  .command = command_of(state, step),
				  .origin = claim_origin(state, step) };
	AUTO(hasher) key = { 0 };

	begin_key(&key, state, run.origin->text, &run.command);
	return image_state_edit_cached(state, arena_printf(state->arena, "run %s", run.step->name),
				       &key, run_step, &run, err);
}

/* Each gets a fresh copy of the image. A pass is remembered as no change. */
static bool run_check(void *state, const struct cache_misses *misses, struct error *err)
{
	const struct invocation *check = misses->items[0]->subject;
	AUTO(sandbox) sandbox = { 0 };

	return execute(&sandbox, state, check->step, &check->command, err);
}

static bool apply_checks(const void *config, struct image_state *state, struct error *err)
{
	const struct digest image = tree_digest(state->tree);

	vec_each (step, (const struct steps *)config) {
		struct invocation check = { .step = step, .command = command_of(state, step) };
		struct cache_entry entry = { .label = arena_printf(state->arena, "check %s",
								   step->name),
					     .subject = &check };
		AUTO(hasher) key = { 0 };

		check.command.user = check.command.user ?: state->config.user;
		check.command.workdir = check.command.workdir ?: state->config.workdir;
		begin_key(&key, state, entry.label, &check.command);
		hasher_add_digest(&key, &image);
		entry.key = hasher_finish(&key);
		if (!cache_get(state->arena, state->cache, &entry, 1, run_check, state, err))
			return false;
	}
	return true;
}

static bool needs_sandbox(const void *config UNUSED)
{
	return true;
}

static const struct operation_type run_operation = { .name = "run",
						     .needs_sandbox = needs_sandbox,
						     .apply = apply_run };

static const struct operation_type checks_operation = { .name = "check",
							.needs_sandbox = needs_sandbox,
							.apply = apply_checks };

static bool parse_steps(struct arena *arena, const struct toml *tables, struct steps *steps,
			struct error *err)
{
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

bool runs_parse(const struct table_scope *scope, const struct toml *tables, struct error *err)
{
	struct steps steps = { 0 };

	if (!parse_steps(scope->arena, tables, &steps, err))
		return false;
	vec_each (step, &steps)
		scope_add(scope, &run_operation, step, step->table);
	return true;
}

bool checks_parse(const struct table_scope *scope, const struct toml *tables, struct error *err)
{
	struct steps *steps = arena_new(scope->arena, struct steps);

	if (tables->len)
		scope_add(scope, &checks_operation, steps, tables);
	return parse_steps(scope->arena, tables, steps, err);
}
