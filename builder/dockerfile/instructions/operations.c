#include "builder/dockerfile/instructions/operations.h"

#include "base/text/pairs.h"
#include "builder/dockerfile/instructions/local.h"
#include "builder/dockerfile/instructions/run.h"
#include "builder/dockerfile/instructions/run_mounts.h"
#include "builder/dockerfile/instructions/settings.h"
#include "builder/dockerfile/instructions/transfer.h"
#include "builder/dockerfile/syntax/mount.h"
#include "builder/inputs/secrets.h"
#include "builder/inputs/step/cleanup.h"
#include "builder/installed.h"

#define MAX_TRIGGERS 1000

enum effect {
	SETS_CONFIG,
	EDITS_FILES,
	RUNS_CODE
};

static const struct handling {
	instruction_handler *apply;
	enum effect effect;
	bool expands; /* its arguments */
} handlings[] = {
	[KEYWORD_ADD] = { .apply = apply_copy, .effect = EDITS_FILES, .expands = true },
	[KEYWORD_ARG] = { .apply = apply_arg, .expands = true },
	[KEYWORD_CMD] = { .apply = apply_cmd },
	[KEYWORD_COPY] = { .apply = apply_copy, .effect = EDITS_FILES, .expands = true },
	[KEYWORD_ENTRYPOINT] = { .apply = apply_entrypoint },
	[KEYWORD_ENV] = { .apply = apply_env, .expands = true },
	[KEYWORD_EXPOSE] = { .apply = apply_expose, .expands = true },
	[KEYWORD_HEALTHCHECK] = { .apply = apply_healthcheck },
	[KEYWORD_LABEL] = { .apply = apply_label, .expands = true },
	[KEYWORD_MAINTAINER] = { .apply = apply_maintainer },
	[KEYWORD_ONBUILD] = { .apply = apply_onbuild },
	[KEYWORD_RUN] = { .apply = apply_run, .effect = RUNS_CODE },
	[KEYWORD_SHELL] = { .apply = apply_shell },
	[KEYWORD_STOPSIGNAL] = { .apply = apply_stopsignal, .expands = true },
	[KEYWORD_USER] = { .apply = apply_user, .expands = true },
	[KEYWORD_VOLUME] = { .apply = apply_volume, .expands = true },
	[KEYWORD_WORKDIR] = { .apply = apply_workdir, .effect = EDITS_FILES, .expands = true },
};

static bool is_copy(const struct instruction *instruction)
{
	return instruction->keyword == KEYWORD_COPY || instruction->keyword == KEYWORD_ADD;
}

static struct evaluation evaluation_of(const struct line *line, struct image_state *state)
{
	return (struct evaluation){ .arena = state->arena,
				    .line = line,
				    .document = line->scope->document,
				    .instruction = &line->instruction,
				    .state = state,
				    .variables = state->front_end };
}

static bool evaluate(const struct line *line, struct image_state *state, struct error *err)
{
	const struct evaluation now = evaluation_of(line, state);

	return handlings[line->instruction.keyword].apply(&now, err);
}

static bool fail_at(const struct line *line, struct error *err)
{
	return fail_within(err, "%s:%u", line->scope->document->file.path, line->instruction.line);
}

static struct stage_variables *new_variables(struct image_state *state,
					     const struct document *document)
{
	struct stage_variables *variables = arena_new(state->arena, struct stage_variables);

	variables->expander = (struct expander){ .arena = state->arena,
						 .escape = document->file.escape,
						 .variables = &variables->values };
	state->front_end = variables;
	return variables;
}

bool instruction_check(const struct document *document, const struct instruction *instruction,
		       struct error *err)
{
	const struct handling *handling = &handlings[instruction->keyword];
	const struct line line = { .scope = &(struct stage_scope){ .document = document },
				   .instruction = *instruction };
	AUTO(arena) scratch = { 0 };
	struct image_state trial = { .arena = &scratch, .platform = platform_of_host() };
	struct expander *expander = &new_variables(&trial, document)->expander;
	const char *expanded;

