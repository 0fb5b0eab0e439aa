#include "builder/inputs/step/session.h"

#include "builder/inputs/step/examine.h"
#include "builder/inputs/step/replay.h"
#include "builder/inputs/step/reuse.h"
#include "mirrors/recorder/git_service.h"
#include "mirrors/recorder/tokens.h"
#include "mirrors/recorder/upstream.h"

#define APT_LISTS "/var/lib/apt/lists/*_Packages*"

/* One step's turn. */
struct turn {
	struct recording_session *session;
	struct image_state *state;
	const struct step *step; /* NULL for a download */
	struct recorded_step result;
	const struct lock *old_lock; /* of its stage */
	struct recording old;
};

static bool begin_turn(struct turn *turn, struct error *err)
{
	const struct recording_session *session = turn->session;
	const struct image_state *state = turn->state;
	const struct lock *source = session->phase == SESSION_PROVING ? state->lock : session->old;

	turn->result.stage = state->stage;
	if (session->update_all && session->phase == SESSION_RECORDING)
		source = arena_new(state->arena, struct lock);
	turn->old_lock = lock_of_stage(state->arena, source, state->stage->name);
	return recording_find(state->arena, state->ctx->store, turn->old_lock, state->platform,
			      turn->result.id, &turn->old, err);
}

/* What it holds lies in the stage's arena, which outlives the session. */
static bool end_turn(struct turn *turn, const struct answers *answers)
{
	struct recording_session *session = turn->session;

	turn->result.answers = *answers;
	turn->result.is_changed = turn->result.is_fresh || answers->len != turn->old.answers.len;
	pthread_mutex_lock(&session->mutex);
	vec_push(&session->arena, &session->steps, turn->result);
	pthread_mutex_unlock(&session->mutex);
	return true;
}

static bool is_updated(const struct turn *turn)
{
	vec_each (name, &turn->session->updating)
		if (pins_find(&turn->old.pins, *name))
			return true;
	pthread_mutex_lock(&turn->session->mutex);
	bool is_refreshed = strings_contain(&turn->session->refreshed, turn->result.id);

	pthread_mutex_unlock(&turn->session->mutex);
	return is_refreshed;
}

static bool has_apt_lists(const struct tree *tree)
{
	AUTO(arena) scratch = { 0 };

	return tree_remove_matching(tree_clone(&scratch, tree), &STRINGS(APT_LISTS));
}

static bool left_apt_index_for(const struct recorded_step *earlier, const struct stage *stage)
{
	while (stage && stage != earlier->stage)
		stage = stage->base;
	vec_each (answer, &earlier->answers)
		if (answer_role(answer) == ROLE_APT_INDEX)
			return stage;
	return false;
}

/*
 * True if the tree has the cut-down lists of an earlier `apt-get update`, which must be recorded
 * again before this step can choose from them. The session then starts over.
 */
static bool asks_for_whole_lists(const struct turn *turn, struct error *err)
{
	struct recording_session *session = turn->session;
	const struct recorded_step *last = NULL;

	if (!has_apt_lists(turn->state->tree))
		return false;
	pthread_mutex_lock(&session->mutex);
	vec_each (earlier, &session->steps)
		if (left_apt_index_for(earlier, turn->state->stage))
			last = earlier;
	bool is_cut = last && !last->is_fresh;

	if (is_cut) {
		strings_push(&session->arena, &session->refreshed, last->id);
		session->must_start_over = true;
		fail(err, FAULT_STEP, "it needs apt's whole lists");
	}
	pthread_mutex_unlock(&session->mutex);
	return is_cut;
}

static bool accept_run(struct turn *turn, const struct step_run *run, struct tree *result,
		       struct error *err)
{
	/* Without a request, a replay would have been this very run. */
	if (!run->used.len)
		return replay_remember(turn->state, turn->step, &(struct recording){ 0 }, result,
				       err) &&
		       end_turn(turn, &run->used);
	turn->state->tree = result;
	turn->result.is_fresh = true;
	return end_turn(turn, &run->used);
}

