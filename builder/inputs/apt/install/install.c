#include "builder/inputs/apt/install/install.h"

#include "base/text/units.h"
#include "builder/inputs/apt/install/cleanup.h"
#include "builder/inputs/apt/install/dpkg.h"
#include "builder/inputs/apt/install/extract.h"
#include "builder/inputs/apt/install/prefetch.h"

#include <time.h>

#define FONT_CACHE_PROGRAM "/usr/bin/fc-cache"

struct installation {
	struct image_state *state;
	const struct apt_config *config;
	struct catalog installed; /* in the base image */
	struct batches batches;
	struct deb_prefetch ahead;
	size_t next; /* the first batch whose packages it has not handed over */
};

static void hash_batch(struct hasher *key, const struct installation *job,
		       const struct batch *batch)
{
	const struct apt_config *config = job->config;

	image_state_begin_key(key, job->state, config->scripts ? "apt batch 5" : "apt unpacked 2");
	hasher_add_uint(key, config->docs);
	hasher_add_uint(key, batch->is_bootstrap);
	hasher_add_text(key, batch->takes_answers
				     ? strings_join(job->state->arena, &config->debconf, "\n")
				     : NULL);
	hasher_add_uint(key, batch->packages.len);
	vec_each (item, &batch->packages) {
		const struct deb_package *package = *item;
		/* Part of the key, so that a cache hit cannot skip checking the lock's metadata. */
		const struct strings claims =
			STRINGS(package->name, package->version, package->architecture,
				package->source, package->source_version, package->depends,
				package->pre_depends, package->provides);

		vec_each (text, &claims)
			hasher_add_text(key, *text);
		hasher_add_digest(key, &package->file.digest);
		hasher_add_uint(key, package->file.size);
	}
}

/* Downloads begin with the first batch that needs them, so those of cached batches are spared. */
static bool take_debs(struct installation *job, const struct batch *batch, struct debs *out,
		      struct error *err)
{
	size_t index = batch - job->batches.items;
	const struct batches left = { .items = job->batches.items + index,
				      .len = job->batches.len - index };
	struct debs of_cached = { 0 };

	if (!job->next) {
		deb_prefetch_start(&job->ahead, job->state, &left, job->config->docs);
		job->next = index;
	}
	for (; job->next <= index; job->next++)
		if (!deb_prefetch_take(&job->ahead, &job->batches.items[job->next],
				       job->next == index ? out : &of_cached, err))
			return false;
	return true;
}

static bool unpack_only(const struct installation *job, struct image_state *state,
			const struct debs *debs, struct error *err)
{

	vec_each (deb, debs)
		if (!extract_files(state->tree, *deb, job->config->docs, err))
			return false;
	return database_record(state->tree, state->ctx->store, debs, true, err);
}

/* fontconfig's caches hold the mtimes of folders, so they are made once those are final. */
static bool make_font_caches(struct image_state *state, struct error *err)
{
	const struct sandbox_command command = { STRINGS(FONT_CACHE_PROGRAM, "--system-only",
							 "--force") };
	AUTO(sandbox) sandbox = { 0 };

	if (!tree_follow(state->tree, FONT_CACHE_PROGRAM))
		return true;
	tree_remove_matching(state->tree, &STRINGS("/var/cache/fontconfig/*.cache-*"));
	return (sandbox_open(&sandbox, &state->sandbox, state->tree, err) &&
		sandbox_run(&sandbox, &command, err) &&
		sandbox_capture(state->arena, &sandbox, NULL, SCRIPTS_ORIGIN, &state->tree, err)) ||
	       fail_within(err, "making the font caches");
}

/* An upgrade runs the old version's scripts, and the others may break that version. */
static bool has_scripts(const struct installation *job, const struct deb *deb)
{
	return deb_control_file(deb, "preinst") || deb_control_file(deb, "postinst") ||
	       catalog_named(&job->installed, deb->package->name).len;
}

/* One run of dpkg. */
struct dpkg_run {
	struct installation *job;
	const struct batch *batch;
	const struct debs *debs; /* NULL for those of the batch, which are then still to be taken */
};

static bool run_dpkg(void *context, struct image_state *state, struct error *err)
{
	const struct dpkg_run *run = context;
	struct debs taken = { 0 };
	const struct debs *debs = run->debs ?: &taken;

	if (!run->debs && !take_debs(run->job, run->batch, &taken, err))
		return false;
	report(state->ctx->reporter, REPORT_NOTE, "installing %zu %spackage%s", debs->len,
	       run->batch->is_bootstrap ? "Essential " : "", debs->len == 1 ? "" : "s");
	return dpkg_install_batch(state, run->job->config, run->batch, debs, err);
}

static bool run_dpkg_cached(struct image_state *state, const char *label, struct dpkg_run run,
			    struct error *err)
{
	AUTO(hasher) key = { 0 };

	hash_batch(&key, run.job, run.batch);
	return image_state_edit_cached(state, label, &key, run_dpkg, &run, err);
}

/*
 * Installs those of @waiting that have scripts, with all that they need, and leaves the rest for
 * the end. Adding or updating one of the rest, as most tools are, then reruns only triggers.
 */