	vec_each (word, &instruction->args) {
		if (handling->expands && !expand_word(expander, *word, &expanded, err) &&
		    !streq(err->reason, REASON_UNSET))
			return false;
		error_release(err);
	}
	if (handling->effect == RUNS_CODE)
		return run_check(&scratch, instruction, document->file.escape, err);
	if (handling->effect == EDITS_FILES)
		return !is_copy(instruction) || copy_check(&scratch, instruction, err);
	return (handling->expands && strchr(instruction->text, '$')) ||
	       evaluate(&line, &trial, err);
}

struct strings instruction_sources(struct arena *arena, const struct instruction *instruction)
{
	const struct strings mounts = instruction_flags(arena, instruction, "mount");
	struct strings sources = { 0 };

	if (instruction_flag(instruction, "from"))
		strings_push(arena, &sources, instruction_flag(instruction, "from"));
	vec_each (mount, &mounts) {
		const char *from = run_mount_field(arena, *mount, "from");

		if (from && *from)
			strings_push(arena, &sources, from);
	}
	return sources;
}

const char *instruction_recorded_as(struct arena *arena, const struct instruction *instruction)
{
	if (instruction->keyword == KEYWORD_RUN ? !run_may_download(instruction)
						: !copy_may_download(instruction))
		return NULL;
	return heredocs_restore(arena, instruction->text, &instruction->heredocs);
}

static const char *line_recorded_as(const void *config)
{
	return ((const struct line *)config)->recorded_as;
}

static bool prepare_line(const void *config, const struct build_context *ctx, struct error *err)
{
	const struct line *line = config;
	const struct document *document = line->scope->document;
	AUTO(arena) scratch = { 0 };
	struct strings sources = { 0 };

	if (is_copy(&line->instruction))
		sources = copy_plain_sources(&scratch, &line->instruction, document->file.escape);
	vec_each (source, &sources)
		if (!local_check(&document->context, ctx->store, *source, err))
			return fail_at(line, err);
	return run_mounts_check_secrets(&scratch, document, &line->instruction, err) ||
	       fail_at(line, err);
}

static bool apply_line(const void *line, struct image_state *state, struct error *err)
{
	return evaluate(line, state, err) || fail_at(line, err);
}

static bool always(const void *config UNUSED)
{
	return true;
}

const struct operation_type *instruction_operation(enum keyword keyword)
{
	static const struct operation_type types[] = {
		[SETS_CONFIG] = { .name = "settings", .apply = apply_line },
		[EDITS_FILES] = { .name = "file",
				  .prepare = prepare_line,
				  .recorded_as = line_recorded_as,
				  .apply = apply_line },
		[RUNS_CODE] = { .name = "run",
				.prepare = prepare_line,
				.needs_sandbox = always,
				.recorded_as = line_recorded_as,
				.apply = apply_line },
	};

	return &types[handlings[keyword].effect];
}

const struct line *operation_line(const struct operation *operation)
{
	return operation->type->apply == apply_line ? operation->config : NULL;
}

/* Only a Dockerfile inherits these two, so reading a base's config leaves them out. */
static bool read_docker_fields(struct image_state *state, struct error *err)
{
	const struct blob *blob = &state->base.manifest->config_blob.blob;
	AUTO_JSON json = NULL;
	struct str text;

	if (!store_read(state->arena, state->ctx->store, &blob->digest, blob->size, &text, err) ||
	    !json_parse(text, &json, err))
		return false;
	state->config.author = arena_strdup(state->arena, json_text(json, "author"));
	json_copy_strings(state->arena, json_get(json_get(json, "config"), "OnBuild"),
			  &state->config.triggers);
	return true;
}

/* Whether to enter namespaces, and what to record, is decided before any base is known. */
static bool is_provided_for(const struct image_state *state, const struct instruction *trigger)
{
	bool is_recorded = false;

	vec_each (operation, &state->stage->operations)
		is_recorded |= operation_recorded_as(operation) != NULL;
	if (!is_recorded && instruction_recorded_as(state->arena, trigger))
		return false;
	return trigger->keyword != KEYWORD_RUN || plan_needs_sandbox(state->plan);
}

static bool apply_trigger(const struct line *from, const char *text, struct image_state *state,
			  struct error *err)
{
	struct line *line = arena_copy(state->arena, from, sizeof(*from));

