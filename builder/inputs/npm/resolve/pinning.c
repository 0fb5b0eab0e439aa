#include "builder/inputs/npm/resolve/pinning.h"

#include "builder/inputs/mirrored_url.h"
#include "builder/inputs/npm/names.h"
#include "builder/inputs/npm/resolve/registry.h"
#include "builder/inputs/npm/resolve/resolver.h"
#include "builder/inputs/npm/tarball.h"
#include "sbom/versions/semver.h"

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

static bool is_pin_of(const struct resolution *resolution, const struct pin *pin,
		      const struct npm_node *node)
{
	if (!streq(pin->name, node->name) || !streq(pin->version, node->version) ||
	    !streq(pin_get(pin, "commit"), node->commit))
		return false;
	if (node->commit)
		return streq(pin_get(pin, "from"), node->repository);
	return node->integrity ? streq(node->integrity, pin_get(pin, "integrity"))
			       : !resolution_may_move(resolution, pin->name);
}

/* A file that is pinned already, if only for another platform, need not be fetched to pin it. */
static const struct pin *find_known(const struct resolution *resolution, const struct pins *others,
				    const struct npm_node *node)
{
	const struct pins *lists[] = { &resolution->old, others };

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		vec_each (pin, lists[i])
			if (is_pin_of(resolution, pin, node))
				return pin;
	return NULL;
}

static struct pin draft_pin(struct arena *arena, const char *mirror, const struct npm_node *node,
			    const struct pin *known)
{
	struct pin pin = { .ecosystem = "npm",
			   .name = node->name,
			   .version = node->version,
			   .mirror = mirror,
			   .path = npm_registry_path(arena, node->name, node->version) };

	pin_set(arena, &pin, "integrity", known ? pin_get(known, "integrity") : node->integrity);
	pin_set(arena, &pin, "from", node->repository);
	pin_set(arena, &pin, "commit", node->commit);
	if (!known)
		return pin;
	pin.file = known->file;
	pin_set(arena, &pin, PIN_OWN_VERSION, pin_get(known, PIN_OWN_VERSION));
	if (node->commit) {
		pin.mirror = known->mirror;
		pin.path = known->path;
	}
	return pin;
}

static void gather_candidates(struct pinning *job, const char *mirror, const struct npm_lock *lock)
{
	struct arena *arena = job->resolution->arena;
	struct pins others = lock_select(arena, job->resolution->lock, "npm", NULL);
	struct map by_identity = { 0 };

	vec_each (item, &lock->nodes) {
		struct npm_node *node = *item;

		if (!node->is_selected || node->is_bundled || node->kind != NPM_PACKAGE)
			continue;
		const char *identity = arena_printf(arena, "%s %s %s", node->name, node->version,
						    node->commit ?: node->integrity ?: "");
		struct candidate *candidate = map_get(&by_identity, identity);

		if (!candidate) {
			const struct pin *known = find_known(job->resolution, &others, node);

			candidate = add_candidate(job, draft_pin(arena, mirror, node, known));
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

static bool download(const struct resolution *resolution, struct candidate *candidate,
		     struct error *err)
{
	struct pin *pin = &candidate->pin;
	bool is_tag;

	if (!pin_get(pin, "commit"))
		return learn_integrity(resolution->fetcher, candidate, err) &&
		       npm_registry_download(resolution->fetcher, pin, &pin->file, err);
	if (digest_is_set(&pin->file.digest))
		return artifact_get(resolution->ctx, pin, err);
	return mirrored_url_pin_commit(&candidate->arena, resolution->fetcher, pin_get(pin, "from"),
				       pin_get(pin, "commit"), pin, &is_tag, err);
}

/* Some were published under another version than their own. Only the registry can vouch for that.
 */
static bool note_own_version(const struct fetcher *fetcher, struct candidate *candidate,
			     const char *version, struct error *err)
{
	struct pin *pin = &candidate->pin;
	struct npm_release release;

	if (!npm_is_version(version) || pin_get(pin, "commit") || pin_get(pin, PIN_OWN_VERSION) ||
	    !semver_compare(version, pin->version))
		return true;
	if (!npm_registry_release(&candidate->arena, fetcher, pin, &release, err))
		return false;
	if (!release.integrity)
		return true;
	pin_set(&candidate->arena, pin, PIN_OWN_VERSION, version);
	return npm_integrity_check(fetcher->store, &pin->file, release.integrity, err);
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
	if (!download(job->resolution, candidate, err) ||
	    !npm_tarball_read(ctx->store, pin, &tarball, err))
		return fail_within(err, "package \"%s\" %s", pin->name, pin->version);
	if (!note_own_version(job->resolution->fetcher, candidate,
			      json_text(tarball.manifest, "version"), err) ||
	    !npm_tarball_check(&tarball, pin, err))
		return fail_within(err, "package \"%s\" %s", pin->name, pin->version);
	/* Most locks leave "libc" out, and would have both the glibc and the musl binary. */
	if (!npm_manifest_runs_on(tarball.manifest, &job->target))
		vec_each (node, &candidate->nodes)
			(*node)->obstacle = *node;
	return true;
}

static void keep_selected(const struct npm_config *npm, const struct pinning *job,
			  struct pins *pins)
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
		vec_each (wanted, &npm->packages)
			if (strings_contain(&locations,
					    arena_printf(arena, "node_modules/%s", wanted->name)))
				pin_set(arena, &pin, "ref", wanted->ref);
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
	keep_selected(npm, &job, &resolution->pins);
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
		if (!pin_get(pin, "commit"))
			add_candidate(&job, *pin);
		else if (!mirrored_url_verify_commit(resolution->arena, resolution->fetcher, pin,
						     problems, err))
			return false;
	if (!pool_run(FETCH_THREADS, job.candidates.len, verify_candidate, &job, err))
		return false;
	vec_each (item, &job.candidates)
		if ((*item)->problem)
			strings_pushf(resolution->arena, problems, "%s %s: the mirror \"%s\" %s",
				      (*item)->pin.name, (*item)->pin.version, (*item)->pin.mirror,
				      (*item)->problem);
	return true;
}
