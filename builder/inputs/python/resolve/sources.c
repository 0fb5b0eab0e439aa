#include "builder/inputs/python/resolve/sources.h"

#include "base/text/path.h"
#include "builder/inputs/mirrored_url.h"
#include "builder/inputs/python/direct_url.h"
#include "builder/inputs/python/pins.h"
#include "sbom/versions/pep440.h"

#define MAX_URLS 1000

struct gathering {
	struct python_locker *locker;
	const struct python_wanted *wanted;
	struct python_problem *problem;
	struct python_requirements urls; /* it grows as they are read */
};

static void add_given(struct gathering *job, const struct python_metadata *metadata,
		      const struct strings *extras)
{
	struct arena *arena = job->locker->arena;
	const struct marker_scope scope = { .target = job->locker->builder->target,
					    .extras = *extras };
	struct python_metadata given = { .name = metadata->name, .version = metadata->version };

	vec_each (dependency, &metadata->dependencies) {
		/* A lockfile has the last word, since its tool may have been told to override. */
		if (python_releases_find(&job->wanted->locked, dependency->name))
			continue;
		vec_push(arena, &given.dependencies, *dependency);
		if (dependency->url && job->wanted->is_open &&
		    python_marker_holds(dependency->marker, &scope))
			vec_push(arena, &job->urls, *dependency);
	}
	vec_push(arena, &job->problem->givens, given);
}

static void require(struct gathering *job, const char *name, const struct strings *extras)
{
	struct arena *arena = job->locker->arena;
	const struct python_metadata *given = python_givens_find(&job->problem->givens, name);

	/* By its version, which is often a pre-release. */
	if (job->wanted->is_open)
		vec_push(arena, &job->problem->requirements,
			 { .name = name,
			   .extras = *extras,
			   .specifiers = arena_printf(arena, "==%s", given->version) });
}

static bool build(struct python_locker *locker, struct wheel_source source,
		  struct python_metadata *out, struct error *err)
{
	struct built_wheel built;

	return python_locker_pin_backend(locker, &source, err) &&
	       wheel_build(locker->builder, &source, &built, err) &&
	       python_metadata_read(locker->arena, locker->resolution->ctx->store, &built.archive,
				    out, err);
}

static bool add_project(struct gathering *job, const struct python_project *project,
			struct error *err)
{
	struct python_metadata metadata;

	if (!build(job->locker, (struct wheel_source){ .project = project }, &metadata, err))
		return false;
	if (python_givens_find(&job->problem->givens, metadata.name))
		return fail(err, FAULT_INPUT, "another project is called \"%s\" too",
			    metadata.name);
	add_given(job, &metadata, &project->extras);
	require(job, metadata.name, &project->extras);
	return true;
}

static bool pin_commit(const struct python_locker *locker, const struct python_requirement *wanted,
		       const struct direct_url *url, struct pin *pin, struct error *err)
{
	const char *stated = python_requirement_exact(wanted);
	bool is_tag;

	if (wanted->hashes.len || digest_is_set(&url->digest) || url->other_hash.hex) {
		fail(err, FAULT_INPUT, "a git repository has no file whose hash could be checked");
		return fail_hint(err, "drop the hash, and name a commit after the \"@\"");
	}
	if (!mirrored_url_pin_commit(locker->arena, locker->resolution->fetcher, url->location,
				     url->ref, pin, &is_tag, err))
		return false;
	if (!stated && is_tag && pep440_is_valid(url->ref))
		stated = url->ref + (*url->ref == 'v');
	pin_set(locker->arena, pin, PIN_SCM_VERSION, stated);
	return true;
}

static bool pin_file(const struct python_locker *locker, const struct python_requirement *wanted,
		     const struct direct_url *url, struct pin *pin, struct error *err)
{
	const struct fetcher *fetcher = locker->resolution->fetcher;
	const struct python_release allowed = { .hashes = wanted->hashes };
	struct fetched fetched;

	if (!mirrored_url_locate(locker->arena, fetcher, url->location, pin, err))
		return false;
	const struct fetch file = { .mirror = pin->mirror,
				    .path = pin->path,
				    .expected.digest = url->digest };

	if (!fetch(locker->arena, fetcher, &file, &fetched, err))
		return false;
	pin->file = fetched.blob;
	if (!python_release_allows_hash(&allowed, &pin->file.digest))
		return fail(err, FAULT_REJECTED, "%s has no hash that --hash allows", pin->path);
	return stated_hash_check(&url->other_hash, fetcher->store, &pin->file, err);
}

static bool pin_url(const struct python_locker *locker, const struct python_requirement *wanted,
		    struct pin *out, struct error *err)
{
	struct arena *arena = locker->arena;
	const struct pins all = python_pins_for(arena, locker->old, NULL);
	const struct pin *old = pins_find(&all, wanted->name);
	const struct python_release allowed = { .hashes = wanted->hashes };
	struct direct_url url;

	*out = (struct pin){ .ecosystem = "pypi", .name = wanted->name, .version = "" };
	pin_set(arena, out, PIN_FROM, wanted->url);
	if (old && streq(pin_get(old, PIN_FROM), wanted->url) &&
	    python_release_allows_hash(&allowed, &old->file.digest) &&
	    !resolution_may_move(locker->resolution, wanted->name)) {
		out->mirror = old->mirror;
		out->path = old->path;
		out->file = old->file;
		pin_set(arena, out, "commit", pin_get(old, "commit"));
		pin_set(arena, out, PIN_SCM_VERSION, pin_get(old, PIN_SCM_VERSION));
		return artifact_get(locker->resolution->ctx, out, err);
	}
	return direct_url_parse(arena, wanted->url, &url, err) &&
	       (url.ref ? pin_commit : pin_file)(locker, wanted, &url, out, err);
}

static bool add_url(struct gathering *job, const struct python_requirement *wanted,
		    struct error *err)
{
	struct python_locker *locker = job->locker;
	struct python_metadata metadata;
	struct pin pin;

	if (!pin_url(locker, wanted, &pin, err))
		return false;
	bool is_read =
		python_pin_is_wheel(&pin)
			? python_metadata_read(locker->arena, locker->resolution->ctx->store,
					       &pin.file, &metadata, err)
			: build(locker, (struct wheel_source){ .pin = &pin }, &metadata, err);

	if (!is_read)
		return false;
	if (!streq(metadata.name, wanted->name))
		return fail(err, FAULT_INPUT, "what lies there calls itself \"%s\"", metadata.name);
	pin.version = metadata.version;
	vec_push(locker->arena, &locker->pins, pin);
	add_given(job, &metadata, &wanted->extras);
	return true;
}

bool python_lock_sources(struct python_locker *locker, const struct python_wanted *wanted,
			 struct python_problem *problem, struct error *err)
{
	struct gathering job = { .locker = locker, .wanted = wanted, .problem = problem };

	/* Of two URLs for one name, the recipe's own comes first and wins. */
	python_requirements_extend(locker->arena, &job.urls, &wanted->from_urls);
	vec_each (project, &locker->builder->settings->projects)
		if (!add_project(&job, project, err))
			return fail_within(err, "the project %s", project->folder);
	for (size_t i = 0; i < job.urls.len; i++) {
		const struct python_requirement url = job.urls.items[i];

		if (i == MAX_URLS)
			return fail(err, FAULT_INPUT, "more than %d requirements have a URL",
				    MAX_URLS);
		if (!python_givens_find(&problem->givens, url.name) && !add_url(&job, &url, err))
			return fail_within(err, "the URL of \"%s\"", url.name);
		require(&job, url.name, &url.extras);
	}
	return true;
}
