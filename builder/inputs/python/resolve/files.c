#include "builder/inputs/python/resolve/files.h"

#include "base/pool.h"
#include "base/text/path.h"
#include "sbom/versions/pep440.h"

struct pinning {
	struct python_indexes *indexes;
	const struct python_target *target;
	const struct python_releases *releases;
	const struct pins *kept;
	struct arena *arenas;
	struct pin *pins;
};

/* A file uploaded since, even a better one, does not replace the pinned one. */
static bool may_stay(struct arena *arena, const struct pinning *job, const struct pin *pin,
		     const struct python_release *release)
{
	const struct strings *mirrors = &job->indexes->mirrors;
	struct distribution file;

	if (!pin || release->files.len || pep440_compare(pin->version, release->version))
		return false;
	if (mirrors->len > 1 && !strings_contain(mirrors, pin->mirror))
		return false;
	return python_release_allows_hash(release, &pin->file.digest) &&
	       distribution_parse(arena, pin->name, path_name(pin->path), &file) &&
	       distribution_fits(&file, job->target);
}

/* Appends the files of @release on @page that have an allowed hash. */
static bool add_candidates(struct arena *arena, const struct pinning *job,
			   const struct python_release *release, const struct python_page *page,
			   bool *has_version, struct distributions *out, struct error *err)
{
	vec_each (listed, &page->files) {
		struct distribution file = *listed;
		struct pin pin = { .file = file.file };

		if (pep440_compare(file.version, release->version))
			continue;
		*has_version = true;
		if (release->hashes.len && !digest_is_set(&pin.file.digest) &&
		    distribution_fits(&file, job->target) &&
		    !python_index_pin(arena, job->indexes->fetcher, page->mirror, release->name,
				      &file, &pin, err))
			return false;
		file.file = pin.file;
		if (python_release_allows_hash(release, &file.file.digest))
			vec_push(arena, out, file);
	}
	return true;
}

static bool find_candidates(struct arena *arena, const struct pinning *job,
			    const struct python_release *release, struct python_page *out,
			    struct error *err)
{
	const char *mirrors = python_indexes_text(arena, job->indexes);
	bool has_version = false;

	for (size_t i = 0; i < job->indexes->mirrors.len && !out->files.len; i++) {
		const struct python_page *page;

		if (!python_indexes_page(job->indexes, i, release->name, &page, err) ||
		    !add_candidates(arena, job, release, page, &has_version, &out->files, err))
			return false;
		out->mirror = page->mirror;
		/* Only a hash makes it safe to look past an index that has the project. */
		if (page->files.len && !release->hashes.len)
			break;
	}
	if (!has_version)
		return fail(err, FAULT_INPUT, "%s does not have it", mirrors);
	return out->files.len ||
	       fail(err, FAULT_REJECTED, "none of its files on %s has a hash that --hash allows",
		    mirrors);
}

static bool lists(const struct python_page *page, const struct distribution *wanted)
{
	vec_each (file, &page->files) {
		bool differs = digest_is_set(&file->file.digest) &&
			       digest_is_set(&wanted->file.digest) &&
			       !digest_eq(&file->file.digest, &wanted->file.digest);

		if (streq(file->filename, wanted->filename) && !differs)
			return true;
	}
	return false;
}

/* An imported lock names the file. With one mirror there is nothing to look up. */
static bool find_mirror(struct arena *arena, const struct pinning *job, const char *project,
			const struct distribution *file, const char **out, struct error *err)
{
	const struct strings *mirrors = &job->indexes->mirrors;

	*out = mirrors->items[0];
	for (size_t i = 0; mirrors->len > 1 && i < mirrors->len; i++) {
		const struct python_page *page;

		if (!python_indexes_page(job->indexes, i, project, &page, err))
			return false;
		*out = page->mirror;
		if (lists(page, file))
			return true;
	}
	return mirrors->len == 1 || fail(err, FAULT_UNAVAILABLE, "%s do not list %s with that hash",
					 python_indexes_text(arena, job->indexes), file->filename);
}

static bool choose_file(struct arena *arena, const struct pinning *job,
			const struct python_release *release, struct pin *out, struct error *err)
{
	const struct fetcher *fetcher = job->indexes->fetcher;
	struct python_page candidates = { .files = release->files };
	const struct distributions *files = &candidates.files;

	if (!files->len && !find_candidates(arena, job, release, &candidates, err))
		return false;
	const struct distribution *best = distributions_best(files, release->version, job->target);

	if (!best) {
		fail(err, FAULT_INPUT, "there is neither an sdist nor a wheel for %s",
		     python_target_text(arena, job->target));
		return fail_hint(err, "lock the project for that platform too; it has %s%s",
				 files->len ? files->items[0].filename : "no files",
				 files->len > 1 ? " and others" : "");
	}
	if (best->is_yanked)
		report(fetcher->reporter, REPORT_WARNING, "%s %s was yanked by its publisher",
		       release->name, release->version);
	if (!candidates.mirror &&
	    !find_mirror(arena, job, release->name, best, &candidates.mirror, err))
		return false;
	if (python_index_pin(arena, fetcher, candidates.mirror, release->name, best, out, err))
		return true;
	if (release->files.len && err->fault == FAULT_UNAVAILABLE && !err->hint)
		error_set_hint(err, "if it is on another index, approve that and list both as "
				    "\"mirrors\" in [python]");
	return false;
}

static bool pin_release(void *context, size_t index, struct error *err)
{
	const struct pinning *job = context;
	const struct python_release *release = &job->releases->items[index];
	const struct pin *old = pins_find(job->kept, release->name);

	if (!may_stay(&job->arenas[index], job, old, release))
		return choose_file(&job->arenas[index], job, release, &job->pins[index], err) ||
		       fail_within(err, "package \"%s\" %s", release->name, release->version);
	job->pins[index] = *old;
	job->pins[index].attributes = (struct strings){ 0 };
	if (job->indexes->mirrors.len == 1)
		job->pins[index].mirror = job->indexes->mirrors.items[0];
	return true;
}

bool python_pin_releases(struct arena *arena, struct python_indexes *indexes,
			 const struct python_target *target, const struct python_releases *releases,
			 const struct pins *kept, struct pins *out, struct error *err)
{
	struct pinning job = { .indexes = indexes,
			       .target = target,
			       .releases = releases,
			       .kept = kept,
			       .arenas = arena_array(arena, struct arena, releases->len),
			       .pins = arena_array(arena, struct pin, releases->len) };
	bool pinned = pool_run(FETCH_THREADS, releases->len, pin_release, &job, err);

	for (size_t i = 0; i < releases->len; i++)
		arena_adopt(arena, &job.arenas[i]);
	*out = (struct pins){ .items = job.pins, .len = releases->len, .cap = releases->len };
	return pinned;
}
