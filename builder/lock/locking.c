#include "builder/lock/locking.h"

#include "base/io/file.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "builder/execute.h"
#include "builder/lock/record_steps.h"
#include "builder/lock/recorded_file.h"
#include "builder/lock/recording.h"
#include "builder/lock/stale_steps.h"

#include <time.h>

/* An operation that has pins, with the stage that it is in. */
struct pinned {
	const struct stage *stage;
	const struct operation *operation;
};

struct all_pinned {
	VEC_OF(struct pinned);
};

/* In an order in which each comes after all that it can depend on. */
static struct all_pinned list_pinned(const struct locking *locking)
{
	struct all_pinned all = { 0 };

	vec_each (stage, &locking->plan->stages)
		vec_each (operation, &(*stage)->operations)
			if (operation->type->ecosystem)
				vec_push(locking->arena, &all,
					 { .stage = *stage, .operation = operation });
	return all;
}

bool locking_read(struct arena *arena, const struct plan *plan, struct lock *out, struct str *text,
		  struct error *err)
{
	*out = (struct lock){ 0 };
	*text = (struct str){ 0 };
	return !file_exists(plan->lock_path) ||
	       (text_read_file(arena, plan->lock_path, TOML_MAX_SIZE, text, err) &&
		lock_parse(arena, plan->lock_path, *text, out, err));
}

struct platforms locking_platforms(const struct locking *locking, const struct lock *lock)
{
	struct platforms wanted = { 0 };

	if (locking->plan->platforms.len)
		return locking->plan->platforms;
	vec_each (platform, &lock->platforms)
		platforms_add(locking->arena, &wanted, *platform);
	vec_each (platform, &locking->options->platforms)
		platforms_add(locking->arena, &wanted, *platform);
	if (!wanted.len)
		platforms_add(locking->arena, &wanted, platform_of_host());
	return wanted;
}

/* With the pins that @old has for the operation, and nothing built yet. */
static struct resolution new_resolution(const struct locking *locking, const struct pinned *pinned,
					const struct platform *platform, const struct lock *old)
{
	const struct operation_type *type = pinned->operation->type;
	const struct lock *own = lock_of_stage(locking->arena, old, pinned->stage->name);

	return (struct resolution){
		.arena = locking->arena,
		.ctx = locking->ctx,
		.fetcher = locking->fetcher,
		.plan = locking->plan,
		.platform = platform,
		.lock = own,
		.old = lock_select(locking->arena, own, type->ecosystem, platform),
		.update_all = locking->options->update_all,
		.updating = locking->options->updating,
		.security_only = locking->options->security_only && type->has_security_suite,
	};
}

/* Builds as much as the operation needs to see, from the pins in the execution's lock. */
static bool build_beneath(struct resolution *resolution, struct execution *execution,
			  const struct pinned *pinned, struct error *err)
{
	const struct stage *stage = pinned->stage;
	enum resolves_on needed = pinned->operation->type->resolves_on;
	size_t count = needed == RESOLVES_ON_BASE
			       ? stage->operations.items[0].type->is_base
			       : (size_t)(pinned->operation - stage->operations.items);

	resolution->lock = lock_of_stage(resolution->arena, execution->lock, stage->name);
	if (needed == RESOLVES_ON_NOTHING)
		return true;
	if (!execution_advance(execution, stage, count, err))
		return false;
	const struct promises promises =
		stage_promises(resolution->arena, stage, resolution->lock, resolution->platform);

	resolution->state = &execution->states[stage->index];
	resolution->beneath = resolution->state->tree;
	return provides_ask(resolution->arena, resolution->beneath, resolution->ctx->store,
			    resolution->platform, &promises, &resolution->provided, err);
}

/* One for each platform of @lock. */
static struct execution *new_executions(const struct locking *locking, const struct lock *lock)
{
	struct execution *executions =
		arena_array(locking->arena, struct execution, lock->platforms.len);

