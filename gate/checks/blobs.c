/* The bytes on this machine: a layout's blobs, and the rest of a build's output folder. */
#include "gate/checks/checks.h"

#include "base/io/file.h"
#include "base/pool.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "oci/image/layout.h"

#include <fcntl.h>

#define MAX_DOCUMENT_SIZE (512 * MIB)

struct blob_check {
	struct repository *repository;
	struct descriptors blobs;
};

static bool discard(void *context UNUSED, const void *bytes UNUSED, size_t len UNUSED,
		    struct error *err UNUSED)
{
	return true;
}

static bool hash_blob(void *context, size_t index, struct error *err)
{
	const struct blob_check *check = context;

	return repository_stream(check->repository, &check->blobs.items[index],
				 (struct sink){ .write = discard }, err);
}

static int largest_first(const void *left, const void *right)
{
	const struct descriptor *a = left, *b = right;

	return COMPARE(b->blob.size, a->blob.size);
}

static struct descriptors list_layers(struct arena *arena, const struct image *image)
{
	struct descriptors layers = { 0 };

	vec_each (manifest, &image->manifests)
		vec_each (layer, &manifest->layers)
			vec_push(arena, &layers, *layer);
	vec_sort(&layers, largest_first);
	return layers;
}

/* Reading the image has checked its manifests and configs already. */
bool check_blobs(const struct verification *verification, struct error *err)
{
	const struct check_results results = verification_results(verification, "digests");
	struct blob_check check = { .repository = verification->image->repository,
				    .blobs =
					    list_layers(verification->arena, verification->image) };
	uint64_t size = 0;

	if (check.repository->is_remote) {
		check_pass(&results,
			   "the manifest and config match; a runtime checks the layers as "
			   "it pulls them");
		return true;
	}
	if (!pool_run(verification->options->jobs, check.blobs.len, hash_blob, &check, err)) {
		error_prefix(err, "a layer is damaged");
		return check_absorb(&results, err);
	}
	vec_each (layer, &check.blobs)
		size += layer->blob.size;
	check_pass(&results, "the manifest, config and %s match (%s)",
		   count_of(verification->arena, check.blobs.len, "layer"), size_format(size).text);
	return true;
}

static bool is_same_file(struct arena *arena, const struct image *a, const struct image *b,
			 const struct digest *digest)
{
	struct stat info[2];

	for (int i = 0; i < 2; i++)
		if (stat(arena_printf(arena, "%s/blobs/sha256/%s", (i ? b : a)->repository->name,
				      digest_hex(digest).text),
			 &info[i]) != 0)
			return false;
	return info[0].st_dev == info[1].st_dev && info[0].st_ino == info[1].st_ino;
}

/* Anyone can list a signed manifest in an index, so the provenance must name that too. */
static bool is_signed_parent(const struct verification *verification, const struct image *index)
{
	if (!verification->provenance ||
	    !record_is_about(verification->provenance, &index->root.blob.digest))
		return false;
	vec_each (manifest, &index->manifests)
		if (digest_eq(&manifest->descriptor.blob.digest,
			      &verification->image->root.blob.digest))
			return true;
	return false;
}

/* image/ is what people load into a runtime, so it must be the image that was judged. */
static bool check_image_layout(const struct verification *verification, const char *folder,
			       struct error *err)
{
	struct arena *arena = verification->arena;
	struct blob_check check = { .repository =
					    layout_open(arena, path_join(arena, folder, "image")) };
	struct descriptors layers = list_layers(arena, verification->image);
	struct descriptors entries;
	struct image loaded;

	if (!image_read(arena, check.repository, NULL, &loaded, err) ||
	    !layout_list(arena, check.repository, &entries, err))
		return false;
	/* A runtime takes any entry by its tag, even one that is labelled as an artifact. */
	vec_each (entry, &entries)
		if (!digest_eq(&entry->blob.digest, &loaded.root.blob.digest))
			return fail(err, FAULT_REJECTED, "%s lists %s beside the image",
				    check.repository->name, digest_name(&entry->blob.digest).text);
	if (!is_signed_parent(verification, &loaded) &&
	    !digest_expect(&verification->image->root.blob.digest, &loaded.root.blob.digest, err))
		return fail_within(err, "%s holds another image", check.repository->name);
	vec_each (layer, &layers)
		if (!is_same_file(arena, verification->image, &loaded, &layer->blob.digest))
			vec_push(arena, &check.blobs, *layer);
	return pool_run(verification->options->jobs, check.blobs.len, hash_blob, &check, err);
}

/* The file holds the whole statement or only its predicate, in any layout of blanks. */
static bool check_copy(const struct attestation_set *set, const char *path, const char *type,
		       size_t *count, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct attestations trusted = attestations_trusted(&scratch, set, type, ROLE_BUILDER);
	AUTO_JSON document = NULL;
	struct str text;

	if (!file_exists(path))
		return true;
	++*count;
	if (!file_read(&scratch, path, MAX_DOCUMENT_SIZE, &text, err) ||
	    !json_parse(text, &document, err))
		return fail_within(err, "%s", path);
	text = json_print(&scratch, document);
	vec_each (attestation, &trusted) {
		AUTO_JSON predicate = record_predicate(attestation->record);

		if (str_eq(text, attestation->record->statement) ||
		    (predicate && str_eq(text, json_print(&scratch, predicate))))
			return true;
	}
	return fail(err, FAULT_REJECTED, "%s is not what the builder signed", path);
}

static bool check_copies(const struct verification *verification, const char *folder, size_t *count,
			 struct error *err)
{
	struct arena *arena = verification->arena;

	for (size_t i = 0; i < verification->image->manifests.len; i++) {
		const struct attestation_set *set = &verification->children[i];
		const char *platform = verification->image->manifests.items[i].platform;
		const struct strings stems =
			STRINGS("sbom", arena_printf(arena, "sbom.linux-%s", path_name(platform)));

		vec_each (stem, &stems)
			if (!check_copy(set, arena_printf(arena, "%s/%s.spdx.json", folder, *stem),
					PREDICATE_SPDX, count, err) ||
			    !check_copy(set, arena_printf(arena, "%s/%s.cdx.json", folder, *stem),
					PREDICATE_CYCLONEDX, count, err))
				return false;
	}
	return check_copy(verification->root, path_join(arena, folder, "provenance.json"),
			  PREDICATE_PROVENANCE, count, err);
}

/* The folder whose image/ a user would take for what @layout holds, or NULL. */
static const char *find_output_folder(struct arena *arena, const struct repository *layout)
{
	struct str name = str_from(layout->name);

	while (name.len > 1 && (str_eat_suffix(&name, "/") || str_eat_suffix(&name, "/.")))
		continue;
	const char *path = str_dup(arena, name);
	const char *folder = streq(path_name(path), "evidence") ? path_parent(arena, path) : path;

	return !layout->is_remote && file_exists(path_join(arena, folder, "image")) ? folder : NULL;
}

bool check_output_folder(const struct verification *verification, struct error *err)
{
	const struct check_results results = verification_results(verification, "folder");
	const char *folder =
		find_output_folder(verification->arena, verification->image->repository);
	size_t count = 0;

	if (!folder)
		return true;
	if (check_image_layout(verification, folder, err) &&
	    check_copies(verification, folder, &count, err)) {
		check_pass(&results, "image/ and %s beside it are the signed ones",
			   count_of(verification->arena, count, "document"));
		return true;
	}
	if (err->fault == FAULT_INPUT)
		err->fault = FAULT_REJECTED;
	return check_absorb(&results, err);
}
