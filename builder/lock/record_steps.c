#include "builder/lock/record_steps.h"

#include "base/text/units.h"
#include "builder/execute.h"
#include "builder/inputs/step/session.h"
#include "builder/lock/recording.h"
#include "builder/lock/servers.h"
#include "mirrors/recorder/tokens.h"

/* A script such as an installer changes under its URL, so one this small is kept as well. */
#define SMALL_FILE_SIZE (64 * KIB)

struct request record_request(struct arena *arena, const struct stage *stage)
{
	struct request request = { .key = RECORD_REQUEST, .stage = stage->name };

	vec_each (operation, &stage->operations) {
		const char *text = operation_recorded_as(operation);
		const struct digest digest = digest_of(str_from(text));

		if (text)
			strings_pushf(arena, &request.lines, "%s #%.8s",
				      recording_title(arena, text), digest_hex(&digest).text);
	}
	return request;
}

/* One platform's share of the job. */
struct pass {
	const struct recording_job *job;
	struct stage_range stages;
	const struct platform *platform;
	const struct lock *others; /* all but the recordings that are being made */
	struct recording_session session;
	struct pins pins;
	struct strings warnings;
};

static void pass_release(struct pass *pass)
{
	arena_release(&pass->session.arena);
}

/* Each stage runs only as far as its last recorded step, unless another stage needs it. */
static bool run_steps(struct pass *pass, const struct lock *lock, struct error *err)
{
	struct build_context *ctx = arena_copy(pass->job->arena, pass->job->ctx, sizeof(*ctx));
	struct execution execution = { .arena = pass->job->arena,
				       .ctx = ctx,
				       .plan = pass->job->plan,
				       .lock = lock,
				       .platform = pass->platform };

	ctx->recording = &pass->session;
	for (size_t i = pass->stages.first; i < pass->stages.end; i++) {
		const struct stage *stage = pass->job->plan->stages.items[i];
		size_t count = stage->operations.len;

		while (count && !operation_recorded_as(&stage->operations.items[count - 1]))
			count--;
		if (count && !execution_advance(&execution, stage, count, err))
			return false;
	}
	return true;
}

static struct strings secrets_of(const struct pass *pass, const struct recorded_step *step)
{
	struct mirrors *mirrors = pass->job->fetcher->mirrors;
	const struct mirror_list list =
		mirrors_are_adopted(mirrors) ? (struct mirror_list){ 0 } : mirrors_list(mirrors);
	struct strings secrets = { 0 };

	strings_extend(pass->job->arena, &secrets, &step->secrets);
	vec_each (mirror, &list) {
		const char *name = (*mirror)->token_env ?: (*mirror)->password_env;

		if (name && mirrors_variable(mirrors, name))
			strings_push(pass->job->arena, &secrets, mirrors_variable(mirrors, name));
	}
	return secrets;
}

static void restore_whole(const struct recorded_step *step, struct answer *answer)
{
	vec_each (whole, &step->answers)
		if (streq(whole->url, answer->url) && streq(whole->method, answer->method) &&
		    streq(whole->variant, answer->variant))
			answer->body = whole->body;
}

/* Decides whether a build finds the body by a pin, in the lock's folder, or both. */
static bool place(struct pass *pass, const struct recorded_step *step,
		  const struct strings *secrets, struct answer *answer, struct error *err)
{
	enum answer_role role = answer_role(answer);
	AUTO(arena) scratch = { 0 };
	struct str body = { 0 };

	answer->is_pinned = role == ROLE_FILE;
	if (answer->is_pinned)
		answer->is_kept = answer->body.size <= SMALL_FILE_SIZE &&
				  streq(recording_pin_of(&scratch, answer).ecosystem, "generic");
	else
		answer->is_kept = answer->body.size <= MAX_KEPT_SIZE;
	if (answer->is_kept && !store_read(&scratch, pass->job->ctx->store, &answer->body.digest,
					   MAX_KEPT_SIZE, &body, err))
		return false;
	answer->is_kept &= !holds_token(body) && !holds_secret(body, secrets);
	if (answer->is_kept || answer->is_pinned)
		return true;
	restore_whole(step, answer);
	answer->is_pinned = true;
	if (role != ROLE_METADATA)
		strings_pushf(pass->job->arena, &pass->warnings,
			      "%s %s, so it is only pinned; once it changes, the lock builds only "
			      "from a vendor folder",
			      answer_location(&scratch, answer),
			      body.len ? "holds a token" : "is too large to keep");
	return true;
}

static void add_pin(struct pass *pass, const struct recorded_step *step, struct pin pin)
{
	pin.stage = step->stage->name;
	platforms_add(pass->job->arena, &pin.platforms, pass->platform);
	vec_push(pass->job->arena, &pass->pins, pin);
}

static bool pin_step(struct pass *pass, struct taken *taken, const struct recorded_step *step,
		     struct error *err)
{
	struct arena *arena = pass->job->arena;
	const struct strings secrets = secrets_of(pass, step);
	struct pin list = { .ecosystem = RECORDING,
			    .name = recording_title(arena, step->text),
			    .version = step->id,
			    .mirror = "",
			    .path = "" };
	struct answers answers;

	if (!indexes_cut(taken, step->is_fresh ? step->cutting : CUT_NOTHING, &step->answers,
			 &answers, err))
		return false;
	vec_each (answer, &answers) {
		if (step->is_fresh && digest_is_set(&answer->body.digest) &&
		    !place(pass, step, &secrets, answer, err))
			return false;
		if (answer->is_pinned)
			add_pin(pass, step, recording_pin_of(arena, answer));
	}
	if (!store_put(pass->job->ctx->store, answers_format(arena, &answers), &list.file, err))
		return false;
	add_pin(pass, step, list);
	return true;
}