static bool record(struct turn *turn, struct error *err)
{
	struct image_state *state = turn->state;
	const char *text = turn->result.text;
	struct step_run run = { .step = turn->step,
				.fetcher = turn->session->fetcher,
				.arena = state->arena };
	const struct reuse reuse = { .arena = state->arena,
				     .ctx = state->ctx,
				     .lock = turn->old_lock,
				     .platform = state->platform,
				     .updating = turn->session->updating };

	if (strstr(text, "apt") && !strstr(text, "update") && asks_for_whole_lists(turn, err))
		return false;
	if (!reuse_first(&reuse, &turn->old, &run.known, err))
		return false;
	for (unsigned failures = 0;; failures++) {
		struct image_state draft = *state;
		AUTO(sandbox) sandbox = { 0 };
		struct answers fewer = run.known;

		if (step_run(&sandbox, &draft, &run, err))
			return accept_run(turn, &run, draft.tree, err);
		bool has_exited = streq(err->reason, "exit");

		if (!has_exited || !reuse_less(&reuse, &run.used, failures, &fewer)) {
			if (!has_exited || !asks_for_whole_lists(turn, err))
				step_examine(&sandbox, state, &run, err);
			return false;
		}
		run.known = fewer;
		report(state->ctx->reporter, REPORT_NOTE,
		       "%s fails with the locked versions, so more of them may move",
		       turn->step->name);
		error_release(err);
	}
}

static bool prove(struct turn *turn, struct error *err)
{
	struct recording_session *session = turn->session;
	struct answers needed;

	if (replay_observed(turn->state, turn->step, &turn->old, &needed, err)) {
		if (needed.len == turn->old.answers.len || session->accepts_unused_files)
			return true;
		fail(err, FAULT_STEP, "it takes fewer files");
	}
	pthread_mutex_lock(&session->mutex);
	vec_each (step, &session->steps)
		if (step->stage == turn->state->stage && streq(step->id, turn->result.id))
			session->unproven = step;
	pthread_mutex_unlock(&session->mutex);
	return false;
}

bool session_run(struct recording_session *session, struct image_state *state,
		 const struct step *step, const char *id, struct error *err)
{
	struct turn turn = {
		.session = session,
		.state = state,
		.step = step,
		.result = { .id = id,
			    .name = arena_strdup(state->arena, step->name),
			    .text = strings_join(state->arena, &step->command.argv, " "),
			    .secrets = step_secrets(state->arena, step) },
	};
	struct answers needed;

	if (!begin_turn(&turn, err))
		return false;
	if (session->phase == SESSION_PROVING)
		return prove(&turn, err);
	if (is_updated(&turn) ||
	    (!turn.old.answers.len && !replay_is_known(state, step, &turn.old)))
		return record(&turn, err);
	if (replay_observed(state, step, &turn.old, &needed, err))
		return end_turn(&turn, &needed);
	if (!streq(err->reason, "exit") && !streq(err->reason, REASON_NOT_LOCKED))
		return false;
	error_release(err);
	return record(&turn, err);
}

bool session_download(struct recording_session *session, struct image_state *state, const char *id,
		      struct answer *answer, struct error *err)
{
	struct arena *arena = state->arena;
	const char *location = answer_location(arena, answer);
	struct turn turn = { .session = session,
			     .state = state,
			     .result = { .id = id, .name = location, .text = location } };
	struct answers answers = { 0 };

	if (token_parameter(arena, str_from(answer->url))) {
		fail(err, FAULT_INPUT, "%s has a token in its query, which a lock cannot hold",
		     location);
		return fail_hint(err,
				 "ask for the URL without it, and give its mirror a token_env");
	}
	if (!begin_turn(&turn, err))
		return false;
	if (turn.old.answers.len && (session->phase == SESSION_PROVING || !is_updated(&turn))) {
		*answer = turn.old.answers.items[0];
		return recording_fetch(state->ctx, &turn.old, err) &&
		       (session->phase == SESSION_PROVING || end_turn(&turn, &turn.old.answers));
	}
	if (streq(answer->method, "POST")
		    ? !git_service_ask_for_ref(arena, session->fetcher, answer, err)
		    : !upstream_ask(arena, session->fetcher, NULL, NULL, answer, err))
		return false;
	if (!digest_is_set(&answer->body.digest)) {
		fail(err, FAULT_UNAVAILABLE, "%s: the server answered %ld", location,
		     answer->status);
		return fail_hint(err,
				 "check the URL; if it needs a login, give its mirror a token_env");
	}
	vec_push(arena, &answers, *answer);
	turn.result.is_fresh = true;
	turn.result.cutting = CUT_NOTHING;
	return end_turn(&turn, &answers);
}
