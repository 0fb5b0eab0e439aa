#include "audit/snapshot.h"

#include "audit/lock_inventory.h"
#include "base/text/text.h"
#include "sbom/formats/reader.h"
#include "sbom/origins.h"
#include "sbom/packages/search/find.h"

/* A signed SBOM comes before an unsigned one, which anyone with write access could have added. */
static const struct record *find_sbom(const struct snapshot *snapshot)
{
	const struct record *found = NULL;

	vec_each (record, &snapshot->records) {
		bool is_sbom = record_has_type(record, PREDICATE_CYCLONEDX) ||
			       record_has_type(record, PREDICATE_SPDX);

		if (is_sbom &&
		    record_is_about(record, &snapshot->manifest->descriptor.blob.digest) &&
		    (!found || record->is_signed > found->is_signed))
			found = record;
	}
	return found;
}

bool snapshot_of_image(struct arena *arena, const char *label, const struct image *image,
		       const struct manifest *manifest, struct snapshot *out, struct error *err)
{
	*out = (struct snapshot){ .label = label, .manifest = manifest, .image = *image };
	if (!evidence_list(arena, image->repository, &manifest->descriptor.blob.digest,
			   &out->records, err) ||
	    !evidence_list_in_index(arena, image->repository, &image->root, &out->records, err))
		return false;
	const struct record *sbom = find_sbom(out);
	const char *slash = strchr(manifest->platform ?: "", '/');

	if (sbom && !sbom_parse(arena, sbom->statement, &out->inventory, err))
		return fail_within(err, "%s: its SBOM", label);
	out->has_sbom = sbom != NULL;
	out->inventory.digest = manifest->descriptor.blob.digest;
	out->inventory.architecture = slash ? slash + 1 : NULL;
	return true;
}

static bool looks_like_lock(const char *path, struct str text)
{
	struct str line;

	if (*str_trim(text).ptr == '{')
		return false;
	while (str_next_line(&text, &line))
		if (str_eat_prefix(&line, "format") && *str_trim(line).ptr == '=')
			return true;
	return ends_with(path, ".lock") || ends_with(path, ".toml");
}

static bool read_lock(struct arena *arena, const char *path, struct str text,
		      const struct platform *platform, struct snapshot *out, struct error *err)
{
	struct lock lock;

	if (!lock_parse(arena, path, text, &lock, err))
		return ends_with(path, ".toml") &&
		       fail_hint(err, "name the recipe's lock, or the image that it builds");
	if (!platform && lock.platforms.len)
		platform = platforms_contain(&lock.platforms, platform_of_host())
				   ? platform_of_host()
				   : lock.platforms.items[0];
	if (platform && !platforms_contain(&lock.platforms, platform))
		return fail(err, FAULT_INPUT, "%s does not lock %s", path, platform->name);
	out->inventory = lock_inventory(arena, &lock, platform);
	out->is_lock = true;
	out->locked_platforms = lock.platforms;
	out->locked_platform = platform;
	return true;
}

bool snapshot_of_file(struct arena *arena, const char *path, const struct platform *platform,
		      struct snapshot *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str text;

	*out = (struct snapshot){ .label = path };
	if (!text_read_file(&scratch, path, SBOM_MAX_SIZE, &text, err))
		return false;
	if (looks_like_lock(path, text))
		return read_lock(arena, path, text, platform, out, err);
	return sbom_parse(arena, text, &out->inventory, err) || fail_within(err, "%s", path);
}

bool snapshot_read_files(struct arena *arena, struct snapshot *snapshot, const struct store *store,
			 unsigned jobs, struct error *err)
{
	if (snapshot->tree)
		return true;
	AUTO_JSON origins = snapshot_predicate(snapshot, PREDICATE_ORIGINS);

	origins_parse(arena, origins, &snapshot->origins);
	return image_read_tree(arena, snapshot->image.repository, snapshot->manifest, store, jobs,
			       NULL, &snapshot->tree, err);
}

bool snapshot_find_packages(struct arena *arena, struct snapshot *snapshot,
			    const struct store *store, unsigned jobs, struct error *err)
{
	struct inventory *inventory = &snapshot->inventory;

	if (!snapshot_read_files(arena, snapshot, store, jobs, err))
		return false;
	struct entries entries = tree_list(arena, snapshot->tree);
	const struct digest digest = entries_digest(&entries);

	if (!packages_find_cached(arena, store, snapshot->tree, &digest, false, inventory, err))
		return false;
	inventory->tool = "imgbuild";
	inventory_measure(inventory, &entries);
	return true;
}

cJSON *snapshot_predicate(const struct snapshot *snapshot, const char *type)
{
	const struct record *record = evidence_find(&snapshot->records, type);

	return record ? record_predicate(record) : NULL;
}

const char *snapshot_name(const struct snapshot *snapshot)
{
	const char *title = snapshot->manifest
				    ? pairs_get(&snapshot->manifest->annotations, ANNOTATION_TITLE)
				    : NULL;

	return snapshot->inventory.name ?: title ?: snapshot->label;
}

uint64_t snapshot_packed_size(const struct snapshot *snapshot)
{
	uint64_t size = 0;

	if (snapshot->manifest)
		vec_each (layer, &snapshot->manifest->layers)
			size += layer->blob.size;
	return size;
}
