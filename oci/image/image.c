#include "oci/image/image.h"

#include "base/pool.h"
#include "oci/layers/apply.h"
#include "oci/tree/unpack.h"

#include <pthread.h>

#define MAX_MANIFESTS 64
#define MAX_LAYERS 1024

static const char *history_of(struct arena *arena, const cJSON *config, size_t layer_count)
{
	const cJSON *history = json_get(config, "history");
	size_t count = 0;

	json_each (step, history)
		count += !cJSON_IsTrue(json_get(step, "empty_layer"));
	return cJSON_IsArray(history) && count == layer_count ? json_print(arena, history).ptr
							      : NULL;
}

static bool parse_config(struct arena *arena, const cJSON *config, struct manifest *out,
			 struct error *err)
{
	const char *os, *architecture;
	const cJSON *diff_ids;

	if (!json_need_text(config, "os", &os, err) ||
	    !json_need_text(config, "architecture", &architecture, err) ||
	    !json_need_array(json_get(config, "rootfs"), "diff_ids", &diff_ids, err))
		return false;
	out->platform = arena_printf(arena, "%s/%s", os, architecture);
	out->created = arena_strdup(arena, json_text(config, "created"));
	out->history = history_of(arena, config, out->layers.len);
	image_config_parse(arena, json_get(config, "config"), &out->config);
	json_copy_strings(arena, json_get(json_get(config, "config"), "OnBuild"), &out->triggers);
	json_each (item, diff_ids) {
		struct digest diff_id;

		if (!digest_parse_name(str_from(item->valuestring), &diff_id))
			return fail(err, FAULT_INPUT, "\"diff_ids\" must be sha256: digests");
		vec_push(arena, &out->diff_ids, diff_id);
	}
	if (out->layers.len > MAX_LAYERS)
		return fail(err, FAULT_INPUT, "has more than %d layers", MAX_LAYERS);
	return out->diff_ids.len == out->layers.len ||
	       fail(err, FAULT_INPUT, "has %zu layers, but its config lists %zu", out->layers.len,
		    out->diff_ids.len);
}

static bool read_manifest(struct arena *arena, struct image *image,
			  const struct descriptor *descriptor, struct error *err)
{
	struct manifest manifest = { .descriptor = *descriptor };
	AUTO_JSON document = NULL;
	AUTO_JSON config = NULL;

	if (!descriptor_is_manifest(descriptor))
		return fail(err, FAULT_INPUT, "%s: %s is not an image", image->repository->name,
			    descriptor->media_type);
	if (!repository_read_json(image->repository, descriptor, &document, err))
		return false;
	pairs_from_json(arena, json_get(document, "annotations"), &manifest.annotations);
	if (!descriptor_parse(arena, json_get(document, "config"), &manifest.config_blob, err) ||
	    !descriptors_parse(arena, document, "layers", &manifest.layers, err) ||
	    !repository_read_json(image->repository, &manifest.config_blob, &config, err) ||
	    !parse_config(arena, config, &manifest, err))
		return fail_within(err, "image %s", digest_name(&descriptor->blob.digest).text);
	vec_push(arena, &image->manifests, manifest);
	return true;
}

/* The manifests of @image: its root, or what that lists, with those for any processor first. */
static bool list_manifests(struct arena *arena, const struct image *image, struct descriptors *out,
			   struct error *err)
{
	const char *name = image->repository->name;
	struct descriptors children = { 0 };
	AUTO_JSON index = NULL;

	if (!descriptor_is_index(&image->root)) {
		vec_push(arena, out, image->root);
		return true;
	}
	if (!repository_read_json(image->repository, &image->root, &index, err) ||
	    !descriptors_parse(arena, index, "manifests", &children, err))
		return false;
	if (children.len > MAX_MANIFESTS)
		return fail(err, FAULT_INPUT, "%s: the index has more than %d entries", name,
			    MAX_MANIFESTS);
	/* BuildKit files its attestations in the index, under a platform that cannot run. */
	for (int newer = 0; newer < 2; newer++)
		vec_each (child, &children)
			if (child->needs_newer_cpu == newer &&
			    !streq(child->platform, "unknown/unknown"))
				vec_push(arena, out, *child);
	return out->len || fail(err, FAULT_INPUT, "%s: the index holds no image", name);
}

bool image_read(struct arena *arena, struct repository *repository, const char *reference,
		struct image *out, struct error *err)
{
	struct descriptors manifests = { 0 };

	*out = (struct image){ .repository = repository };
	if (!repository->ops->resolve(arena, repository, reference, &out->root, err) ||
	    !list_manifests(arena, out, &manifests, err))
		return false;
	vec_each (manifest, &manifests)
		if (!read_manifest(arena, out, manifest, err))
			return false;
	return true;
}

