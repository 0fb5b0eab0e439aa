/* [[run]] and [[check]]: the recipe's own commands, in the sandbox. */
#include "base/text/pairs.h"
#include "builder/inputs/input.h"
#include "builder/inputs/step/examine.h"

struct step_table {
	const struct toml *table;
	const char *name, *user, *workdir;
	struct strings command, env;
	bool has_network;
	const char *text; /* the command as one string */
};

struct step_tables {
	VEC_OF(struct step_table);
};

static bool parse_step(struct arena *arena, const struct toml *table, struct step_table *step,
		       struct error *err)
{
	const struct toml_field fields[] = {
		{ "name", TOML_TEXT(&step->name), .required = true },
		{ "command", TOML_COMMAND(&step->command), .required = true },
		{ "user", TOML_USER(&step->user) },
		{ "workdir", TOML_IMAGE_PATH(&step->workdir) },
		{ "env", TOML_ENVIRONMENT(&step->env) },
		{ streq(table->key, "run") ? "network" : NULL, TOML_FLAG(&step->has_network) },
		{ 0 },
	};

	*step = (struct step_table){ .table = table };
	if (!toml_read(arena, table, fields, err))
		return false;
	step->text = strings_join(arena, &step->command, " ");
	return step->command.len ||
	       toml_fail(toml_get(table, "command"), err, "\"command\" is empty");
}

/* The image's variables, then the step's own. */
static struct step step_of(const struct image_state *state, const struct step_table *written,
			   const char *name)
{
	struct step step = {
		.name = name,
		.label = written->name,
		.command = { .argv = written->command,
			     .user = written->user,
			     .workdir = written->workdir },
		.is_recorded = written->has_network,
	};

	strings_extend(state->arena, &step.command.env, &state->config.env);
	vec_each (pair, &written->env)
		pairs_set(state->arena, &step.command.env, *pair);
	return step;
}

static bool fail_in(const struct step_table *written, struct error *err)
{
	const struct toml *table = written->table;

	return fail_within(err, "%s:%u: [[%s]] \"%s\"", table->file, table->line, table->key,
			   written->name);
}

/* A step's name is unique only in its own stage. Origins must tell it from those of the others. */
static const char *claim_name(struct image_state *state, const struct step_table *step)
{
	const char *name = step->name;

	if (state->stage->name)
		name = arena_printf(state->arena, "%s/%s", state->stage->name, name);
	if (strings_contain(&state->step_names, name))
		name = arena_printf(state->arena, "%s/%s", state->plan->name, name);
	strings_push(state->arena, &state->step_names, name);
	return name;
}

static bool apply_run(const void *written, struct image_state *state, struct error *err)
{
	const struct step step = step_of(state, written, claim_name(state, written));

	return step_apply(state, &step, err) || fail_in(written, err);
}

static const char *recorded_as(const void *config)
{
	const struct step_table *written = config;

	return written->has_network ? written->text : NULL;
}

/* Each gets a fresh copy of the image. A pass is remembered as no change. */
static bool run_check(void *context, const struct cache_misses *misses, struct error *err)
{
	const struct image_state *state = context;
	struct step_run *check = misses->items[0]->subject;
	AUTO(sandbox) sandbox = { 0 };

	report(state->ctx->reporter, REPORT_NOTE, "check: %s", check->step->name);
	return step_execute(&sandbox, state, check, err) ||
	       step_examine(&sandbox, state, check, err);
}

static bool apply_checks(const void *config, struct image_state *state, struct error *err)
{
	const struct digest image = tree_digest(state->tree);

	vec_each (written, (const struct step_tables *)config) {
		struct step step = step_of(state, written, written->name);
		struct step_run check = { .step = &step };
		struct cache_entry entry = { .label = arena_printf(state->arena, "check %s",
								   step.name),
					     .subject = &check };
		AUTO(hasher) key = { 0 };

		step.command.user = step.command.user ?: state->config.user;
		step.command.workdir = step.command.workdir ?: state->config.workdir;
		step_key(&key, state, &check);
		hasher_add_text(&key, "check");
		hasher_add_digest(&key, &image);
		entry.key = hasher_finish(&key);
		if (!cache_get(state->arena, state->cache, &entry, 1, run_check, state, err))
			return fail_in(written, err);
	}
	return true;
}

static bool needs_sandbox(const void *config UNUSED)
{
	return true;
}

static const struct operation_type run_operation = { .name = "run",
						     .needs_sandbox = needs_sandbox,
						     .apply = apply_run,
						     .recorded_as = recorded_as };

static const struct operation_type checks_operation = { .name = "check",
							.needs_sandbox = needs_sandbox,
							.apply = apply_checks };

static bool parse_steps(struct arena *arena, const struct toml *tables, struct step_tables *steps,
			struct error *err)
{
	vec_each (table, tables) {
		struct step_table step;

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
	struct step_tables steps = { 0 };

	if (!parse_steps(scope->arena, tables, &steps, err))
		return false;
	vec_each (step, &steps)
		scope_add(scope, &run_operation, step, step->table);
	return true;
}

bool checks_parse(const struct table_scope *scope, const struct toml *tables, struct error *err)
{
	struct step_tables *steps = arena_new(scope->arena, struct step_tables);

	if (tables->len)
		scope_add(scope, &checks_operation, steps, tables);
	return parse_steps(scope->arena, tables, steps, err);
}
