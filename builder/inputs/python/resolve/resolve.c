#include "builder/inputs/python/resolve/resolve.h"

#include "base/pool.h"
#include "base/text/path.h"
#include "builder/inputs/python/resolve/index.h"
#include "builder/inputs/python/resolve/solver.h"
#include "builder/inputs/python/sdist.h"
#include "sbom/versions/pep440.h"

/* Choosing a file for each of some releases, in parallel. */
struct pinning {
	const struct python_solver *solver;
	const struct python_releases *releases;
	const struct pins *kept;
	struct arena *arenas;
	struct pin *pins;
};

struct pins python_pins_for(struct arena *arena, const struct pins *pins, const char *build_for)
{
	struct pins selected = { 0 };

	vec_each (pin, pins)
		if (streq(pin_get(pin, PIN_BUILD_FOR), build_for))
			vec_push(arena, &selected, *pin);
	return selected;
}

static bool has_allowed_hash(const struct python_release *release, const struct digest *digest)
{
	return !release->hashes.len || strings_contain(&release->hashes, digest_hex(digest).text);
}

/* A file uploaded since, even a better one, does not replace the pinned one. */
static bool may_stay(struct arena *arena, const struct pin *pin,
		     const struct python_release *release, const struct python_target *target)
{
	struct distribution file;

	return pin && !release->files.len && !pep440_compare(pin->version, release->version) &&
	       has_allowed_hash(release, &pin->file.digest) &&
	       distribution_parse(arena, pin->name, path_name(pin->path), &file) &&
	       distribution_fits(&file, target);
}

static bool read_candidates(struct arena *arena, const struct python_solver *solver,
			    const struct python_release *release, struct distributions *out,
			    struct error *err)
{
	struct distributions listed;
	bool has_version = false;

	if (!python_index_read(arena, solver->fetcher, solver->mirror, release->name, &listed, err))
		return false;
	vec_each (file, &listed) {
		struct pin pin = { .file = file->file };

		if (pep440_compare(file->version, release->version))
			continue;
		has_version = true;
		if (release->hashes.len && !digest_is_set(&pin.file.digest) &&
		    distribution_fits(file, solver->target) &&
		    !python_index_pin(arena, solver->fetcher, solver->mirror, release->name, file,
				      &pin, err))
			return false;
		file->file = pin.file;
		if (has_allowed_hash(release, &file->file.digest))
			vec_push(arena, out, *file);
	}
	if (!has_version)
		return fail(err, FAULT_INPUT, "mirror \"%s\" does not have it", solver->mirror);
	return out->len || fail(err, FAULT_REJECTED,
				"none of its files on mirror \"%s\" has a hash that --hash allows",
				solver->mirror);
}

static bool choose_file(struct arena *arena, const struct python_solver *solver,
			const struct python_release *release, struct pin *out, struct error *err)
{
	struct distributions files = release->files;

	if (!files.len && !read_candidates(arena, solver, release, &files, err))
		return false;
	const struct distribution *best =
		distributions_best(&files, release->version, solver->target);

	if (!best) {
		fail(err, FAULT_INPUT, "there is neither an sdist nor a wheel for %s",
		     python_target_text(arena, solver->target));
		return fail_hint(err, "lock the project for that platform too; it has %s%s",
				 files.len ? files.items[0].filename : "no files",
				 files.len > 1 ? " and others" : "");
	}
	if (best->is_yanked)
		report(solver->fetcher->reporter, REPORT_WARNING,
		       "%s %s was yanked by its publisher", release->name, release->version);
	return python_index_pin(arena, solver->fetcher, solver->mirror, release->name, best, out,
				err);
}

static bool pin_release(void *context, size_t index, struct error *err)
{
	const struct pinning *job = context;
	const struct python_release *release = &job->releases->items[index];
	const struct pin *old = pins_find(job->kept, release->name);

	if (may_stay(&job->arenas[index], old, release, job->solver->target)) {
		job->pins[index] = *old;
		job->pins[index].mirror = job->solver->mirror;
		job->pins[index].attributes = (struct strings){ 0 };
		return true;
	}
	return choose_file(&job->arenas[index], job->solver, release, &job->pins[index], err) ||
	       fail_within(err, "package \"%s\" %s", release->name, release->version);
}

static bool pin_releases(const struct python_solver *solver, const struct python_releases *releases,
			 const struct pins *kept, struct pins *out, struct error *err)
{
	struct pinning job = { solver, releases, kept,
			       arena_array(solver->arena, struct arena, releases->len),
			       arena_array(solver->arena, struct pin, releases->len) };
	bool pinned = pool_run(FETCH_THREADS, releases->len, pin_release, &job, err);

	for (size_t i = 0; i < releases->len; i++)
		arena_adopt(solver->arena, &job.arenas[i]);
	*out = (struct pins){ job.pins, releases->len, releases->len };
	return pinned;
}