static bool lacks_platform(const char *wanted, const struct strings *offered, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	fail(err, FAULT_INPUT, "the image is not built for %s", wanted);
	return fail_hint(err, "its platforms are %s", strings_join(&scratch, offered, ", "));
}

bool image_read_platform(struct arena *arena, struct repository *repository,
			 const struct descriptor *root, const struct platform *platform,
			 struct manifest *out, struct error *err)
{
	struct image image = { repository, *root };
	struct descriptors manifests = { 0 };
	struct strings offered = { 0 };

	if (!list_manifests(arena, &image, &manifests, err))
		return false;
	vec_each (manifest, &manifests) {
		if (manifest->platform && !streq(manifest->platform, platform->name)) {
			strings_push(arena, &offered, manifest->platform);
			continue;
		}
		if (!read_manifest(arena, &image, manifest, err))
			return false;
		*out = image.manifests.items[image.manifests.len - 1];
		if (streq(out->platform, platform->name))
			return true;
		strings_push(arena, &offered, out->platform);
	}
	return lacks_platform(platform->name, &offered, err);
}

bool image_select(const struct image *image, const struct platform *platform,
		  const struct manifest **out, struct error *err)
{
	const char *wanted = (platform ?: platform_of_host())->name;
	AUTO(arena) scratch = { 0 };
	struct strings offered = { 0 };

	vec_each (manifest, &image->manifests) {
		*out = manifest;
		if (streq(manifest->platform, wanted) || (!platform && image->manifests.len == 1))
			return true;
		strings_push(&scratch, &offered, manifest->platform);
	}
	return lacks_platform(wanted, &offered, err);
}

struct layer_reading {
	struct repository *repository;
	const struct manifest *manifest;
	const struct store *store;
	struct arena *arenas;
	struct unpacked *layers;
	pthread_mutex_t mutex;
	struct tree_budget budget; /* of all layers, which are in memory together */
};

static void layer_reading_release(struct layer_reading *reading)
{
	for (size_t i = 0; i < reading->manifest->layers.len; i++)
		arena_release(&reading->arenas[i]);
}

static bool count_entries(struct layer_reading *reading, const struct entries *entries,
			  struct error *err)
{
	bool fits = true;

	pthread_mutex_lock(&reading->mutex);
	vec_each (entry, entries)
		fits = fits && tree_budget_spend(&reading->budget, *entry, err);
	pthread_mutex_unlock(&reading->mutex);
	return fits || fail_within(err, "with the other layers");
}

static bool read_layer(void *context, size_t index, struct error *err)
{
	struct layer_reading *reading = context;
	const struct descriptor *layer = &reading->manifest->layers.items[index];
	const struct unpack_source source = { layer->blob.digest, .size = layer->blob.size,
					      .is_layer = true };
	struct unpacked *unpacked = &reading->layers[index];

	return (repository_fetch(reading->repository, reading->store, layer, err) &&
		unpack(&reading->arenas[index], reading->store, &source, unpacked, err) &&
		digest_expect(&reading->manifest->diff_ids.items[index], &unpacked->tar.digest,
			      err) &&
		count_entries(reading, &unpacked->entries, err)) ||
	       fail_within(err, "layer %zu", index + 1);
}

bool image_read_tree(struct arena *arena, struct repository *repository,
		     const struct manifest *manifest, const struct store *store, unsigned jobs,
		     const struct origin *origin, struct tree **out, struct error *err)
{
	size_t count = manifest->layers.len;
	AUTO(layer_reading) reading = { repository,
					manifest,
					store,
					arena_array(arena, struct arena, count),
					arena_array(arena, struct unpacked, count),
					PTHREAD_MUTEX_INITIALIZER };

	*out = tree_new(arena);
	if (!pool_run(jobs, count, read_layer, &reading, err))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!layer_apply(
			    *out, &reading.layers[i].entries, i + 1,
			    origin ?: origin_of(ORIGIN_LAYER, arena_printf(arena, "%zu", i + 1)),
			    err))
			return fail_within(err, "layer %zu", i + 1);
	return true;
}

bool image_write(const struct image *image, const struct store *store, struct repository *to,
		 struct error *err)
{
	vec_each (manifest, &image->manifests) {
		vec_each (layer, &manifest->layers)
			if (!to->ops->write(to, store, layer, err))
				return false;
		if (!to->ops->write(to, store, &manifest->config_blob, err) ||
		    !to->ops->write(to, store, &manifest->descriptor, err))
			return false;
	}
	return to->ops->write(to, store, &image->root, err);
}
