#include "builder/lock/locking.h"

#include "base/io/file.h"
#include "base/text/suggest.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "builder/inputs/input.h"

#include <time.h>

bool locking_read(struct arena *arena, const struct recipe *recipe, struct lock *out,
		  struct str *text, struct error *err)
{
	*out = (struct lock){ 0 };
	*text = (struct str){ 0 };
	return !file_exists(recipe->lock_path) ||
	       (text_read_file(arena, recipe->lock_path, TOML_MAX_SIZE, text, err) &&
		lock_parse(arena, recipe->lock_path, *text, out, err));
}

static struct platforms wanted_platforms(struct arena *arena, const struct recipe *recipe,
					 const struct lock *lock,
					 const struct lock_options *options)
{
	struct platforms wanted = { 0 };

	if (recipe->platforms.len)
		return recipe->platforms;
	vec_each (platform, &lock->platforms)
		platforms_add(arena, &wanted, *platform);
	vec_each (platform, &options->platforms)
		platforms_add(arena, &wanted, *platform);
	if (!wanted.len)
		platforms_add(arena, &wanted, platform_of_host());
	return wanted;
}

/* What lies on a base image depends on which image that is, so its pins join the request. */
static bool make_request(struct arena *arena, const struct recipe *recipe,
			 const struct section *section, const struct lock *lock,
			 struct request *out, struct error *err)
{
	const struct input *first = recipe->sections.items[0].input;

	*out = (struct request){ section->input->key };
	if (first->is_base && section->input != first) {
		struct pins base = lock_select(arena, lock, first->ecosystem, NULL);
		AUTO(hasher) hasher = { 0 };

		vec_each (pin, &base)
			hasher_add_digest(&hasher, &pin->file.digest);
		struct digest digest = hasher_finish(&hasher);

		strings_pushf(arena, &out->lines, "on base %.16s", digest_hex(&digest).text);
	}
	return section->input->request(arena, section->config, lock, &out->lines, err);
}

static void explain_difference(struct arena *arena, const struct request *wanted,
			       const struct request *locked, struct strings *reasons)
{
	size_t before = reasons->len;

	if (!locked) {
		strings_pushf(arena, reasons, "[%s] is not locked", wanted->key);
		return;
	}
	vec_each (line, &wanted->lines)
		if (!strings_contain(&locked->lines, *line))
			strings_pushf(arena, reasons, "[%s] now has \"%s\"", wanted->key, *line);
	vec_each (line, &locked->lines)
		if (!strings_contain(&wanted->lines, *line))
			strings_pushf(arena, reasons, "[%s] no longer has \"%s\"", wanted->key,
				      *line);
	if (reasons->len == before && !strings_equal(&wanted->lines, &locked->lines))
		strings_pushf(arena, reasons, "[%s] is in another order", wanted->key);
}

bool locking_staleness(struct arena *arena, const struct recipe *recipe, const struct lock *lock,
		       const struct lock_options *options, struct strings *reasons,
		       struct error *err)
{
	struct platforms platforms = wanted_platforms(arena, recipe, lock, options);
	struct strings wanted = platforms_names(arena, &platforms),
		       locked = platforms_names(arena, &lock->platforms);
	struct strings keys = { 0 }, ecosystems = { 0 };

	if (!locked.len) {
		strings_push(arena, reasons, "it does not exist");
		return true;
	}
	if (!strings_equal(&wanted, &locked))
		strings_pushf(arena, reasons, "it is for %s, not %s",
			      strings_join(arena, &locked, " and "),
			      strings_join(arena, &wanted, " and "));
	vec_each (section, &recipe->sections) {
		struct request request;

		if (!section->input->ecosystem)
			continue;
		/* A later request may rest on pins that are about to change. */
		if (reasons->len)
			return true;
		if (!make_request(arena, recipe, section, lock, &request, err))
			return false;
		explain_difference(arena, &request, lock_request(lock, request.key), reasons);
		strings_push(arena, &keys, request.key);
		strings_push(arena, &ecosystems, section->input->ecosystem);
	}
	vec_each (request, &lock->requests)
		if (!strings_contain(&keys, request->key))
			strings_pushf(arena, reasons, "the recipe no longer has [%s]",
				      request->key);
	vec_each (pin, &lock->pins)
		if (!reasons->len && !strings_contain(&ecosystems, pin->ecosystem))
			strings_pushf(arena, reasons, "nothing in the recipe asks for %s",
				      pin->name);
	return true;
}

/* Starts a resolution, with the base image's files if @section lies on one. */
static bool begin_resolution(struct resolution *resolution, const struct section *section,
			     struct error *err)
{
	const struct section *first = resolution->recipe->sections.items;
	struct image_state state;

	image_state_init(&state, resolution->arena, resolution->ctx, resolution->recipe,
			 resolution->lock, resolution->platform);
	if (first->input->is_base && section != first &&
	    !first->input->apply(first->config, &state, err))
		return false;
	resolution->beneath = state.tree;
	return true;
}

