#include "provenance/disk.h"

static cJSON *predicate_of(const struct disk_claim *claim)
{
	return JSON_OBJECT({ "format", json_string(claim->format) },
			   { "digest", json_digest(&claim->disk.digest) },
			   { "size", json_int(claim->disk.size) },
			   { "platform", json_string(claim->platform) },
			   { "manifest", json_digest(&claim->manifest) },
			   { "maker", json_string(claim->maker) });
}

bool disk_attest(const struct image *image, const struct store *store,
		 const struct disk_claim *claim, const struct key *key, struct error *err)
{
	const char *name =
		pairs_get(&image->manifests.items->annotations, ANNOTATION_TITLE) ?: "image";
	AUTO(arena) scratch = { 0 };
	struct subject both[] = {
		{ .name = name, .digest = image->root.blob.digest },
		{ .name = arena_printf(&scratch, "%s.%s", name, claim->format),
		  .digest = claim->disk.digest },
	};
	AUTO_JSON predicate = predicate_of(claim);
	AUTO_JSON statement =
		statement_document(&(struct subjects){ .items = both, .len = ARRAY_LEN(both) },
				   PREDICATE_DISK, predicate);

	return evidence_attach(image->repository, store, &image->root, statement, key, err);
}
