#include "builder/inputs/apt/install/install.h"

#include "base/text/units.h"
#include "builder/inputs/apt/install/cleanup.h"
#include "builder/inputs/apt/install/dpkg.h"
#include "builder/inputs/apt/install/extract.h"
#include "builder/inputs/apt/install/prefetch.h"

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

	stage_key_begin(&key, job->assembly, config->scripts ? "apt wave 4" : "apt unpacked 1");
	hasher_add_digest(&key, previous);
	hasher_add_uint(&key, config->docs);
	hasher_add_uint(&key, wave->is_bootstrap);
	hasher_add_text(&key, wave->takes_answers
				      ? strings_join(job->assembly->arena, &config->debconf, "\n")
				      : NULL);
	vec_each (item, &wave->packages) {
		const struct deb_package *package = *item;
		/* What the lock says of it, which a hit must neither excuse nor overrule. */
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
static bool run_scripted_part(const struct installation *job, struct wave part,
			      struct debs *waiting, struct digest *key, struct error *err)
{
	struct assembly *assembly = job->assembly;
	struct deb_packages all = { 0 }, with_scripts = { 0 };
	struct debs now = { 0 }, later = { 0 };

	vec_each (deb, waiting) {
		vec_push(assembly->arena, &all, (*deb)->package);
		if (has_scripts(job, *deb))
			vec_push(assembly->arena, &with_scripts, (*deb)->package);
	}
	part.packages = waves_closure(assembly->arena, &all, &with_scripts);
	vec_each (deb, waiting)
		vec_push(assembly->arena, wave_has(&part, (*deb)->package) ? &now : &later, *deb);
	*waiting = later;
	if (!now.len && !part.takes_answers)
		return true;
	*key = wave_key(job, key, &part);
	struct tree *cached = stage_load(assembly, "dpkg, packages with scripts", key);

	assembly->tree = cached ?: assembly->tree;
	return cached ||
	       (run_wave(job, &part, &now, err) && stage_save(assembly, key, assembly->tree, err));
}

/* How many waves are run and cached in one piece. */
static size_t whole_waves(const struct installation *job)
{
	size_t count = 0;

	while (job->config->scripts && count < job->waves.len && !job->waves.items[count].may_defer)
		count++;
	return count;
}

static bool install_from(const struct installation *job, size_t first, struct error *err)
{
	const struct waves left = { job->waves.items + first, job->waves.len - first };
	struct digest key = job->keys[whole_waves(job)];
	struct assembly *assembly = job->assembly;
	AUTO(supply) supply = { 0 };
	struct debs debs = { 0 };

	supply_start(&supply, assembly, &left, job->config->docs);
	for (size_t i = first; i < job->waves.len; i++) {
		const struct wave *wave = &job->waves.items[i];

		if (!supply_take(&supply, wave, &debs, err))
			return false;
		if (!job->config->scripts)
			return unpack_only(job, &debs, err);
		if (wave->may_defer) {
			if (!run_scripted_part(job, *wave, &debs, &key, err))
				return false;
			continue;
		}
		if (!run_wave(job, wave, &debs, err) ||
		    !stage_save(assembly, &job->keys[i + 1], assembly->tree, err))
			return false;
		debs.len = 0;
	}
	return (!debs.len || run_wave(job, &(struct wave){ 0 }, &debs, err)) &&
	       make_font_caches(assembly, err) && cleanup_after_scripts(assembly, err);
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
