#include "builder/inputs/conda/resolve/resolve.h"

#include "builder/inputs/conda/resolve/import.h"
#include "builder/inputs/conda/resolve/solver.h"
#include "builder/inputs/stated_hash.h"
#include "mirrors/fetch.h"

struct pinning {
	const struct resolution *resolution;
	struct conda_files files;
	bool are_solved;  /* by micromamba, and not listed in a lockfile */
	struct pin *pins; /* one for each */
};

static bool pin_file(void *context, size_t index, struct error *err)
{
	const struct pinning *job = context;
	const struct resolution *resolution = job->resolution;
	const struct conda_file *file = &job->files.items[index];
	const struct pin *old = pins_find(&resolution->old, file->name.name);
	const bool is_locked =
		old && streq(old->path, file->path) && !resolution_may_move(resolution, old->name);
	struct pin *pin = &job->pins[index];
	struct fetch wanted = { .mirror = pin->mirror,
				.path = file->path,
				.expected.digest = file->sha256 };
	const struct stated_hash md5 = { .name = "MD5", .kind = HASH_MD5, .hex = file->md5 };
	AUTO(arena) scratch = { 0 };
	struct fetched got;

	/* Only a lockfile may replace a pinned file. A channel that has done so is not followed. */
	const bool ignores_index = is_locked && job->are_solved && streq(old->mirror, pin->mirror);

	if (ignores_index || (is_locked && digest_eq(&old->file.digest, &file->sha256))) {
		pin->file = old->file;
		return true;
	}
	/* A file never changes under its name, so a list without hashes must not replace a pin. */
	if (is_locked && !digest_is_set(&file->sha256))
		wanted.expected = old->file;
	report(resolution->ctx->reporter, REPORT_PROGRESS, "pinning %zu of %zu: %s", index + 1,
	       job->files.len, pin->name);
	if (!fetch(&scratch, resolution->fetcher, &wanted, &got, err))
		return fail_within(err, "%s", file->path);
	pin->file = got.blob;
	if (digest_is_set(&file->sha256))
		return true;
	return stated_hash_check(&md5, resolution->ctx->store, &pin->file, err) ||
	       fail_within(err, "%s", file->path);
}

static bool pin_files(const struct conda_config *config, struct resolution *resolution,
		      const struct conda_import *import, const struct conda_files *files,
		      struct error *err)
{
	struct pinning job = { .resolution = resolution,
			       .files = *files,
			       .are_solved = !import->is_explicit };

	vec_each (file, files)
		vec_push(resolution->arena, &resolution->pins,
			 { .name = file->name.name,
			   .version = file->name.version,
			   .mirror = strings_contain(&config->mirrors, file->channel)
					     ? file->channel
					     : config->mirrors.items[0],
			   .path = file->path });
	job.pins = resolution->pins.items;
	return pool_run(FETCH_THREADS, files->len, pin_file, &job, err);
}

static void warn_of_import(const struct conda_config *config, const struct resolution *resolution,
			   const struct conda_import *import)
{
	struct reporter *reporter = resolution->ctx->reporter;
	struct arena *arena = resolution->arena;
	const char *name = config->lockfile->string;
	struct strings unmatched = { 0 };

	if (import->from_pypi.len)
		report(reporter, REPORT_WARNING,
		       "%s also lists %s for pip, which only [python] installs: see that it has "
		       "them",
		       name, strings_join(arena, &import->from_pypi, ", "));
	vec_each (channel, &import->channels)
		if (!strings_contain(&config->mirrors, *channel))
			strings_push(arena, &unmatched, *channel);
	if (unmatched.len > 1)
		report(reporter, REPORT_WARNING,
		       "%s names the channels %s, and the mirror \"%s\" stands for them all; give "
		       "the others mirrors of their own names, in \"mirrors\"",
		       name, strings_join(arena, &unmatched, ", "), config->mirrors.items[0]);
	vec_each (updating, &resolution->updating)
		if (import->is_explicit && pins_find(&resolution->old, *updating))
			report(reporter, REPORT_WARNING,
			       "%s decides the version of %s: update it there", name, *updating);
}

bool conda_resolve(const void *config, struct resolution *resolution, struct error *err)
{
	const struct conda_config *conda = config;
	struct arena *arena = resolution->arena;
	struct conda_import import;
	struct conda_files files;

	if (!conda_import_load(arena, conda, &import, err))
		return false;
	if (conda->lockfile)
		warn_of_import(conda, resolution, &import);
	if (conda->lockfile && import.is_explicit)
		return (conda_import_select(arena, &import, resolution->platform, &files, err) &&
			pin_files(conda, resolution, &import, &files, err)) ||
		       fail_within(err, "%s", conda->lockfile->string);
	return (conda_solve(conda, resolution, &import.specs, &files, err) &&
		pin_files(conda, resolution, &import, &files, err)) ||
	       toml_fail_within(conda->table, err);
}