	if (!dockerfile_parse_trigger(state->arena, text, &line->instruction, err))
		return false;
	line->instruction.line = from->instruction.line;
	line->name = arena_printf(state->arena, TRIGGER_PREFIX "%s",
				  instruction_title(state->arena, &line->instruction));
	if (!instruction_check(from->scope->document, &line->instruction, err))
		return false;
	if (!is_provided_for(state, &line->instruction)) {
		fail(err, FAULT_INPUT,
		     "it needs a sandbox or a recording, and nothing else in this stage does");
		return fail_hint(err, "add the line RUN true");
	}
	return evaluate(line, state, err);
}

static bool start(const struct line *from, struct image_state *state, struct error *err)
{
	struct stage_variables *variables = new_variables(state, from->scope->document);
	struct image_config *config = &state->config;
	const struct stage *parent = state->stage->base;

	if (parent) {
		const struct stage_variables *inherited = state->stages[parent->index].front_end;

		strings_extend(state->arena, &variables->values, &inherited->values);
	} else if (!state->base.manifest) {
		config->workdir = "/";
	} else if (!read_docker_fields(state, err)) {
		return false;
	}
	const struct strings triggers = config->triggers;

	if (triggers.len > MAX_TRIGGERS || config->env.len > MAX_VARIABLES)
		return fail(err, FAULT_INPUT, "the base has more than %d triggers or %d variables",
			    MAX_TRIGGERS, MAX_VARIABLES);
	if (!pairs_get(&config->env, "PATH"))
		strings_push(state->arena, &config->env, "PATH=" DEFAULT_PATH);
	vec_each (pair, &config->env)
		pairs_set(state->arena, &variables->values, *pair);
	config->triggers = (struct strings){ 0 };
	vec_each (trigger, &triggers)
		if (!apply_trigger(from, *trigger, state, err))
			return fail_within(err, "the base's ONBUILD %.*s",
					   (int)strcspn(*trigger, "\n"), *trigger);
	return true;
}

static bool apply_start(const void *from, struct image_state *state, struct error *err)
{
	return start(from, state, err) || fail_at(from, err);
}

/* A Dockerfile has no place to allow one, and Docker would build it; so this only warns. */
static bool warn_of_keys(const struct image_state *state, struct error *err)
{
	if (secrets_check(state->ctx, state->tree, &state->allowed_secrets, err))
		return true;
	if (err->fault != FAULT_REJECTED)
		return false;
	report(state->ctx->reporter, REPORT_WARNING, "%s%s", err->message,
	       err->detail ? ", and so do other files" : "");
	error_release(err);
	return true;
}

/* Two tasks, of which the second is only for the last stage. */
static bool examine_tree(void *state, size_t task, struct error *err)
{
	return task == 0 ? installed_update(state, err) : warn_of_keys(state, err);
}

static bool apply_finish(const void *config, struct image_state *state, struct error *err)
{
	const struct line *from = config;
	AUTO(error) unknown = { 0 };
	struct identity user;

	strings_sort_unique(&state->config.ports);
	strings_sort_unique(&state->config.volumes);
	if (!steps_clean_up(state, err) ||
	    !pool_run(state->ctx->jobs, state->stage->name ? 1 : 2, examine_tree, state, err))
		return false;
	if (state->stage->name)
		return true;
	vec_each (label, &from->scope->document->options.labels)
		pairs_set(state->arena, &state->config.labels, *label);
	if (!accounts_resolve(state->arena, state->tree, state->ctx->store, state->config.user,
			      &user, &unknown))
		report(state->ctx->reporter, REPORT_WARNING,
		       "no container can start as USER %s: %s", state->config.user ?: "root",
		       unknown.message);
	return true;
}

static bool start_needs_sandbox(const void *config)
{
	return ((const struct line *)config)->scope->has_run_trigger;
}

const struct operation_type stage_start_operation = { .name = "settings",
						      .needs_sandbox = start_needs_sandbox,
						      .recorded_as = line_recorded_as,
						      .apply = apply_start };
const struct operation_type stage_finish_operation = { .name = "finishing", .apply = apply_finish };
