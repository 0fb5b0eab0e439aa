#include "oci/image/compose.h"

#include "base/text/pairs.h"
#include "base/text/units.h"

const char *compose_layer_type(const char *media_type)
{
	if (ends_with(media_type, ".tar+zstd"))
		return MEDIA_LAYER "+zstd";
	if (ends_with(media_type, ".tar+gzip") || ends_with(media_type, ".tar.gzip"))
		return MEDIA_LAYER "+gzip";
	return ends_with(media_type, ".tar") ? MEDIA_LAYER : NULL;
}

static cJSON *history_entry(const char *created, const char *layer)
{
	return JSON_OBJECT({ "created", json_string(created) },
			   { "created_by", json_stringf("imgbuild: %s", layer) });
}

static const char *make_history(struct arena *arena, const struct composition *parts,
				const char *created)
{
	const struct manifest *base = parts->base;
	AUTO_JSON history =
		base && base->history ? cJSON_Parse(base->history) : cJSON_CreateArray();

	for (size_t i = 0; base && !base->history && i < base->layers.len; i++)
		json_append(history, history_entry(created, "a layer of the base image"));
	vec_each (layer, parts->layers)
		json_append(history, history_entry(created, layer->name));
	return json_print(arena, history).ptr;
}

static cJSON *config_document(const struct composition *parts, const struct manifest *manifest)
{
	cJSON *diff_ids = cJSON_CreateArray();

	vec_each (diff_id, &manifest->diff_ids)
		json_append(diff_ids, json_digest(diff_id));
	return JSON_OBJECT({ "created", json_string(manifest->created) },
			   { "author", json_string(parts->config->author) },
			   { "architecture", json_string(parts->platform->architecture) },
			   { "os", json_string("linux") },
			   { "config", image_config_to_json(parts->config) },
			   { "rootfs", JSON_OBJECT({ "type", json_string("layers") },
						   { "diff_ids", diff_ids }) },
			   { "history", json_verbatim(manifest->history) });
}

static void add_base_layers(struct arena *arena, const struct manifest *base,
			    struct manifest *manifest)
{
	strings_pushf(arena, &manifest->annotations, "org.opencontainers.image.base.digest=%s",
		      digest_name(&base->descriptor.blob.digest).text);
	vec_each (layer, &base->layers) {
		struct descriptor kept = { .media_type = compose_layer_type(layer->media_type),
					   .blob = layer->blob };

		/* Other annotations may steer a runtime, and no digest of ours covers what they
		 * mean. */
		strings_pushf(arena, &kept.annotations, ANNOTATION_LAYER "=%s",
			      pairs_get(&layer->annotations, ANNOTATION_LAYER) ?: "base");
		vec_push(arena, &manifest->layers, kept);
	}
	vec_each (diff_id, &base->diff_ids)
		vec_push(arena, &manifest->diff_ids, *diff_id);
}

static cJSON *manifest_document(const struct manifest *manifest)
{
	cJSON *layers = cJSON_CreateArray();

	vec_each (layer, &manifest->layers)
		json_append(layers, descriptor_to_json(layer));
	return JSON_OBJECT(
		{ "schemaVersion", json_int(2) }, { "mediaType", json_string(MEDIA_MANIFEST) },
		{ "config", descriptor_to_json(&manifest->config_blob) }, { "layers", layers },
		{ "annotations", pairs_to_json(&manifest->annotations) });
}

bool compose_manifest(struct arena *arena, const struct store *store,
		      const struct composition *parts, struct image *image, struct error *err)
{
	struct manifest manifest = {
		.platform = parts->platform->name,
		.created = arena_strdup(arena, time_format(parts->created).text),
		.config = *parts->config,
	};

	strings_pushf(arena, &manifest.annotations, "org.opencontainers.image.created=%s",
		      manifest.created);
	if (parts->name)
		strings_pushf(arena, &manifest.annotations, ANNOTATION_TITLE "=%s", parts->name);
	manifest.history = make_history(arena, parts, manifest.created);
	if (parts->base)
		add_base_layers(arena, parts->base, &manifest);
	vec_each (layer, parts->layers) {
		struct descriptor descriptor = { arena_printf(arena, MEDIA_LAYER "+%s",
							      codec_name(parts->codec)),
						 layer->blob };

		strings_pushf(arena, &descriptor.annotations, ANNOTATION_LAYER "=%s", layer->name);
		vec_push(arena, &manifest.layers, descriptor);
		vec_push(arena, &manifest.diff_ids, layer->diff_id);
	}
	AUTO_JSON config = config_document(parts, &manifest);

	if (!descriptor_of_json(store, config, MEDIA_CONFIG, &manifest.config_blob, err))
		return false;
	AUTO_JSON document = manifest_document(&manifest);

	if (!descriptor_of_json(store, document, MEDIA_MANIFEST, &manifest.descriptor, err))
		return false;
	manifest.descriptor.platform = manifest.platform;
	vec_push(arena, &image->manifests, manifest);
	return true;
}

bool compose_root(struct arena *arena, const struct store *store, struct image *image,
		  struct error *err)
{
	struct descriptors children = { 0 };

	if (image->manifests.len == 1) {
		image->root = image->manifests.items[0].descriptor;
		return true;
	}
	vec_each (manifest, &image->manifests)
		vec_push(arena, &children, manifest->descriptor);
	AUTO_JSON index = descriptors_to_index(&children);

	return descriptor_of_json(store, index, MEDIA_INDEX, &image->root, err);
}
