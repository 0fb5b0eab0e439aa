#include "builder/inputs/npm/resolve/pinning.h"

#include "builder/inputs/npm/resolve/registry.h"
#include "builder/inputs/npm/resolve/resolver.h"
#include "builder/inputs/npm/tarball.h"

/* One tarball, and the places that want it. Each is worked on by one thread. */
struct candidate {
	struct pin pin;
	VEC(struct npm_node *) nodes;
	struct arena arena;
	const char *problem; /* when verifying */
};

struct pinning {
	const struct resolution *resolution;
	struct npm_target target;
	VEC(struct candidate *) candidates;
};

static void pinning_release(struct pinning *job)
{
	vec_each (candidate, &job->candidates)
		arena_adopt(job->resolution->arena, &(*candidate)->arena);
}

static struct candidate *add_candidate(struct pinning *job, struct pin pin)
{
	struct candidate *candidate = arena_new(job->resolution->arena, struct candidate);

	candidate->pin = pin;
	vec_push(job->resolution->arena, &job->candidates, candidate);
	return candidate;
}

/* A file that is pinned already, if only for another platform, need not be fetched to pin it. */
static const struct pin *find_known(const struct resolution *resolution, const struct pins *others,
				    const struct npm_node *node)
{
	const struct pins *lists[] = { &resolution->old, others };

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		vec_each (pin, lists[i])
			if (streq(pin->name, node->name) && streq(pin->version, node->version) &&
			    (node->integrity ? streq(node->integrity, pin_get(pin, "integrity"))
					     : !resolution_may_move(resolution, pin->name)))
				return pin;
	return NULL;
}

static void gather_candidates(struct pinning *job, const char *mirror, const struct npm_lock *lock)
{
	struct arena *arena = job->resolution->arena;
	struct pins others = lock_select(arena, job->resolution->lock, "npm", NULL);
	struct map by_identity = { 0 };

	vec_each (item, &lock->nodes) {
		struct npm_node *node = *item;

		if (!node->is_selected || node->is_bundled)
			continue;
		const char *identity = arena_printf(arena, "%s %s %s", node->name, node->version,
						    node->integrity ?: "");
		struct candidate *candidate = map_get(&by_identity, identity);

		if (!candidate) {
			const struct pin *known = find_known(job->resolution, &others, node);
			struct pin pin = { "npm", node->name, node->version, .mirror = mirror,
					   .path = npm_registry_path(arena, node->name,
								     node->version) };

			if (known)
				pin.file = known->file;
			pin_set(arena, &pin, "integrity",
				known ? pin_get(known, "integrity") : node->integrity);
			candidate = add_candidate(job, pin);
			map_put(arena, &by_identity, identity, candidate);
		}
		vec_push(arena, &candidate->nodes, node);
	}
}

static bool learn_integrity(const struct fetcher *fetcher, struct candidate *candidate,
			    struct error *err)
{
	struct npm_release release;

	if (pin_get(&candidate->pin, "integrity"))
		return true;
	if (!npm_registry_release(&candidate->arena, fetcher, &candidate->pin, &release, err))
		return false;
	pin_set(&candidate->arena, &candidate->pin, "integrity", release.integrity);
	return release.integrity ||
	       fail(err, FAULT_INPUT,
		    "neither the lockfile nor the mirror \"%s\" gives its integrity",
		    candidate->pin.mirror);
}

static bool pin_candidate(void *context, size_t index, struct error *err)
{
	const struct pinning *job = context;
	const struct build_context *ctx = job->resolution->ctx;
	struct candidate *candidate = job->candidates.items[index];
	AUTO(npm_tarball) tarball = { 0 };
	struct pin *pin = &candidate->pin;

	report(ctx->reporter, REPORT_PROGRESS, "pinning %zu of %zu: %s", index + 1,
	       job->candidates.len, pin->name);
	if (!learn_integrity(job->resolution->fetcher, candidate, err) ||
	    !npm_registry_download(job->resolution->fetcher, pin, &pin->file, err) ||
	    !npm_tarball_open(ctx->store, pin, &tarball, err))
		return fail_within(err, "package \"%s\" %s", pin->name, pin->version);
	/* Most locks leave "libc" out, and would have both the glibc and the musl binary. */
	if (!npm_manifest_runs_on(tarball.manifest, &job->target))
		vec_each (node, &candidate->nodes)
			(*node)->obstacle = *node;
	return true;
}

