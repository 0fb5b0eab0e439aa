#include "builder/inputs/python/resolve/resolve.h"

#include "base/text/path.h"
#include "builder/inputs/python/install/installed.h"
#include "builder/inputs/python/resolve/sources.h"
#include "sbom/versions/pep440.h"

static bool is_supplied(const struct python_settings *settings, const struct python_givens *givens,
			const struct python_path_entry *entry)
{
	if (entry->name)
		return python_givens_find(givens, entry->name);
	vec_each (project, &settings->projects)
		if (streq(entry->path, ".") ||
		    streq(path_name(entry->path), path_name(project->folder)))
			return true;
	return false;
}

static void report_left_out(const struct python_locker *locker, const struct python_wanted *wanted,
			    const struct python_givens *givens)
{
	const struct python_settings *settings = locker->builder->settings;
	struct reporter *reporter = locker->resolution->ctx->reporter;

	if (settings->ignored_options.len)
		report(reporter, REPORT_WARNING, "%s: ignoring %s; every package comes from the %s",
		       settings->lockfile,
		       strings_join(locker->arena, &settings->ignored_options, ", "),
		       python_indexes_text(locker->arena, &locker->indexes));
	vec_each (listed, &wanted->paths) {
		const struct python_path_entry entry = {
			.name = listed->name, .path = path_tidy(locker->arena, listed->path)
		};
		const bool is_own = streq(entry.path, ".");

		if (is_supplied(settings, givens, &entry))
			continue;
		report(reporter, is_own && entry.name ? REPORT_NOTE : REPORT_WARNING,
		       "%s: leaving out %s \"%s\"; to install it, put it in the image with "
		       "[[file]] "
		       "and list it in \"editable\" or \"projects\"",
		       settings->lockfile, is_own ? "the project itself," : "the local project",
		       is_own ? entry.name ?: "." : entry.path);
	}
}

/* As for pip, what is there already stays, and so needs no pin. */
static bool is_installed(const struct installed_projects *installed,
			 const struct python_release *release)
{
	const struct installed_project *project = installed_projects_find(installed, release->name);

	return project && !pep440_compare(project->version, release->version);
}

static struct python_problem make_problem(const struct python_locker *locker,
					  const struct python_wanted *wanted,
					  const struct python_problem *sources,
					  const struct installed_projects *installed)
{
	struct arena *arena = locker->arena;
	struct python_requirements requirements = sources->requirements, fixed = { 0 };

	python_requirements_extend(arena, &requirements, &wanted->requirements);
	vec_each (release, &wanted->locked)
		if (!python_givens_find(&sources->givens, release->name))
			vec_push(arena, &fixed,
				 { .name = release->name,
				   .specifiers = arena_printf(arena, "==%s", release->version) });
	struct python_problem problem = python_locker_problem(locker, &requirements, NULL);
	const struct pins kept = problem.kept;

	problem.kept = (struct pins){ 0 };
	vec_each (pin, &kept)
		if (!python_requirements_contradict(&fixed, pin) &&
		    !python_givens_find(&sources->givens, pin->name))
			vec_push(arena, &problem.kept, *pin);
	problem.givens = sources->givens;
	problem.constraints = fixed;
	python_requirements_extend(arena, &problem.constraints, &wanted->constraints);
	vec_each (project, installed)
		if (!pins_find(locker->old, project->name))
			strings_pushf(arena, &problem.installed, "%s==%s", project->name,
				      project->version);
	return problem;
}

/* Those of a lockfile, and those that the resolver adds to them. */
static bool choose_releases(struct python_locker *locker, const struct python_wanted *wanted,
			    const struct python_problem *problem,
			    const struct installed_projects *installed, struct python_releases *out,
			    struct error *err)
{
	struct python_releases solved;

	if (!python_solve(&locker->solver, problem, &solved, err))
		return false;
	vec_each (release, &wanted->locked)
		if (!is_installed(installed, release) &&
		    !python_givens_find(&problem->givens, release->name))
			vec_push(locker->arena, out, *release);
	vec_each (release, &solved)
		if (!is_installed(installed, release) &&
		    !python_releases_find(&wanted->locked, release->name))
			vec_push(locker->arena, out, *release);
	python_wanted_attach_hashes(locker->arena, wanted, out);
	return true;
}

static bool pin_from_indexes(struct python_locker *locker, const struct python_wanted *wanted,
			     const struct python_problem *sources, struct error *err)
{
	const struct wheel_builder *builder = locker->builder;
	const struct build_context *ctx = locker->resolution->ctx;
	struct python_releases releases = { 0 };
	struct installed_projects installed;
	struct pins pins;

	if (!installed_projects_read(locker->arena, ctx->store, builder->tree, builder->target,
				     builder->settings->prefix, &installed, err))
		return false;
	const struct python_problem problem = make_problem(locker, wanted, sources, &installed);

	if (!choose_releases(locker, wanted, &problem, &installed, &releases, err) ||
	    !python_pin_releases(locker->arena, &locker->indexes, builder->target, &releases,
				 &problem.kept, &pins, err))
		return false;
	if (builder->settings->lockfile && !pins.len && !installed.len && !problem.givens.len)
		report(ctx->reporter, REPORT_WARNING, "%s has no package for %s",
		       builder->settings->lockfile,
		       python_target_text(locker->arena, builder->target));
	vec_each (pin, &pins) {
		vec_push(locker->arena, &locker->pins, *pin);
		if (!python_pin_is_wheel(pin) &&
		    !python_locker_pin_backend(locker, &(struct wheel_source){ .pin = pin }, err))
			return fail_within(err, "the build requirements of \"%s\" %s", pin->name,
					   pin->version);
	}
	return true;
}

bool python_resolve(const struct wheel_builder *builder, const struct resolution *resolution,
		    const struct pins *old, struct pins *out, struct error *err)
{
	struct arena *arena = resolution->arena;
	AUTO(python_locker) locker = {
		.arena = arena,
		.resolution = resolution,
		.builder = builder,
		.old = old,
		.indexes = { .fetcher = resolution->fetcher,
			     .mirrors = builder->settings->mirrors,
			     .mutex = PTHREAD_MUTEX_INITIALIZER },
		.solver = { .arena = arena,
			    .offer = { .indexes = &locker.indexes, .target = builder->target } },
	};
	struct python_problem sources = { 0 };
	struct python_wanted wanted;

	if (!python_wanted_read(arena, builder->settings, builder->target, &wanted, err) ||
	    !python_lock_sources(&locker, &wanted, &sources, err))
		return false;
	report_left_out(&locker, &wanted, &sources.givens);
	if (!pin_from_indexes(&locker, &wanted, &sources, err))
		return false;
	*out = locker.pins;
	return true;
}
