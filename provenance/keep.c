#include "provenance/keep.h"

#include "base/text/path.h"
#include "base/text/units.h"
#include "oci/image/layout.h"
#include "provenance/evidence.h"

struct referrer {
	struct descriptor manifest;
	struct digest subject;
};

struct keeping {
	struct arena *arena;
	struct repository *old;
	const struct store *store;
	struct descriptors blobs;
	VEC(struct referrer) referrers;
};

/* By its annotation, so that a build need not read the last one's SBOMs. */
static bool is_written_by_builds(const struct descriptor *manifest)
{
	return strings_contain(&STRINGS(PREDICATE_SIGNATURE, PREDICATE_PROVENANCE,
					PREDICATE_SOURCES, PREDICATE_SPDX, PREDICATE_CYCLONEDX,
					PREDICATE_ORIGINS),
			       evidence_claimed_type(manifest));
}

static bool gather_record(struct keeping *keeping, const struct referrer *referrer,
			  struct error *err)
{
	AUTO_JSON manifest = NULL;
	struct descriptor config;

	if (!repository_read_json(keeping->old, &referrer->manifest, &manifest, err) ||
	    !descriptor_parse(keeping->arena, json_get(manifest, "config"), &config, err) ||
	    !descriptors_parse(keeping->arena, manifest, "layers", &keeping->blobs, err))
		return false;
	vec_push(keeping->arena, &keeping->blobs, config);
	vec_push(keeping->arena, &keeping->blobs, referrer->manifest);
	vec_push(keeping->arena, &keeping->referrers, *referrer);
	return true;
}

static bool gather_about(struct keeping *keeping, const struct digest *subject, struct error *err)
{
	struct descriptors found = { 0 };

	if (!keeping->old->ops->referrers(keeping->arena, keeping->old, subject, &found, err))
		return false;
	vec_each (manifest, &found)
		if (!is_written_by_builds(manifest) &&
		    !gather_record(keeping, &(struct referrer){ *manifest, *subject }, err))
			return false;
	return true;
}

static bool gather(struct keeping *keeping, const struct image *image, struct error *err)
{
	if (descriptor_is_index(&image->root) &&
	    !gather_about(keeping, &image->root.blob.digest, err))
		return false;
	vec_each (manifest, &image->manifests)
		if (!gather_about(keeping, &manifest->descriptor.blob.digest, err))
			return false;
	vec_each (blob, &keeping->blobs)
		if (!repository_fetch(keeping->old, keeping->store, blob, err))
			return false;
	return true;
}

bool evidence_keep(const struct staging *staging, const struct store *store,
		   const struct image *image, struct reporter *reporter, struct error *err)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) damage = { 0 };
	struct repository *old = layout_open(&arena,
					     path_join(&arena, staging->target, "evidence")),
			  *new = layout_open(&arena, path_join(&arena, staging->path, "evidence"));
	struct keeping keeping = { &arena, old, store };

	if (!layout_exists(old->name))
		return true;
	if (!gather(&keeping, image, &damage)) {
		if (damage.fault == FAULT_SYSTEM) {
			error_move(err, &damage);
			return false;
		}
		report(reporter, REPORT_WARNING,
		       "the earlier evidence is damaged, so none is kept: %s", damage.message);
		return true;
	}
	vec_each (blob, &keeping.blobs)
		if (!new->ops->write(new, store, blob, err))
			return false;
	vec_each (referrer, &keeping.referrers)
		if (!new->ops->attach(new, store, &referrer->manifest, &referrer->subject, err))
			return false;
	if (keeping.referrers.len)
		report(reporter, REPORT_NOTE, "kept %s about the same digest",
		       count_of(&arena, keeping.referrers.len, "earlier record"));
	return true;
}