static void keep_selected(const struct pinning *job, struct pins *pins)
{
	struct arena *arena = job->resolution->arena;

	vec_each (candidate, &job->candidates) {
		struct strings locations = { 0 };
		struct pin pin = (*candidate)->pin;

		vec_each (node, &(*candidate)->nodes)
			if ((*node)->is_selected)
				strings_push(arena, &locations, (*node)->location);
		strings_sort_unique(&locations);
		pin_set(arena, &pin, "locations", strings_join(arena, &locations, " "));
		if (locations.len)
			vec_push(arena, pins, pin);
	}
}

static bool pin_lock(const struct npm_config *npm, struct resolution *resolution,
		     struct npm_lock *lock, struct error *err)
{
	AUTO(pinning) job = { resolution, npm_target_of(resolution->platform,
							resolution->provided.libc == LIBC_MUSL) };

	if (!npm_lock_select(lock, &job.target, err))
		return false;
	gather_candidates(&job, npm->mirror, lock);
	if (!pool_run(FETCH_THREADS, job.candidates.len, pin_candidate, &job, err) ||
	    !npm_lock_select(lock, &job.target, err))
		return false;
	keep_selected(&job, &resolution->pins);
	return true;
}

bool npm_resolve(const void *config, struct resolution *resolution, struct error *err)
{
	const struct npm_config *npm = config;
	AUTO(npm_lock) lock = { 0 };

	if (!npm->lockfile)
		return (npm_resolver_run(npm, resolution, &lock, err) &&
			pin_lock(npm, resolution, &lock, err)) ||
		       toml_fail_within(npm->table, err);
	vec_each (name, &resolution->updating)
		if (pins_find(&resolution->old, *name))
			report(resolution->ctx->reporter, REPORT_WARNING,
			       "%s decides the version of %s: run `npm update %s` there",
			       npm->lockfile->string, *name, *name);
	return npm_lock_import(resolution->arena, npm, &lock, err) &&
	       (pin_lock(npm, resolution, &lock, err) ||
		fail_within(err, "%s", npm->lockfile->string));
}

static bool verify_candidate(void *context, size_t index, struct error *err)
{
	const struct pinning *job = context;
	const struct fetcher *fetcher = job->resolution->fetcher;
	struct candidate *candidate = job->candidates.items[index];
	AUTO(npm_tarball) tarball = { 0 };
	const struct pin *pin = &candidate->pin;
	struct npm_release release;

	if (!npm_registry_release(&candidate->arena, fetcher, pin, &release, err))
		return false;
	if (!release.integrity) {
		candidate->problem = "does not list this version";
		return true;
	}
	if (artifact_get(job->resolution->ctx, pin, err) &&
	    npm_integrity_check(fetcher->store, &pin->file, release.integrity, err) &&
	    npm_tarball_open(fetcher->store, pin, &tarball, err))
		return true;
	if (err->fault != FAULT_REJECTED)
		return false;
	candidate->problem = arena_printf(&candidate->arena, "has another file: %s", err->message);
	error_release(err);
	return true;
}

bool npm_verify(const void *config UNUSED, struct resolution *resolution, struct strings *problems,
		struct error *err)
{
	AUTO(pinning) job = { resolution };

	vec_each (pin, &resolution->old)
		add_candidate(&job, *pin);
	if (!pool_run(FETCH_THREADS, job.candidates.len, verify_candidate, &job, err))
		return false;
	vec_each (item, &job.candidates)
		if ((*item)->problem)
			strings_pushf(resolution->arena, problems, "%s %s: the mirror \"%s\" %s",
				      (*item)->pin.name, (*item)->pin.version, (*item)->pin.mirror,
				      (*item)->problem);
	return true;
}