	for (size_t i = 0; i < lock->platforms.len; i++)
		executions[i] = (struct execution){ .arena = locking->arena,
						    .ctx = locking->ctx,
						    .plan = locking->plan,
						    .lock = lock,
						    .platform = lock->platforms.items[i] };
	return executions;
}

static bool check_current(const struct locking *locking, const struct pinned *pinned,
			  const struct platform *platform, const struct lock *lock,
			  struct strings *reasons, struct error *err)
{
	const struct operation *operation = pinned->operation;

	if (!operation->type->check_current)
		return true;
	struct resolution resolution = new_resolution(locking, pinned, platform, lock);

	return operation->type->check_current(operation->config, &resolution, reasons, err);
}

static bool explain_operation(const struct locking *locking, const struct pinned *pinned,
			      const struct lock *lock, struct strings *reasons, struct error *err)
{
	const struct platforms *asked = &locking->options->platforms;
	struct request request;

	if (!request_make(locking->arena, pinned->stage, pinned->operation, lock, &request, err))
		return false;
	request_explain(locking->arena, &request,
			request_locked(lock, pinned->stage, pinned->operation), reasons);
	vec_each (platform, asked->len ? asked : &lock->platforms)
		if (!reasons->len && !check_current(locking, pinned, *platform, lock, reasons, err))
			return false;
	return true;
}

static void explain_recordings(const struct locking *locking, const struct lock *lock,
			       struct strings *reasons)
{
	vec_each (stage, &locking->plan->stages) {
		const struct lock *own = lock_of_stage(locking->arena, lock, (*stage)->name);

		stale_steps_explain(locking->arena, *stage, lock_request(own, RECORD_REQUEST),
				    reasons);
	}
	recordings_check_folder(locking->arena, lock, reasons);
}

static bool has_stage(const struct plan *plan, const char *name)
{
	vec_each (stage, &plan->stages)
		if (streq((*stage)->name, name))
			return true;
	return false;
}

static void explain_leftovers(const struct plan *plan, struct arena *arena,
			      const struct all_pinned *all, const struct lock *lock,
			      struct strings *reasons)
{
	vec_each (request, &lock->requests) {
		bool is_asked =
			streq(request->key, RECORD_REQUEST) && has_stage(plan, request->stage);

		vec_each (pinned, all)
			is_asked |=
				request == request_locked(lock, pinned->stage, pinned->operation);
		if (!is_asked)
			strings_pushf(arena, reasons, "the recipe no longer has %s",
				      request_title(arena, request->stage, request->key));
	}
	vec_each (pin, &lock->pins) {
		bool is_asked = pin_is_recorded(pin) && has_stage(plan, pin->stage);

		vec_each (pinned, all)
			is_asked |= streq(pin->stage, pinned->stage->name) &&
				    streq(pin->ecosystem, pinned->operation->type->ecosystem);
		if (!is_asked && !reasons->len)
			strings_pushf(arena, reasons, "nothing in the recipe asks for %s",
				      pin->name);
	}
}

bool locking_staleness(const struct locking *locking, const struct lock *lock,
		       struct strings *reasons, struct error *err)
{
	struct arena *arena = locking->arena;
	const struct platforms platforms = locking_platforms(locking, lock);
	const struct strings wanted = platforms_names(arena, &platforms),
			     locked = platforms_names(arena, &lock->platforms);
	const struct all_pinned all = list_pinned(locking);

	if (!lock->format) {
		strings_push(arena, reasons, "it does not exist");
		return true;
	}
	if (lock->format < 2 && locking->plan->needs_format_2)
		strings_pushf(arena, reasons, "it has format %u, and %s", lock->format,
			      locking->plan->needs_format_2);
	if (!strings_equal(&wanted, &locked))
		strings_pushf(arena, reasons, "it is for %s, not %s",
			      strings_join(arena, &locked, " and "),
			      strings_join(arena, &wanted, " and "));
	vec_each (pinned, &all) {
		/* A later request may rest on pins that are about to change. */
		if (reasons->len)
			return true;
		if (!explain_operation(locking, pinned, lock, reasons, err))
			return false;
	}
	explain_recordings(locking, lock, reasons);
	explain_leftovers(locking->plan, arena, &all, lock, reasons);
	return true;
}