static bool moves_any(const struct pins *pins, const struct lock_options *options)
{
	vec_each (name, &options->updating)
		if (pins_find(pins, *name))
			return true;
	return options->update_all;
}

struct relocking {
	struct arena *arena;
	const struct build_context *ctx;
	const struct recipe *recipe;
	const struct lock_options *options;
	const struct lock *old;
	struct lock *new;
	int64_t release_date;
};

static bool relock_platform(struct relocking *job, const struct section *section,
			    const struct platform *platform, bool is_stale, struct error *err)
{
	const struct input *input = section->input;
	struct resolution resolution = {
		.arena = job->arena,
		.ctx = job->ctx,
		.recipe = job->recipe,
		.platform = platform,
		.lock = job->new,
		.old_lock = job->old,
		.old = lock_select(job->arena, job->old, input->ecosystem, platform),
		.update_all = job->options->update_all,
		.updating = job->options->updating,
		.security_only = job->options->security_only && input->has_security_suite,
	};

	if (is_stale || resolution.security_only ||
	    !platforms_contain(&job->old->platforms, platform) ||
	    moves_any(&resolution.old, job->options)) {
		report(job->ctx->reporter, REPORT_NOTE, "resolving [%s] for %s", input->key,
		       platform->name);
		if (!begin_resolution(&resolution, section, err) ||
		    !input->resolve(section->config, &resolution, err))
			return err->fault == FAULT_UNAVAILABLE && !err->hint &&
			       fail_hint(err, "check the recipe's spelling, and the URLs that "
					      "`imgbuild mirrors` shows");
		job->release_date = job->release_date ?: resolution.release_date;
	} else {
		resolution.pins = resolution.old;
	}
	vec_each (pin, &resolution.pins) {
		pin->ecosystem = input->ecosystem;
		pin->platforms = (struct platforms){ 0 };
		platforms_add(job->arena, &pin->platforms, platform);
		vec_push(job->arena, &job->new->pins, *pin);
	}
	return true;
}

static bool relock_section(struct relocking *job, const struct section *section, struct error *err)
{
	const struct request *locked = lock_request(job->old, section->input->key);
	struct request request;

	if (!make_request(job->arena, job->recipe, section, job->new, &request, err))
		return false;
	vec_push(job->arena, &job->new->requests, request);
	vec_each (platform, &job->new->platforms)
		if (!relock_platform(job, section, *platform,
				     !locked || !strings_equal(&locked->lines, &request.lines),
				     err))
			return false;
	lock_settle(job->arena, job->new);
	return true;
}

static bool check_options(struct arena *arena, const struct lock *old,
			  const struct lock_options *options, struct error *err)
{
	struct strings names = { 0 };

	if (options->source_date_epoch > time(NULL)) {
		fail(err, FAULT_INPUT,
		     "SOURCE_DATE_EPOCH is %s, in the future, and package scripts would ignore it",
		     time_format(options->source_date_epoch).text);
		return fail_hint(err, "set it to a past time in seconds, or unset it");
	}
	vec_each (pin, &old->pins)
		strings_push(arena, &names, pin->name);
	strings_sort_unique(&names);
	vec_each (name, &options->updating) {
		if (strings_contain(&names, *name))
			continue;
		const char *near = suggest(arena, *name, &names);

		fail(err, FAULT_INPUT, "the lock has no package \"%s\" to update", *name);
		return near ? fail_hint(err, "did you mean %s?", near)
			    : fail_hint(err, "to add a package, name it in the recipe");
	}
	return true;
}

bool locking_resolve(struct arena *arena, const struct build_context *ctx,
		     const struct recipe *recipe, const struct lock *old,
		     const struct lock_options *options, struct lock *out, struct error *err)
{
	struct relocking job = { arena, ctx, recipe, options, old, out };
	AUTO(phase) phase = phase_begin(ctx->reporter, "locking");

	*out = (struct lock){ old->epoch, wanted_platforms(arena, recipe, old, options) };
	if (!check_options(arena, old, options, err))
		return false;
	vec_each (section, &recipe->sections)
		if (section->input->ecosystem && !relock_section(&job, section, err))
			return false;
	/* Other edits leave the epoch, and with it every cached operation, as they were. */
	if (old->platforms.len && !options->update_all)
		return true;
	out->epoch = job.release_date ?: TREE_MTIME;
	if (options->source_date_epoch >= 0)
		out->epoch = options->source_date_epoch;
	return true;
}

bool locking_verify(struct arena *arena, const struct build_context *ctx,
		    const struct recipe *recipe, const struct lock *lock, struct strings *problems,
		    struct error *err)
{
	vec_each (section, &recipe->sections) {
		if (!section->input->ecosystem)
			continue;
		vec_each (platform, &lock->platforms) {
			struct resolution resolution = {
				arena,
				ctx,
				recipe,
				*platform,
				lock,
				.old = lock_select(arena, lock, section->input->ecosystem, *platform)
			};

			if (!begin_resolution(&resolution, section, err) ||
			    !section->input->verify(section->config, &resolution, problems, err))
				return false;
		}
	}
	strings_sort_unique(problems);
	return true;
}