static struct python_requirements applicable(struct arena *arena,
					     const struct python_requirements *requirements,
					     const struct python_target *target)
{
	struct python_requirements kept = { 0 };

	vec_each (requirement, requirements)
		if (python_marker_holds(requirement->marker, &(struct marker_scope){ target }))
			vec_push(arena, &kept, *requirement);
	return kept;
}

static bool contradicts(const struct python_requirements *requirements, const struct pin *pin)
{
	vec_each (requirement, requirements)
		if (streq(requirement->name, pin->name) &&
		    !pep440_satisfies(pin->version, requirement->specifiers))
			return true;
	return false;
}

static struct python_problem pose(const struct resolution *resolution,
				  const struct python_requirements *requirements,
				  const char *build_for)
{
	struct pins old = python_pins_for(resolution->arena, &resolution->old, build_for);
	struct python_problem problem = { *requirements, .wheels_only = build_for != NULL };

	vec_each (pin, &old) {
		if (resolution_may_move(resolution, pin->name))
			problem.is_updating = true;
		else if (!contradicts(requirements, pin))
			vec_push(resolution->arena, &problem.kept, *pin);
	}
	return problem;
}

/* As for pip, a file in which everything has a version and a hash is complete as it stands. */
static bool take_as_lock(struct arena *arena, const struct python_requirements *requirements,
			 struct python_releases *out)
{
	struct python_releases releases = { 0 };
	struct strings names = { 0 };

	vec_each (requirement, requirements) {
		const char *version = python_requirement_exact(requirement);

		if (!version || !requirement->hashes.len ||
		    strings_contain(&names, requirement->name))
			return false;
		strings_push(arena, &names, requirement->name);
		vec_push(arena, &releases, { requirement->name, version });
	}
	*out = releases;
	return true;
}

static void attach_hashes(struct arena *arena, const struct python_problem *problem,
			  struct python_releases *releases)
{
	const struct python_requirements *lists[] = { &problem->requirements,
						      &problem->constraints };

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		vec_each (release, releases)
			vec_each (requirement, lists[i])
				if (streq(requirement->name, release->name))
					strings_extend(arena, &release->hashes,
						       &requirement->hashes);
}

/* Reads the releases of a lockfile that leaves no version open, and says whether it is one. */
static bool read_decided(struct python_import *import, const struct python_problem *problem,
			 bool *is_decided, struct error *err)
{
	const struct toml *document = import->settings->document;

	*is_decided = document ||
		      (!problem->constraints.len &&
		       take_as_lock(import->arena, &problem->requirements, &import->releases));
	return !document ||
	       (toml_get(document, "lock-version") ? import_pylock : import_uv_lock)(import, err);
}

static bool choose_releases(struct python_solver *solver, const struct python_settings *settings,
			    const struct python_problem *problem, struct python_releases *out,
			    struct error *err)
{
	struct python_import import = { solver->arena, settings, solver->target,
					solver->fetcher->reporter };
	bool is_decided;

	if (settings->ignored_options.len)
		report(import.reporter, REPORT_WARNING,
		       "%s: ignoring %s; every package comes from the mirror \"%s\"",
		       settings->lockfile,
		       strings_join(solver->arena, &settings->ignored_options, ", "),
		       solver->mirror);
	if (!read_decided(&import, problem, &is_decided, err) ||
	    (!is_decided && !python_solve(solver, problem, &import.releases, err)))
		return false;
	*out = import.releases;
	attach_hashes(solver->arena, problem, out);
	return true;
}

static bool pin_build_requirements(struct python_solver *solver,
				   const struct python_settings *settings, const struct pin *source,
				   struct resolution *resolution, struct error *err)
{
	struct arena *arena = solver->arena;
	struct python_releases releases = { 0 };
	struct sdist sdist;
	struct pins pins;

	if (!python_index_fetch(solver->fetcher, source, err) ||
	    !sdist_read(arena, solver->fetcher->store, source, &sdist, err))
		return false;
	vec_each (requirement, &settings->build_packages)
		vec_push(arena, &sdist.build_requirements, *requirement);
	struct python_requirements wanted =
		applicable(arena, &sdist.build_requirements, solver->target);
	struct python_problem problem = pose(resolution, &wanted, source->name);

	if ((wanted.len && !python_solve(solver, &problem, &releases, err)) ||
	    !pin_releases(solver, &releases, &problem.kept, &pins, err))
		return false;
	vec_each (pin, &pins) {
		pin_set(arena, pin, PIN_BUILD_FOR, source->name);
		vec_push(arena, &resolution->pins, *pin);
	}
	return true;
}

