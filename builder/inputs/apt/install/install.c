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
	struct digest *keys; /* of the tree before each batch, and after the last */
};

static struct digest batch_key(const struct installation *job, const struct digest *previous,
			       const struct batch *batch)
{
	const struct apt_config *config = job->config;
	AUTO(hasher) key = { 0 };

	stage_key_begin(&key, job->state, config->scripts ? "apt batch 4" : "apt unpacked 1");
	hasher_add_digest(&key, previous);
	hasher_add_uint(&key, config->docs);
	hasher_add_uint(&key, batch->is_bootstrap);
	hasher_add_text(&key, batch->takes_answers
				      ? strings_join(job->state->arena, &config->debconf, "\n")
				      : NULL);
	vec_each (item, &batch->packages) {
		const struct deb_package *package = *item;
		/* Part of the key, so that a cache hit cannot skip checking the lock's metadata. */
		const struct strings claims =
			STRINGS(package->name, package->version, package->architecture,
				package->source, package->source_version, package->depends,
				package->pre_depends, package->provides);

		vec_each (text, &claims)
			hasher_add_text(&key, *text);
		hasher_add_digest(&key, &package->file.digest);
		hasher_add_uint(&key, package->file.size);
	}
	return hasher_finish(&key);
}

/* Each key covers the batches before it, so a change in a late batch keeps the early ones cached.
 */
static void make_keys(struct installation *job)
{
	size_t count = job->batches.len;

	job->keys = arena_array(job->state->arena, struct digest, count + 1);
	job->keys[0] = tree_digest(job->state->tree);
	for (size_t i = 0; i < count; i++)
		job->keys[i + 1] = batch_key(job, &job->keys[i], &job->batches.items[i]);
}

static bool unpack_only(const struct installation *job, const struct debs *debs, struct error *err)
{
	struct image_state *state = job->state;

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

static bool run_batch(const struct installation *job, const struct batch *batch,
		      const struct debs *debs, struct error *err)
{
	report(job->state->ctx->reporter, REPORT_NOTE, "installing %zu %spackage%s", debs->len,
	       batch->is_bootstrap ? "Essential " : "", debs->len == 1 ? "" : "s");
	return dpkg_install_batch(job->state, job->config, batch, debs, err);
}

/* An upgrade runs the old version's scripts, and the others may break that version. */
static bool has_scripts(const struct installation *job, const struct deb *deb)
{
	return deb_control_file(deb, "preinst") || deb_control_file(deb, "postinst") ||
	       catalog_named(&job->installed, deb->package->name).len;
}

/*
 * Installs those of @waiting that have scripts, with all that they need, and leaves the rest for
 * the end. Adding or updating one of the rest, as most tools are, then reruns only triggers.
 */
static bool run_scripted_part(const struct installation *job, struct batch part,
			      struct debs *waiting, struct digest *key, struct error *err)
{
	struct image_state *state = job->state;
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
	*key = batch_key(job, key, &part);
	struct tree *cached = stage_load(state, "dpkg, packages with scripts", key);

	state->tree = cached ?: state->tree;
	return cached ||
	       (run_batch(job, &part, &now, err) && stage_save(state, key, state->tree, err));
}

/* How many batches are run and cached in one piece. */
static size_t whole_batches(const struct installation *job)
{
	size_t count = 0;

	while (job->config->scripts && count < job->batches.len &&
	       !job->batches.items[count].may_defer)
		count++;
	return count;
}

static bool install_from(const struct installation *job, size_t first, struct error *err)
{
	const struct batches left = { job->batches.items + first, job->batches.len - first };
	struct digest key = job->keys[whole_batches(job)];
	struct image_state *state = job->state;
	AUTO(deb_prefetch) ahead = { 0 };
	struct debs debs = { 0 };

	deb_prefetch_start(&ahead, state, &left, job->config->docs);
	for (size_t i = first; i < job->batches.len; i++) {
		const struct batch *batch = &job->batches.items[i];

		if (!deb_prefetch_take(&ahead, batch, &debs, err))
			return false;
		if (!job->config->scripts)
			return unpack_only(job, &debs, err);
		if (batch->may_defer) {
			if (!run_scripted_part(job, *batch, &debs, &key, err))
				return false;
			continue;
		}
		if (!run_batch(job, batch, &debs, err) ||
		    !stage_save(state, &job->keys[i + 1], state->tree, err))
			return false;
		debs.len = 0;
	}
	return (!debs.len || run_batch(job, &(struct batch){ 0 }, &debs, err)) &&
	       make_font_caches(state, err) && cleanup_after_scripts(state, err);
}

static bool check_scripts_can_run(const struct installation *job, const struct catalog *pinned,
				  struct error *err)
{
	const struct toml *table = job->config->table;
	const struct deb_packages dpkg = catalog_named(pinned, "dpkg");

	if (!catalog_named(&job->installed, "dpkg").len && !(dpkg.len && job->config->essential)) {
		toml_fail(table, err,
			  "package scripts need dpkg and the rest of the Essential set");
		return fail_hint(err, "set essential = true, or scripts = false to only unpack");
	}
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
			return toml_fail(job->config->table, err,
					 "upgrading the base image's \"%s\" needs scripts = true",
					 (*package)->name);
	vec_push(state->arena, &job->batches, { pinned->all });
	return true;
}

bool apt_install(struct image_state *state, const struct apt_config *config,
		 const struct catalog *pinned, struct error *err)
{
	struct installation job = { state, config };
	struct tree *cached;

	if (!pinned->all.len && !config->debconf.len)
		return true;
	if (!plan(&job, pinned, err))
		return false;
	make_keys(&job);
	struct digest finished = digest_of(
		(struct str){ (const char *)&job.keys[job.batches.len], sizeof(finished) });

	if ((cached = stage_load(state, "apt", &finished))) {
		state->tree = cached;
		return true;
	}
	size_t done = whole_batches(&job);

	while (done &&
	       !(cached = stage_load(state, arena_printf(state->arena, "dpkg batch %zu", done),
				     &job.keys[done])))
		done--;
	if (cached)
		state->tree = cached;
	else if (!extract_merged_usr(state->tree, state->platform, err))
		return false;
	return install_from(&job, done, err) && stage_save(state, &finished, state->tree, err);
}
