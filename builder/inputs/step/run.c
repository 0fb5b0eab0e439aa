#include "builder/inputs/step/run.h"

#include "base/text/pairs.h"
#include "builder/inputs/step/advice.h"
#include "builder/inputs/step/cleanup.h"
#include "builder/inputs/step/indexes/index.h"
#include "builder/inputs/step/logins.h"
#include "mirrors/recorder/tokens.h"
#include "oci/tree/content.h"

#include <sys/param.h>

static void add_mount(struct hasher *key, const struct sandbox_mount *mount)
{
	const uint64_t numbers[] = { mount->kind, mount->read_only, mount->uid, mount->gid,
				     mount->mode };
	struct digest content = { 0 };
	AUTO(arena) scratch = { 0 };

	if (mount->kind == MOUNT_TREE)
		content = tree_digest(tree_clone(&scratch, mount->tree));
	else if (mount->holds_no_secret)
		content = digest_of(mount->content);
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		hasher_add_uint(key, numbers[i]);
	hasher_add_text(key, mount->target);
	hasher_add_text(key, mount->source);
	hasher_add_digest(key, &content);
}

static void add_texts(struct hasher *key, const struct strings *texts)
{
	hasher_add_uint(key, texts->len);
	vec_each (text, texts)
		hasher_add_text(key, *text);
}

void step_key(struct hasher *key, const struct image_state *state, const struct step_run *run)
{
	const struct step *step = run->step;
	const struct sandbox_command *command = &step->command;

	image_state_begin_key(key, state, "step 5");
	hasher_add_uint(key, state->format->steps_are_like_containers);
	hasher_add_text(key, step->name);
	hasher_add_text(key, command->user);
	hasher_add_text(key, command->workdir);
	add_texts(key, &command->argv);
	add_texts(key, &command->env);
	hasher_add_uint(key, command->mounts.len);
	vec_each (mount, &command->mounts)
		add_mount(key, mount);
	hasher_add_uint(key, step->secret_env.len);
	hasher_add_uint(key, step->is_recorded);
	hasher_add_digest(key, &run->known_digest);
}

struct strings step_secrets(struct arena *arena, const struct step *step)
{
	struct strings secrets = { 0 };
	struct str name, value;

	vec_each (mount, &step->command.mounts)
		if (mount->kind == MOUNT_FILE && !mount->holds_no_secret)
			strings_push(arena, &secrets, str_dup(arena, str_trim(mount->content)));
	vec_each (pair, &step->secret_env)
		if (str_cut(str_from(*pair), '=', &name, &value))
			strings_push(arena, &secrets, str_dup(arena, str_trim(value)));
	return secrets;
}

static bool run_with_recorder(const struct sandbox *sandbox, const struct image_state *state,
			      struct step_run *run, const struct sandbox_command *command,
			      struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct recorder_options options = { .store = state->ctx->store,
						  .reporter = sandbox->settings->reporter,
						  .fetcher = run->fetcher,
						  .known = run->known,
						  .secrets = step_secrets(&scratch, run->step),
						  .withholds = index_is_withheld };
	AUTO(recorder) recorder = { 0 };
	AUTO(error) refusal = { 0 };
	struct recorder_outcome outcome;

	if (!recorder_open(&recorder, &options, err))
		return false;
	struct sandbox_command recorded = *command;

	recorded.recorder = &recorder;
	logins_keep_variables(&scratch, state->tree, &recorded);
	bool succeeded = sandbox_run(sandbox, &recorded, err);
	bool was_served =
		recorder_close(run->arena ?: &scratch, &recorder, succeeded, &outcome, &refusal);

	run->used = run->arena ? outcome.used : (struct answers){ 0 };
	if (!was_served) {
		error_move(err, &refusal);
		return false;
	}
	if (!succeeded) {
		advise_on_requests(&outcome, err);
		return advise_on_ports(run->step, &recorder.endpoints, err);
	}
	vec_each (request, &outcome.declined)
		if (run->fetcher)
			report(state->ctx->reporter, REPORT_WARNING,
			       "%s: %s was refused, since a step may only download",
			       run->step->name, *request);
	return true;
}

bool step_run_command(const struct sandbox *sandbox, const struct image_state *state,
		      struct step_run *run, struct error *err)
{
	const struct step *step = run->step;
	struct sandbox_command command = step->command;
	AUTO(arena) scratch = { 0 };
	/* A chroot has no network of its own, which will do for a step that asked for nothing. */
	bool has_recorder = step->is_recorded && (run->fetcher || run->known.len ||
						  state->ctx->isolation != ISOLATION_CHROOT);