struct relocking {
	const struct locking *locking;
	const struct lock *old;
	struct lock *new;
	struct execution *executions;
	size_t recorded_stages;	 /* so many have their recordings */
	bool takes_release_date; /* as the epoch, from the first operation that has one */
};

static bool moves_any(const struct resolution *resolution)
{
	vec_each (name, &resolution->updating)
		if (pins_find(&resolution->old, *name))
			return true;
	return resolution->update_all || resolution->security_only;
}

static bool resolve(struct relocking *job, const struct pinned *pinned, struct execution *execution,
		    struct resolution *resolution, struct error *err)
{
	const struct operation *operation = pinned->operation;

	report(resolution->ctx->reporter, REPORT_NOTE, "resolving %s for %s",
	       request_title(resolution->arena, pinned->stage->name, operation->type->name),
	       resolution->platform->name);
	resolution->old_lock = resolution->lock;
	bool resolved = build_beneath(resolution, execution, pinned, err) &&
			operation->type->resolve(operation->config, resolution, err);

	execution_keep_memory(execution);
	if (!resolved && err->fault == FAULT_UNAVAILABLE && !err->hint)
		error_set_hint(
			err,
			"check the recipe's spelling, and the URLs that `imgbuild mirrors` shows");
	if (job->takes_release_date && resolution->release_date) {
		job->new->epoch = resolution->release_date;
		job->takes_release_date = false;
	}
	return resolved;
}

static bool relock_platform(struct relocking *job, const struct pinned *pinned,
			    struct execution *execution, bool is_stale, struct error *err)
{
	const struct locking *locking = job->locking;
	const struct platform *platform = execution->platform;
	struct resolution resolution = new_resolution(locking, pinned, platform, job->old);
	struct strings reasons = { 0 };

	is_stale |= !platforms_contain(&job->old->platforms, platform) || moves_any(&resolution);
	if (!is_stale && !check_current(locking, pinned, platform, job->old, &reasons, err))
		return false;
	if (!is_stale && !reasons.len)
		resolution.pins = resolution.old;
	else if (!resolve(job, pinned, execution, &resolution, err))
		return false;
	vec_each (pin, &resolution.pins) {
		pin->stage = pinned->stage->name;
		pin->ecosystem = pinned->operation->type->ecosystem;
		pin->platforms = (struct platforms){ 0 };
		platforms_add(locking->arena, &pin->platforms, platform);
		vec_push(locking->arena, &job->new->pins, *pin);
	}
	return true;
}

static bool record_stages_before(struct relocking *job, size_t end, struct error *err)
{
	const struct locking *locking = job->locking;
	const struct stage_range stages = { .first = job->recorded_stages, .end = end };
	const struct recording_job recording = { .arena = locking->arena,
						 .ctx = locking->ctx,
						 .fetcher = locking->fetcher,
						 .plan = locking->plan,
						 .old = job->old,
						 .update_all = locking->options->update_all,
						 .updating = locking->options->updating };

	for (; job->recorded_stages < end; job->recorded_stages++) {
		const struct request request = record_request(
			locking->arena, locking->plan->stages.items[job->recorded_stages]);

		if (request.lines.len)
			vec_push(locking->arena, &job->new->requests, request);
	}
	return record_steps(&recording, stages, job->new, err);
}

static bool relock_operation(struct relocking *job, const struct pinned *pinned, struct error *err)
{
	const struct request *locked = request_locked(job->old, pinned->stage, pinned->operation);
	struct arena *arena = job->locking->arena;
	struct request request;

	/* Steps are recorded together and last, unless an operation must see what they made. */
	if (pinned->operation->type->resolves_on != RESOLVES_ON_NOTHING &&
	    pinned->stage->needs.len && !record_stages_before(job, pinned->stage->index, err))
		return false;
	if (!request_make(arena, pinned->stage, pinned->operation, job->new, &request, err))
		return false;
	bool is_stale = !locked || !strings_equal(&locked->lines, &request.lines);

	vec_push(arena, &job->new->requests, request);
	for (size_t i = 0; i < job->new->platforms.len; i++)
		if (!relock_platform(job, pinned, &job->executions[i], is_stale, err))
			return false;
	lock_settle(arena, job->new);
	return true;
}

