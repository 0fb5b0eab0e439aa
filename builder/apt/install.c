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
	struct catalog installed; /* in the base image */
	struct waves waves;
	struct digest *keys; /* of the tree before each wave, and after the last */
};

static struct digest wave_key(const struct installation *job, const struct digest *previous,
			      const struct wave *wave)
{
	const struct apt_config *config = job->config;
	AUTO(hasher) key = { 0 };

	stage_key_begin(&key, job->assembly, config->scripts ? "apt wave 2" : "apt unpacked 1");
	hasher_add_digest(&key, previous);
	hasher_add_uint(&key, config->docs);
	hasher_add_uint(&key, wave->is_bootstrap);
	hasher_add_text(&key, wave->takes_answers
				      ? strings_join(job->assembly->arena, &config->debconf, "\n")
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
	return hasher_finish(&key);
}

/* Each key covers the waves before it, so a change in a late wave keeps the early ones cached. */
static void make_keys(struct installation *job)
{
	size_t count = job->waves.len;

	job->keys = arena_array(job->assembly->arena, struct digest, count + 1);
	job->keys[0] = tree_digest(job->assembly->tree);
	for (size_t i = 0; i < count; i++)
		job->keys[i + 1] = wave_key(job, &job->keys[i], &job->waves.items[i]);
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

static bool run_wave(const struct installation *job, const struct wave *wave,
		     const struct debs *debs, struct error *err)
{
	report(job->assembly->workshop->reporter, REPORT_NOTE, "installing %zu %spackage%s",
	       debs->len, wave->is_bootstrap ? "Essential " : "", debs->len == 1 ? "" : "s");
	return dpkg_install_wave(job->assembly, job->config, wave, debs, err);
}

/*
 * The last wave goes in two parts: the packages with scripts and all that those need, then the
 * rest. Adding or updating one of the rest, as most tools are, then reruns no script but triggers.
 */
static bool run_last_wave(const struct installation *job, const struct debs *debs,
			  struct error *err)
{
	struct assembly *assembly = job->assembly;
	const struct wave *whole = &job->waves.items[job->waves.len - 1];
	struct deb_packages with_scripts = { 0 };
	struct debs first = { 0 }, rest = { 0 };

	/* An upgrade runs the old version's scripts, and the others may break that version. */
	vec_each (deb, debs)
		if (deb_control_file(*deb, "preinst") || deb_control_file(*deb, "postinst") ||
		    catalog_named(&job->installed, (*deb)->package->name).len)
			vec_push(assembly->arena, &with_scripts, (*deb)->package);
	const struct wave scripted = waves_part(assembly->arena, whole, &with_scripts);

	vec_each (deb, debs)
		vec_push(assembly->arena, wave_has(&scripted, (*deb)->package) ? &first : &rest,
			 *deb);
	if (!first.len)
		return run_wave(job, whole, debs, err);

	struct digest key = wave_key(job, &job->keys[job->waves.len - 1], &scripted);
	struct tree *cached = stage_load(assembly, "dpkg, packages with scripts", &key);

	if (cached)
		assembly->tree = cached;
	else if (!run_wave(job, &scripted, &first, err) ||
		 !stage_save(assembly, &key, assembly->tree, err))
		return false;
	return !rest.len || run_wave(job, &(struct wave){ 0 }, &rest, err);
}

/* How many waves are run and cached in one piece. */
static size_t whole_waves(const struct installation *job)
{
	return job->waves.len -
	       (job->config->scripts && job->waves.items[job->waves.len - 1].is_bootstrap ? 0 : 1);
}

static bool install_from(const struct installation *job, size_t first, struct error *err)
{
	const struct waves left = { job->waves.items + first, job->waves.len - first };
	struct assembly *assembly = job->assembly;
	AUTO(supply) supply = { 0 };
	struct debs debs;

	supply_start(&supply, assembly, &left, job->config->docs);
	for (size_t i = first; i < job->waves.len; i++) {
		const struct wave *wave = &job->waves.items[i];

		if (!supply_take(&supply, wave, &debs, err))
			return false;
		if (!job->config->scripts)
			return unpack_only(job, &debs, err);
		if (i == whole_waves(job)
			    ? !run_last_wave(job, &debs, err)
			    : !run_wave(job, wave, &debs, err) ||
				      !stage_save(assembly, &job->keys[i + 1], assembly->tree, err))
			return false;
	}
	return make_font_caches(assembly, err) && cleanup_after_scripts(assembly, err);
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

	if (!database_read_installed(assembly->arena, assembly->tree, assembly->workshop->store,
				     &job->installed, err))
		return false;
	if (job->config->scripts) {
		job->waves = waves_plan(assembly->arena, &job->installed, pinned,
					job->config->debconf.len);
		return check_scripts_can_run(job, pinned, err);
	}
	vec_each (package, &pinned->all)
		if (catalog_named(&job->installed, (*package)->name).len)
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
	struct digest finished =
		digest_of((struct str){ (const char *)&job.keys[job.waves.len], sizeof(finished) });

	if ((cached = stage_load(assembly, "apt", &finished))) {
		assembly->tree = cached;
		return true;
	}
	size_t done = whole_waves(&job);

	while (done &&
	       !(cached = stage_load(assembly, arena_printf(assembly->arena, "dpkg wave %zu", done),
				     &job.keys[done])))
		done--;
	if (cached)
		assembly->tree = cached;
	else if (!extract_merged_usr(assembly->tree, assembly->platform, err))
		return false;
	return install_from(&job, done, err) &&
	       stage_save(assembly, &finished, assembly->tree, err);
}