	command.env = (struct strings){ 0 };
	strings_extend(&scratch, &command.env, &step->command.env);
	vec_each (pair, &step->secret_env)
		pairs_set(&scratch, &command.env, *pair);
	command.can_start_over = !command.terminal;
	command.is_like_container = state->format->steps_are_like_containers;
	command.shows_output = true;
	if (has_recorder ? run_with_recorder(sandbox, state, run, &command, err)
			 : sandbox_run(sandbox, &command, err))
		return true;
	run->has_failed = err->fault != FAULT_SYSTEM;
	return advise_on_failure(state->tree, step, err);
}

bool step_execute(struct sandbox *sandbox, const struct image_state *state, struct step_run *run,
		  struct error *err)
{
	run->has_failed = false;
	if (!sandbox_open_tracked(sandbox, &state->sandbox, state->tree, err))
		return false;
	while (!step_run_command(sandbox, state, run, err))
		if (!sandbox_start_over(sandbox, err))
			return false;
	return true;
}

struct secret_search {
	const struct strings *secrets;
	size_t overlap;
	struct buf window;
	bool has_found;
};

static bool search_chunk(void *context, const void *bytes, size_t len, struct error *err UNUSED)
{
	struct secret_search *search = context;
	struct buf *window = &search->window;

	buf_append(window, bytes, len);
	search->has_found |= holds_secret(buf_str(window), search->secrets);
	size_t kept = MIN(window->len, search->overlap);

	memmove(window->data, window->data + window->len - kept, kept);
	buf_truncate(window, kept);
	return true;
}

static bool check_no_secret(const struct image_state *state, const struct step *step,
			    const struct entries *written, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct strings secrets = step_secrets(&scratch, step);
	struct secret_search search = { .secrets = &secrets };
	const struct sink sink = { .write = search_chunk, .context = &search };

	if (!secrets.len)
		return true;
	vec_each (secret, &secrets)
		search.overlap = MAX(search.overlap, strlen(*secret));
	vec_each (entry, written) {
		bool was_read = content_stream(state->ctx->store, *entry, sink, err);

		buf_release(&search.window);
		if (!was_read)
			return false;
		if (!search.has_found)
			continue;
		fail(err, FAULT_REJECTED, "it wrote a secret to %s", (*entry)->path);
		return fail_hint(err, "remove that file in the same step");
	}
	return true;
}

static struct entries files_written(struct arena *arena, const struct tree *before,
				    const struct tree *after, const struct origin *origin)
{
	const struct tree_changes changes =
		tree_changes_between(arena, before, after, COMPARE_WITH_ORIGINS);
	struct entries files = { 0 };

	vec_each (entry, &changes.written)
		if ((*entry)->origin == origin && S_ISREG((*entry)->mode))
			vec_push(arena, &files, *entry);
	return files;
}

bool step_run(struct sandbox *sandbox, struct image_state *state, struct step_run *run,
	      struct error *err)
{
	const struct origin *origin = origin_of(ORIGIN_RUN, run->step->name);
	AUTO(arena) scratch = { 0 };

	if (run->fetch_known && !run->fetch_known(run, state->ctx, err))
		return false;
	report(state->ctx->reporter, REPORT_NOTE, "%s: %s", run->fetcher ? "recording" : "run",
	       run->step->name);
	if (!step_execute(sandbox, state, run, err) ||
	    !sandbox_capture(state->arena, sandbox, NULL, origin, &state->tree, err))
		return false;
	const struct entries written = files_written(&scratch, sandbox->tree, state->tree, origin);

	return check_no_secret(state, run->step, &written, err) && step_tidy(state, &written, err);
}

static bool edit_cached(struct image_state *state, const struct step_run *run, tree_editor *edit,
			void *context, struct error *err)
{
	const char *label =
		arena_printf(state->arena, "run %s", run->step->label ?: run->step->name);
	AUTO(hasher) key = { 0 };

	step_key(&key, state, run);
	return image_state_edit_cached(state, label, &key, edit, context, err);
}

bool step_examine(const struct sandbox *sandbox, const struct image_state *state,
		  const struct step_run *run, const struct error *failure)
{
	const struct failed_step step = { .sandbox = sandbox, .state = state, .run = run };
	struct step_examiner *examiner = state->ctx->examiner;

	if (examiner && run->has_failed)
		examiner->examine(examiner, &step, failure);
	return false;
}

static bool edit_by_running(void *run, struct image_state *draft, struct error *err)
{
	AUTO(sandbox) sandbox = { 0 };

	return step_run(&sandbox, draft, run, err) || step_examine(&sandbox, draft, run, err);
}

bool step_run_cached(struct image_state *state, struct step_run *run, struct error *err)
{
	return edit_cached(state, run, edit_by_running, run, err);
}

static bool edit_by_replacing(void *result, struct image_state *draft, struct error *err UNUSED)
{
	draft->tree = result;
	return true;
}

bool step_save(struct image_state *state, const struct step_run *run, struct tree *result,
	       struct error *err)
{
	return edit_cached(state, run, edit_by_replacing, result, err);
}
