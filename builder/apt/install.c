#include "builder/apt/install.h"

#include "base/units.h"
#include "builder/apt/cleanup.h"
#include "builder/apt/dpkg.h"
#include "builder/apt/extract.h"
#include "builder/apt/supply.h"

#include <time.h>

#define FONT_CACHE_PROGRAM "/usr/bin/fc-cache"

struct installation {
	struct assembly *assembly;
	const struct apt_config *config;
	struct waves waves;
	struct digest *keys; /* of the tree after each wave */
	struct digest finished_key;
};

/* Each key covers the waves before it, so a change in a late wave keeps the early ones cached. */
static void make_keys(struct installation *job)
{
	struct digest previous = tree_digest(job->assembly->tree);

	job->keys = arena_array(job->assembly->arena, struct digest, job->waves.len);
	for (size_t i = 0; i < job->waves.len; i++) {
		const struct wave *wave = &job->waves.items[i];
		AUTO(hasher) key = { 0 };

		stage_key_begin(&key, job->assembly,
				job->config->scripts ? "apt wave 1" : "apt unpacked 1");
		hasher_add_digest(&key, &previous);
		hasher_add_uint(&key, job->config->docs);
		hasher_add_uint(&key, wave->is_bootstrap);
		hasher_add_text(&key, wave->takes_answers
					      ? strings_join(job->assembly->arena,
							     &job->config->debconf, "\n")
					      : NULL);
		vec_each (item, &wave->packages) {
			const struct deb_package *package = *item;
			const struct strings identity =
				STRINGS(package->name, package->version, package->architecture,
					package->source, package->source_version);

			vec_each (text, &identity)
				hasher_add_text(&key, *text);
			hasher_add_digest(&key, &package->file.digest);
		}
		previous = job->keys[i] = hasher_finish(&key);
	}
	job->finished_key = digest_of((struct str){ (const char *)&previous, sizeof(previous) });
}

static bool unpack_only(const struct installation *job, const struct debs *debs, struct error *err)
{
	struct assembly *assembly = job->assembly;

	vec_each (deb, debs)
		if (!extract_files(assembly->tree, *deb, job->config->docs, err))
			return false;
	return database_record(assembly->tree, assembly->workshop->store, debs, true, err);
}

/* fontconfig's caches hold the mtimes of folders, so they are made once those are final. */
static bool make_font_caches(struct assembly *assembly, struct error *err)
{
	const struct sandbox_command command = { STRINGS(FONT_CACHE_PROGRAM, "--system-only",
							 "--force") };
	AUTO(sandbox) sandbox = { 0 };

	if (!tree_follow(assembly->tree, FONT_CACHE_PROGRAM))
		return true;
	tree_remove_matching(assembly->tree, &STRINGS("/var/cache/fontconfig/*.cache-*"));
	return (sandbox_open(&sandbox, &assembly->sandbox, assembly->tree, err) &&
		sandbox_run(&sandbox, &command, err) &&
		sandbox_capture(assembly->arena, &sandbox, NULL, SCRIPTS_ORIGIN, &assembly->tree,
				err)) ||
	       fail_within(err, "making the font caches");
}

static bool install_from(const struct installation *job, size_t first, struct error *err)
{
	const struct waves left = { job->waves.items + first, job->waves.len - first };
	struct assembly *assembly = job->assembly;
	AUTO(supply) supply = { 0 };

	supply_start(&supply, assembly, &left, job->config->docs);
	for (size_t i = first; i < job->waves.len; i++) {
		const struct wave *wave = &job->waves.items[i];
		struct debs debs;

		if (!supply_take(&supply, wave, &debs, err))
			return false;
		if (!job->config->scripts)
			return unpack_only(job, &debs, err);
		report(assembly->workshop->reporter, REPORT_NOTE,
		       "installing %zu package%s (wave %zu of %zu)", debs.len,
		       debs.len == 1 ? "" : "s", i + 1, job->waves.len);
		if (!dpkg_install_wave(assembly, job->config, wave, &debs, err) ||
		    !stage_save(assembly, &job->keys[i], assembly->tree, err))
			return false;
	}
	return !job->config->scripts ||
	       (make_font_caches(assembly, err) && cleanup_after_scripts(assembly, err));
}

static bool check_scripts_can_run(const struct installation *job, const struct catalog *installed,
				  const struct catalog *pinned, struct error *err)
{
	const struct toml *table = job->config->table;
	const struct deb_packages dpkg = catalog_named(pinned, "dpkg");

	if (!catalog_named(installed, "dpkg").len && !(dpkg.len && job->config->essential)) {
		toml_fail(table, err,
			  "package scripts need dpkg and the rest of the Essential set");
		return fail_hint(err, "set essential = true, or scripts = false to only unpack");
	}
	if (job->config->debconf.len && !catalog_named(installed, "debconf").len &&
	    !catalog_named(pinned, "debconf").len)
		return toml_fail(toml_get(table, "debconf"), err,
				 "no package uses debconf, so nothing reads these answers");
	if (job->assembly->lock->epoch <= time(NULL))
		return true;
	fail(err, FAULT_INPUT,
	     "the lock's epoch, %s, is later than the clock, and scripts would ignore it",
	     time_format(job->assembly->lock->epoch).text);
	return fail_hint(err, "set this machine's clock, or run `imgbuild lock RECIPE --update`");
}

static bool plan(struct installation *job, const struct catalog *pinned, struct error *err)
{
	struct assembly *assembly = job->assembly;
	struct catalog installed = { 0 };

	if (!database_read_installed(assembly->arena, assembly->tree, assembly->workshop->store,
				     &installed, err))
		return false;
	if (job->config->scripts) {
		job->waves =
			waves_plan(assembly->arena, &installed, pinned, job->config->debconf.len);
		return check_scripts_can_run(job, &installed, pinned, err);
	}
	vec_each (package, &pinned->all)
		if (catalog_named(&installed, (*package)->name).len)
			return toml_fail(job->config->table, err,
					 "upgrading the base image's \"%s\" needs scripts = true",
					 (*package)->name);
	vec_push(assembly->arena, &job->waves, { pinned->all });
	return true;
}

bool apt_install(struct assembly *assembly, const struct apt_config *config,
		 const struct catalog *pinned, struct error *err)
{
	struct installation job = { assembly, config };
	struct tree *cached;

	if (!pinned->all.len && !config->debconf.len)
		return true;
	if (!plan(&job, pinned, err))
		return false;
	make_keys(&job);
	if ((cached = stage_load(assembly, "apt", &job.finished_key))) {
		assembly->tree = cached;
		return true;
	}
	size_t done = job.waves.len;

	while (done &&
	       !(cached = stage_load(assembly, arena_printf(assembly->arena, "dpkg wave %zu", done),
				     &job.keys[done - 1])))
		done--;
	if (cached)
		assembly->tree = cached;
	else if (!extract_merged_usr(assembly->tree, assembly->platform, err))
		return false;
	return install_from(&job, done, err) &&
	       stage_save(assembly, &job.finished_key, assembly->tree, err);
}