/* A mirror that the last operation lacks should not cost the downloads of the first. */
static bool check_mirrors(const struct locking *locking, const struct pinned *pinned,
			  const struct lock *old, struct error *err)
{
	const struct operation *operation = pinned->operation;
	struct strings names = { 0 };
	const struct mirror *mirror;

	if (operation->type->list_mirrors)
		operation->type->list_mirrors(locking->arena, operation->config, &names);
	vec_each (name, &names) {
		bool is_locked = false; /* and so may need no mirror at all */

		vec_each (pin, &old->pins)
			is_locked |= streq(pin->mirror, *name);
		if (!is_locked && !mirrors_find(locking->fetcher->mirrors, *name, &mirror, err))
			return fail_within(err, "%s:%u", operation->location.file,
					   operation->location.line);
	}
	return true;
}

static bool check_epoch(int64_t source_date_epoch, struct error *err)
{
	if (source_date_epoch <= time(NULL))
		return true;
	fail(err, FAULT_INPUT,
	     "SOURCE_DATE_EPOCH is %s, in the future, and package scripts would ignore it",
	     time_format(source_date_epoch).text);
	return fail_hint(err, "set it to a past time in seconds, or unset it");
}

bool locking_resolve(const struct locking *locking, const struct lock *old, struct lock *out,
		     struct error *err)
{
	const struct lock_options *options = locking->options;
	const struct all_pinned all = list_pinned(locking);
	struct relocking job = { .locking = locking, .old = old, .new = out };

	*out = (struct lock){ .format = old->format,
			      .folder = old->folder,
			      .epoch = old->epoch,
			      .compressors = old->compressors,
			      .platforms = locking_platforms(locking, old) };
	if (!old->format || options->upgrade || locking->plan->needs_format_2)
		out->format = NEWEST_FORMAT;
	if (out->format > OLDEST_FORMAT && (out->format != old->format || options->update_all))
		out->compressors = codec_identities(locking->arena);
	/* Other edits leave the epoch, and with it every cached operation, as they were. */
	if (!old->format || options->update_all) {
		job.takes_release_date = options->source_date_epoch < 0;
		out->epoch = job.takes_release_date ? TREE_MTIME : options->source_date_epoch;
	}
	job.executions = new_executions(locking, out);
	if (!check_epoch(options->source_date_epoch, err) ||
	    !plan_prepare(locking->ctx, locking->plan, err))
		return false;
	vec_each (pinned, &all)
		if (!check_mirrors(locking, pinned, old, err))
			return false;
	vec_each (pinned, &all)
		if (!relock_operation(&job, pinned, err))
			return false;
	return record_stages_before(&job, locking->plan->stages.len, err);
}

bool locking_verify(const struct locking *locking, const struct lock *lock,
		    struct strings *problems, struct error *err)
{
	struct execution *executions = new_executions(locking, lock);
	const struct all_pinned all = list_pinned(locking);

	if (!plan_prepare(locking->ctx, locking->plan, err))
		return false;
	vec_each (pinned, &all) {
		const struct operation *operation = pinned->operation;

		for (size_t i = 0; operation->type->verify && i < lock->platforms.len; i++) {
			struct resolution resolution =
				new_resolution(locking, pinned, executions[i].platform, lock);

			if (!build_beneath(&resolution, &executions[i], pinned, err) ||
			    !operation->type->verify(operation->config, &resolution, problems, err))
				return false;
		}
	}
	if (!recorded_files_verify(locking->arena, locking->fetcher, lock, problems, err))
		return false;
	strings_sort_unique(problems);
	return true;
}