static bool run_scripted_part(struct installation *job, struct image_state *state,
			      struct batch part, struct debs *waiting, struct error *err)
{
	struct deb_packages all = { 0 }, with_scripts = { 0 };
	struct debs now = { 0 }, later = { 0 };

	vec_each (deb, waiting) {
		vec_push(state->arena, &all, (*deb)->package);
		if (has_scripts(job, *deb))
			vec_push(state->arena, &with_scripts, (*deb)->package);
	}
	part.packages = batches_closure(state->arena, &all, &with_scripts);
	vec_each (deb, waiting)
		vec_push(state->arena, batch_has(&part, (*deb)->package) ? &now : &later, *deb);
	*waiting = later;
	if (!now.len && !part.takes_answers)
		return true;
	return run_dpkg_cached(state, "dpkg, packages with scripts",
			       (struct dpkg_run){ .job = job, .batch = &part, .debs = &now }, err);
}

/* Each batch is cached by itself, so a change in a late one keeps the early ones. */
static bool install_batches(void *context, struct image_state *state, struct error *err)
{
	struct installation *job = context;
	struct debs waiting = { 0 };

	if (!extract_merged_usr(state->tree, state->platform, err))
		return false;
	if (!job->config->scripts)
		return take_debs(job, job->batches.items, &waiting, err) &&
		       unpack_only(job, state, &waiting, err);
	vec_each (batch, &job->batches) {
		const char *label = arena_printf(state->arena, "dpkg batch %td",
						 batch - job->batches.items + 1);
		bool installed;

		if (batch->may_defer)
			installed = take_debs(job, batch, &waiting, err) &&
				    run_scripted_part(job, state, *batch, &waiting, err);
		else
			installed = run_dpkg_cached(
				state, label, (struct dpkg_run){ .job = job, .batch = batch }, err);
		if (!installed)
			return false;
	}
	struct dpkg_run rest = { .job = job,
				 .batch = &(struct batch){ .is_bootstrap = false },
				 .debs = &waiting };

	if (waiting.len && !run_dpkg(&rest, state, err))
		return false;
	return make_font_caches(state, err) && cleanup_after_scripts(state, err);
}

static bool check_scripts_can_run(const struct installation *job, const struct catalog *pinned,
				  struct error *err)
{
	const struct toml *table = job->config->table;
	const struct deb_packages dpkg = catalog_named(pinned, "dpkg");

	if (!catalog_named(&job->installed, "dpkg").len && !(dpkg.len && job->config->essential))
		return apt_fail_without_dpkg(job->config, job->installed.all.len, err);
	if (job->config->debconf.len && !catalog_named(&job->installed, "debconf").len &&
	    !catalog_named(pinned, "debconf").len)
		return toml_fail(toml_get(table, "debconf"), err,
				 "no package uses debconf, so nothing reads these answers");
	if (job->state->lock->epoch <= time(NULL))
		return true;
	fail(err, FAULT_INPUT,
	     "the lock's epoch, %s, is later than the clock, and scripts would ignore it",
	     time_format(job->state->lock->epoch).text);
	return fail_hint(err, "set this machine's clock, or run `imgbuild lock RECIPE --update`");
}

static bool fail_upgrade(const struct installation *job, const struct deb_package *package,
			 struct error *err)
{
	toml_fail(job->config->table, err, "upgrading the base image's \"%s\" needs scripts = true",
		  package->name);
	if (catalog_named(&job->installed, "dpkg").len)
		return false;
	return fail_hint(err,
			 "this base has no dpkg to run them: start from one that has %s %s, "
			 "or install the packages in a stage of their own and copy what you need",
			 package->name, package->version);
}

static bool plan(struct installation *job, const struct catalog *pinned, struct error *err)
{
	struct image_state *state = job->state;

	if (!dpkg_read_installed(state->arena, state->tree, state->ctx->store, &job->installed,
				 err))
		return false;
	if (job->config->scripts) {
		job->batches = batches_plan(state->arena, &job->installed, pinned,
					    job->config->debconf.len);
		return check_scripts_can_run(job, pinned, err);
	}
	vec_each (package, &pinned->all)
		if (catalog_named(&job->installed, (*package)->name).len)
			return fail_upgrade(job, *package, err);
	vec_push(state->arena, &job->batches, { pinned->all });
	return true;
}

static void installation_release(struct installation *job)
{
	deb_prefetch_release(&job->ahead);
}

bool apt_install(struct image_state *state, const struct apt_config *config,
		 const struct catalog *pinned, struct error *err)
{
	AUTO(installation) job = { .state = state, .config = config };
	AUTO(hasher) key = { 0 };

	if (!pinned->all.len && !config->debconf.len)
		return true;
	if (!plan(&job, pinned, err))
		return false;
	hasher_add_text(&key, "apt 2");
	vec_each (batch, &job.batches) {
		hash_batch(&key, &job, batch);
		hasher_add_uint(&key, batch->may_defer);
	}
	return image_state_edit_cached(state, "apt", &key, install_batches, &job, err);
}