static bool make_pins(struct pass *pass, struct error *err)
{
	struct taken taken = { .arena = pass->job->arena, .store = pass->job->ctx->store };

	pass->pins = (struct pins){ 0 };
	pass->warnings = (struct strings){ 0 };
	vec_each (step, &pass->session.steps)
		taken_add(&taken, step->text, &step->answers);
	vec_each (step, &pass->session.steps)
		if (step->answers.len && !pin_step(pass, &taken, step, err))
			return false;
	return true;
}

static struct lock *with_pins(struct arena *arena, const struct lock *lock, const struct pins *more)
{
	struct lock *copy = arena_copy(arena, lock, sizeof(*lock));

	copy->pins = (struct pins){ 0 };
	vec_each (pin, &lock->pins)
		vec_push(arena, &copy->pins, *pin);
	vec_each (pin, more)
		vec_push(arena, &copy->pins, *pin);
	lock_settle(arena, copy);
	return copy;
}

static bool has_role(const struct recorded_step *step, enum answer_role role)
{
	vec_each (answer, &step->answers)
		if (answer_role(answer) == role)
			return true;
	return false;
}

/* The step's own indexes are suspected first, and apt's, which are large, last. */
static bool keep_more(struct recording_session *session)
{
	struct recorded_step *failed = session->unproven;
	bool has_more = false;

	if (failed->is_fresh && failed->cutting == CUT_ALL && has_role(failed, ROLE_INDEX)) {
		failed->cutting = CUT_ONLY_APT;
		return true;
	}
	vec_each (step, &session->steps) {
		has_more |= step->is_fresh && step->cutting != CUT_NOTHING &&
			    (has_role(step, ROLE_APT_INDEX) || has_role(step, ROLE_INDEX));
		step->cutting = CUT_NOTHING;
	}
	has_more |= !session->accepts_unused_files;
	session->accepts_unused_files = true;
	return has_more;
}

static bool prove_pins(struct pass *pass, struct error *err)
{
	struct recording_session *session = &pass->session;

	session->phase = SESSION_PROVING;
	while (!run_steps(pass, with_pins(pass->job->arena, pass->others, &pass->pins), err)) {
		if (!session->unproven)
			return false;
		if (!keep_more(session)) {
			error_set_hint(err,
				       "a step must ask for the same URLs each time that it runs");
			return fail_within(err, "the recording cannot be replayed");
		}
		report(pass->job->ctx->reporter, REPORT_WARNING,
		       "%s replays differently (%s), so indexes are kept whole",
		       session->unproven->name, err->message);
		session->unproven = NULL;
		error_release(err);
		if (!make_pins(pass, err))
			return false;
	}
	return true;
}

static void list_unapproved_servers(const struct pass *pass)
{
	AUTO(arena) scratch = { 0 };
	struct answers fetched = { 0 };
	struct strings origins = { 0 };

	vec_each (step, &pass->session.steps)
		vec_each (answer, &step->answers)
			if (step->is_fresh)
				vec_push(&scratch, &fetched, *answer);
	const struct asked_servers servers =
		servers_asked(&scratch, pass->job->fetcher->mirrors, &fetched);

	vec_each (server, &servers) {
		strings_push(&scratch, &origins, server->origin);
		strings_extend(&scratch, &origins, &server->leads_to);
	}
	strings_sort_unique(&origins);
	if (origins.len)
		report(pass->job->ctx->reporter, REPORT_NOTE,
		       "with no mirrors file, the steps reached %s; `imgbuild mirrors approve %s` "
		       "approves those and no others",
		       strings_join(&scratch, &origins, ", "), pass->job->plan->lock_path);
}

static bool record_platform(struct pass *pass, struct error *err)
{
	struct recording_session *session = &pass->session;
	bool is_changed = false;

	while (!run_steps(pass, pass->others, err)) {
		if (!session->must_start_over)
			return false;
		session->must_start_over = false;
		session->steps.len = 0;
		error_release(err);
	}
	vec_each (step, &session->steps)
		is_changed |= step->is_changed;
	if (!make_pins(pass, err) || (is_changed && !prove_pins(pass, err)))
		return false;
	vec_each (warning, &pass->warnings)
		report(pass->job->ctx->reporter, REPORT_WARNING, "%s", *warning);
	if (mirrors_are_adopted(pass->job->fetcher->mirrors))
		list_unapproved_servers(pass);
	return true;
}

bool record_steps(const struct recording_job *job, struct stage_range stages, struct lock *lock,
		  struct error *err)
{
	struct pins recorded = { 0 };

	vec_each (platform, &lock->platforms) {
		AUTO(pass) pass = { .job = job,
				    .stages = stages,
				    .platform = *platform,
				    .others = lock,
				    .session = { .plan = job->plan,
						 .first_stage = stages.first,
						 .fetcher = job->fetcher,
						 .old = job->old,
						 .update_all = job->update_all,
						 .updating = job->updating,
						 .mutex = PTHREAD_MUTEX_INITIALIZER } };

		if (!record_platform(&pass, err))
			return lock->platforms.len > 1 && fail_within(err, "%s", (*platform)->name);
		vec_each (pin, &pass.pins)
			vec_push(job->arena, &recorded, *pin);
	}
	*lock = *with_pins(job->arena, lock, &recorded);
	return true;
}
