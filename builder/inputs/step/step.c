#include "builder/inputs/step/step.h"

#include "builder/inputs/step/replay.h"
#include "builder/inputs/step/session.h"
#include "mirrors/git/protocol.h"

static bool make_workdir(struct image_state *state, const struct step *step, struct error *err)
{
	const struct tree_entry folder = { .path = step->command.workdir,
					   .origin = origin_of(ORIGIN_RUN, step->name),
					   .mode = S_IFDIR | 0755 };

	return !folder.path || tree_follow(state->tree, folder.path) ||
	       tree_add(state->tree, &folder, err);
}

/* A parent recipe is built from its own lock while its child is being locked. */
static struct recording_session *session_of(const struct image_state *state)
{
	struct recording_session *session = state->ctx->recording;

	if (!session || session->plan != state->plan)
		return NULL;
	return state->stage->index >= session->first_stage ? session : NULL;
}

bool step_apply(struct image_state *state, const struct step *step, struct error *err)
{
	if (step->makes_workdir && !make_workdir(state, step, err))
		return false;
	if (!step->is_recorded)
		return step_run_cached(state, &(struct step_run){ .step = step }, err);
	const char *text = strings_join(state->arena, &step->command.argv, " ");
	const char *id = recording_claim_id(state, text);
	struct recording recording;

	if (session_of(state))
		return session_run(session_of(state), state, step, id, err);
	return recording_find(state->arena, state->ctx->store, state->lock, state->platform, id,
			      &recording, err) &&
	       replay(state, step, &recording, err);
}

/* Fills in @answer, and puts its body in the store. @text tells the request from others. */
static bool ask(struct image_state *state, const char *text, const char *shown,
		struct answer *answer, struct error *err)
{
	const char *id = recording_claim_id(state, text);
	struct recording recording;

	if (session_of(state))
		return session_download(session_of(state), state, id, answer, err);
	if (!recording_find(state->arena, state->ctx->store, state->lock, state->platform, id,
			    &recording, err))
		return false;
	if (!recording.answers.len) {
		fail(err, FAULT_INPUT, "%s is not in the lock", shown);
		err->reason = REASON_NOT_LOCKED;
		return fail_hint(err, "run `imgbuild lock %s`", state->plan->path);
	}
	*answer = recording.answers.items[0];
	return recording_fetch(state->ctx, &recording, err);
}

bool step_download(struct image_state *state, const char *url, struct blob *out, struct error *err)
{
	struct url parsed;

	if (!url_parse(state->arena, url, &parsed, err))
		return false;
	struct answer answer = { .method = "GET", .url = parsed.text };

	if (!ask(state, parsed.text, arena_printf(state->arena, "GET %s", parsed.shown), &answer,
		 err))
		return false;
	*out = answer.body;
	return true;
}

bool step_fetch_commit(struct image_state *state, const char *repository, const char *ref,
		       const char **commit, struct blob *pack, struct error *err)
{
	struct arena *arena = state->arena;
	struct url parsed;

	if (!url_parse(arena, repository, &parsed, err))
		return false;
	struct answer answer = { .method = "POST",
				 .url = arena_printf(arena, "%s" GIT_FETCH_PATH, parsed.text),
				 .variant = arena_strdup(arena, ref) };
	const char *text = arena_printf(arena, "%s#%s", parsed.shown, ref);

	if (!ask(state, text, text, &answer, err))
		return false;
	*commit = answer.git_commit ?: "";
	*pack = answer.body;
	return true;
}
