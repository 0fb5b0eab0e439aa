#include "builder/inputs/python/pins.h"

#include "base/text/path.h"
#include "builder/inputs/python/direct_url.h"
#include "builder/inputs/python/import/wanted.h"
#include "mirrors/git/git.h"
#include "sbom/versions/pep440.h"

static struct pins pins_with(struct arena *arena, const struct pins *pins, const char *key,
			     const char *value)
{
	struct pins selected = { 0 };

	vec_each (pin, pins)
		if (streq(pin_get(pin, key), value))
			vec_push(arena, &selected, *pin);
	return selected;
}

struct pins python_pins_of(struct arena *arena, const struct pins *pins, const char *environment)
{
	return pins_with(arena, pins, PIN_ENVIRONMENT, environment);
}

struct pins python_pins_for(struct arena *arena, const struct pins *pins, const char *build_for)
{
	return pins_with(arena, pins, PIN_BUILD_FOR, build_for);
}

struct checking {
	struct arena *arena;
	const struct plan *plan;
	const struct python_settings *settings;
	const struct pins *pins, *projects;
	const struct installed_projects *installed;
	struct python_wanted wanted;
};

static bool allows(const struct python_release *release, const struct pin *pin)
{
	bool is_listed = !release->files.len;

	vec_each (file, &release->files)
		is_listed |= digest_is_set(&file->file.digest)
				     ? digest_eq(&file->file.digest, &pin->file.digest)
				     : streq(file->filename, path_name(pin->path));
	return is_listed && !pep440_compare(release->version, pin->version) &&
	       python_release_allows_hash(release, &pin->file.digest);
}

static bool url_allows(struct arena *arena, const struct python_requirement *wanted,
		       const struct pin *pin)
{
	const struct python_release release = { .hashes = wanted->hashes };
	AUTO(error) ignored = { 0 };
	struct direct_url url;

	if (!streq(wanted->url, pin_get(pin, PIN_FROM)) ||
	    !direct_url_parse(arena, wanted->url, &url, &ignored))
		return false;
	if (url.ref)
		return !git_is_commit_id(url.ref) || streq(url.ref, pin_get(pin, "commit"));
	return (!digest_is_set(&url.digest) || digest_eq(&url.digest, &pin->file.digest)) &&
	       python_release_allows_hash(&release, &pin->file.digest);
}

static bool is_allowed(const struct checking *job, const struct pin *pin)
{
	const struct python_wanted *wanted = &job->wanted;
	const struct python_requirement *from_url =
		python_requirements_find(&wanted->from_urls, pin->name);
	const struct python_release *locked = python_releases_find(&wanted->locked, pin->name);
	struct python_releases chosen = { 0 };

	if (from_url)
		return url_allows(job->arena, from_url, pin);
	if (locked)
		return allows(locked, pin) && !pin_get(pin, PIN_FROM);
	if (!wanted->is_open)
		return false;
	/* Only what is built from source can bring in a URL of its own. */
	if (pin_get(pin, PIN_FROM) && !python_settings_have_sources(job->settings))
		return false;
	/* Where the resolver had the choice, only hashes and constraints limit it. */
	vec_push(job->arena, &chosen, { .name = pin->name, .version = pin->version });
	python_wanted_attach_hashes(job->arena, wanted, &chosen);
	return allows(chosen.items, pin) &&
	       !python_requirements_contradict(&wanted->constraints, pin);
}

static const struct pin *find_pin(const struct checking *job, const char *name)
{
	return pins_find(job->pins, name) ?: pins_find(job->projects, name);
}

static const char *version_of(const struct checking *job, const char *name)
{
	const struct pin *pin = find_pin(job, name);
	const struct installed_project *project = installed_projects_find(job->installed, name);

	return pin ? pin->version : project ? project->version : NULL;
}

static bool check_present(const struct checking *job, struct error *err)
{
	vec_each (wanted, &job->wanted.requirements) {
		const char *version = version_of(job, wanted->name);

		if (!version || !pep440_satisfies(version, wanted->specifiers))
			return plan_fail_unpinned(job->plan,
						  python_requirement_text(job->arena, wanted), err);
	}
	vec_each (wanted, &job->wanted.from_urls)
		if (!find_pin(job, wanted->name))
			return plan_fail_unpinned(job->plan, wanted->name, err);
	vec_each (release, &job->wanted.locked) {
		const char *version = version_of(job, release->name);

		if (find_pin(job, release->name) ||
		    (version && !pep440_compare(version, release->version)))
			continue;
		return plan_fail_unpinned(
			job->plan,
			arena_printf(job->arena, "%s==%s", release->name, release->version), err);
	}
	return true;
}

bool python_check_pins(const struct wheel_builder *builder, const struct pins *pins,
		       const struct pins *projects, const struct installed_projects *installed,
		       struct error *err)
{
	const struct plan *plan = builder->state->plan;
	AUTO(arena) scratch = { 0 };
	struct checking job = { .arena = &scratch,
				.plan = plan,
				.settings = builder->settings,
				.pins = pins,
				.projects = projects,
				.installed = installed };

	if (!python_wanted_read(&scratch, job.settings, builder->target, &job.wanted, err) ||
	    !check_present(&job, err))
		return false;
	vec_each (pin, pins) {
		if (is_allowed(&job, pin))
			continue;
		fail(err, FAULT_REJECTED, "%s pins %s, which %s does not allow", plan->lock_path,
		     path_name(pin->path), job.settings->lockfile ?: plan->path);
		return fail_hint(err, "restore the lock, or run `imgbuild lock %s --update`",
				 plan->path);
	}
	return true;
}