static bool is_installed(const struct installed_projects *installed,
			 const struct python_release *release)
{
	const struct installed_project *project = installed_projects_find(installed, release->name);

	return project && !pep440_compare(project->version, release->version);
}

/* As for pip, what is there already stays, and so needs no pin. */
static void drop_installed(struct python_releases *releases,
			   const struct installed_projects *installed)
{
	size_t kept = 0;

	vec_each (release, releases)
		if (!is_installed(installed, release))
			releases->items[kept++] = *release;
	releases->len = kept;
}

bool python_resolve(const struct python_settings *settings, struct resolution *resolution,
		    struct error *err)
{
	struct arena *arena = resolution->arena;
	struct python_target target;
	AUTO(python_solver) solver = { arena, resolution->fetcher, settings->mirror, &target };
	struct installed_projects installed;
	struct python_releases releases;
	struct pins pins;

	if (!python_target_of(arena, &resolution->provided, resolution->platform, &target, err) ||
	    !installed_projects_read(arena, resolution->ctx->store, resolution->beneath, &target,
				     settings->prefix, &installed, err))
		return false;
	struct python_requirements wanted = applicable(arena, &settings->requirements, &target);
	struct python_problem problem = pose(resolution, &wanted, NULL);

	problem.constraints = applicable(arena, &settings->constraints, &target);
	vec_each (project, &installed)
		if (!pins_find(&resolution->old, project->name))
			strings_pushf(arena, &problem.installed, "%s==%s", project->name,
				      project->version);
	if (!choose_releases(&solver, settings, &problem, &releases, err))
		return false;
	drop_installed(&releases, &installed);
	if (!pin_releases(&solver, &releases, &problem.kept, &pins, err))
		return false;
	if (settings->lockfile && !pins.len && !installed.len)
		report(resolution->ctx->reporter, REPORT_WARNING, "%s has no package for %s",
		       settings->lockfile, python_target_text(arena, &target));
	vec_each (pin, &pins) {
		vec_push(arena, &resolution->pins, *pin);
		if (!python_pin_is_wheel(pin) &&
		    !pin_build_requirements(&solver, settings, pin, resolution, err))
			return fail_within(err, "the build requirements of \"%s\" %s", pin->name,
					   pin->version);
	}
	return true;
}

static bool allows(const struct python_release *release, const struct pin *pin)
{
	bool is_listed = !release->files.len;

	vec_each (file, &release->files)
		is_listed |= digest_is_set(&file->file.digest)
				     ? digest_eq(&file->file.digest, &pin->file.digest)
				     : streq(file->filename, path_name(pin->path));
	return is_listed && streq(release->name, pin->name) &&
	       !pep440_compare(release->version, pin->version) &&
	       has_allowed_hash(release, &pin->file.digest);
}

static bool check_allowed(const struct plan *plan, const struct python_import *import,
			  const struct python_problem *problem, const struct pin *pin,
			  struct error *err)
{
	vec_each (release, &import->releases)
		if (allows(release, pin) && !contradicts(&problem->constraints, pin))
			return true;
	fail(err, FAULT_REJECTED, "%s pins %s, which %s does not allow", plan->lock_path,
	     path_name(pin->path), import->settings->lockfile ?: plan->path);
	return fail_hint(err, "restore the lock, or run `imgbuild lock %s --update`", plan->path);
}

bool python_check_pins(const struct plan *plan, const struct python_settings *settings,
		       const struct python_target *target, const struct pins *pins,
		       const struct installed_projects *installed, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct python_import import = { &scratch, settings, target };
	const struct python_problem problem = {
		applicable(&scratch, &settings->requirements, target),
		applicable(&scratch, &settings->constraints, target)
	};
	bool is_decided;

	if (!read_decided(&import, &problem, &is_decided, err))
		return false;
	vec_each (wanted, &problem.requirements) {
		const struct pin *pin = pins_find(pins, wanted->name);

		const struct installed_project *project =
			installed_projects_find(installed, wanted->name);
		const char *version = pin ? pin->version : project ? project->version : NULL;

		if (!version || !pep440_satisfies(version, wanted->specifiers))
			return plan_fail_unpinned(plan, python_requirement_text(&scratch, wanted),
						  err);
	}
	vec_each (release, &import.releases)
		if (!pins_find(pins, release->name) && !is_installed(installed, release))
			return plan_fail_unpinned(
				plan,
				arena_printf(&scratch, "%s==%s", release->name, release->version),
				err);
	/* Where the resolver had the choice, only hashes and constraints limit it. */
	vec_each (pin, pins)
		if (!is_decided)
			vec_push(&scratch, &import.releases, { pin->name, pin->version });
	attach_hashes(&scratch, &problem, &import.releases);
	vec_each (pin, pins)
		if (!check_allowed(plan, &import, &problem, pin, err))
			return false;
	return true;
}
