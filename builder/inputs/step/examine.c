#include "builder/inputs/step/examine.h"

bool failed_step_copy(const struct failed_step *step, const char *folder, struct error *err)
{
	const struct build_context *ctx = step->state->ctx;
	const struct materialize_options writing = { .store = ctx->store,
						     .jobs = ctx->jobs,
						     .keep_owner = true };
	const struct origin *origin = origin_of(ORIGIN_RUN, step->run->step->name);
	AUTO(arena) scratch = { 0 };
	struct tree *tree;

	return sandbox_capture(&scratch, step->sandbox, NULL, origin, &tree, err) &&
	       folder_materialize(&scratch, folder, tree, &writing, NULL, err);
}

bool failed_step_run_shell(const struct failed_step *step, int terminal, const char *terminal_type,
			   struct error *err)
{
	const char *shell = tree_follow(step->state->tree, "/bin/bash") ? "/bin/bash" : "/bin/sh";
	struct sandbox_settings settings = *step->sandbox->settings;
	struct sandbox sandbox = *step->sandbox;
	struct step interactive = *step->run->step;
	struct step_run run = *step->run;
	AUTO(arena) scratch = { 0 };

	if (!tree_follow(step->state->tree, shell))
		return fail(err, FAULT_INPUT, "the image has no /bin/sh");
	settings.limits.timeout = 0;
	settings.reporter = NULL;
	sandbox.settings = &settings;
	interactive.command.argv = STRINGS(shell);
	interactive.command.terminal = &terminal;
	interactive.command.env = (struct strings){ 0 };
	strings_pushf(&scratch, &interactive.command.env, "TERM=%s", terminal_type);
	strings_extend(&scratch, &interactive.command.env, &step->run->step->command.env);
	run.step = &interactive;
	run.arena = NULL;
	if (!step_run_command(&sandbox, step->state, &run, err) && err->fault == FAULT_SYSTEM)
		return false;
	error_release(err);
	return true;
}
