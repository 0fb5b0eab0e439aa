#include "builder/inputs/step/replay.h"

#include "builder/inputs/step/advice.h"
#include "builder/inputs/step/indexes/index.h"

static bool fetch_recorded(const struct step_run *run, const struct build_context *ctx,
			   struct error *err)
{
	return recording_fetch(ctx, run->context, err);
}

static struct step_run run_of(const struct step *step, const struct recording *recording)
{
	return (struct step_run){ .step = step,
				  .known = recording->answers,
				  .known_digest = recording->digest,
				  .fetch_known = fetch_recorded,
				  .context = recording };
}

static bool has_index(const struct answers *answers)
{
	vec_each (answer, answers)
		if (answer_role(answer) == ROLE_INDEX || answer_role(answer) == ROLE_APT_INDEX)
			return true;
	return false;
}

/* A tool that wants what a cut-down index lacks fails without asking for it. */
bool replay(struct image_state *state, const struct step *step, const struct recording *recording,
	    struct error *err)
{
	struct step_run run = run_of(step, recording);

	if (step_run_cached(state, &run, err))
		return true;
	if (streq(err->reason, REASON_NOT_LOCKED))
		return fail_hint(err, "run `imgbuild lock %s` and commit the result",
				 state->plan->path);
	if (streq(err->reason, "exit") && has_index(&recording->answers))
		return advise_on_cut_index(state->plan, err);
	return false;
}

static struct digest marker_of(const struct image_state *state, const struct step_run *run)
{
	const struct digest tree = tree_digest(state->tree);
	AUTO(hasher) key = { 0 };

	step_key(&key, state, run);
	hasher_add_text(&key, "took every file");
	hasher_add_digest(&key, &tree);
	return hasher_finish(&key);
}

bool replay_is_known(const struct image_state *state, const struct step *step,
		     const struct recording *recording)
{
	const struct step_run run = run_of(step, recording);
	const struct digest marker = marker_of(state, &run);
	AUTO(arena) scratch = { 0 };

	return !state->ctx->ignore_cache &&
	       store_load_record(&scratch, state->ctx->store, &marker, &(struct str){ 0 });
}

bool replay_remember(struct image_state *state, const struct step *step,
		     const struct recording *recording, struct tree *result, struct error *err)
{
	const struct step_run run = run_of(step, recording);
	const struct digest marker = marker_of(state, &run);

	return step_save(state, &run, result, err) &&
	       store_save_record(state->ctx->store, &marker, str_from("yes"), err);
}

static size_t count_files(const struct answers *answers)
{
	size_t count = 0;

	vec_each (answer, answers)
		count += answer_role(answer) == ROLE_FILE;
	return count;
}

bool replay_observed(struct image_state *state, const struct step *step,
		     const struct recording *recording, struct answers *needed, struct error *err)
{
	struct step_run run = run_of(step, recording);
	struct image_state draft = *state;
	AUTO(sandbox) sandbox = { 0 };

	*needed = recording->answers;
	if (replay_is_known(state, step, recording))
		return step_run_cached(state, &run, err);
	run.arena = state->arena;
	if (!step_run(&sandbox, &draft, &run, err))
		return false;
	if (count_files(&run.used) == count_files(&recording->answers))
		return replay_remember(state, step, recording, draft.tree, err);
	*needed = run.used;
	state->tree = draft.tree;
	return true;
}
