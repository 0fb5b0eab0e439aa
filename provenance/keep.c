#include "provenance/keep.h"

#include "base/text/path.h"
#include "base/text/units.h"
#include "oci/image/layout.h"
#include "provenance/evidence.h"

/* The records about one digest. */
struct kept {
	struct digest subject;
	struct descriptors manifests;
};

struct keeping {
	struct arena *arena;
	struct repository *old;
	const struct store *store;
	struct descriptors blobs;
	VEC(struct kept) subjects;
	size_t count;
};

static bool gather_record(struct keeping *keeping, const struct descriptor *record,
			  struct error *err)
{
	AUTO_JSON manifest = NULL;
	struct descriptor config;

	if (!repository_read_json(keeping->old, record, &manifest, err) ||
	    !descriptor_parse(keeping->arena, json_get(manifest, "config"), &config, err) ||
	    !descriptors_parse(keeping->arena, manifest, "layers", &keeping->blobs, err))
		return false;
	vec_push(keeping->arena, &keeping->blobs, config);
	vec_push(keeping->arena, &keeping->blobs, *record);
	keeping->count++;
	return true;
}

static bool gather_about(struct keeping *keeping, const struct digest *subject, struct error *err)
{
	struct descriptors found = { 0 };
	struct kept kept = { .subject = *subject };

	if (!keeping->old->ops->referrers(keeping->arena, keeping->old, subject, &found, err))
		return false;
	vec_each (manifest, &found)
		if (!evidence_is_from_build(manifest))
			vec_push(keeping->arena, &kept.manifests, *manifest);
	vec_each (manifest, &kept.manifests)
		if (!gather_record(keeping, manifest, err))
			return false;
	if (kept.manifests.len)
		vec_push(keeping->arena, &keeping->subjects, kept);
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

bool evidence_keep(struct staging *staging, const struct store *store, const struct image *image,
		   struct reporter *reporter, struct error *err)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) damage = { 0 };
	struct repository *old =
		layout_open_exclusive(&arena, path_join(&arena, staging->target, "evidence"));
	struct repository *new =
		layout_open_exclusive(&arena, path_join(&arena, staging->path, "evidence"));
	struct keeping keeping = { .arena = &arena, .old = old, .store = store };

	if (!staging_claim(staging, "evidence", err))
		return false;
	if (staging->is_in_place || !layout_exists(old->name))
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
	vec_each (kept, &keeping.subjects)
		if (!new->ops->attach(new, store, &kept->manifests, &kept->subject, err))
			return false;
	if (keeping.count)
		report(reporter, REPORT_NOTE, "kept %s about the same digest",
		       count_of(&arena, keeping.count, "earlier attestation"));
	return true;
}
