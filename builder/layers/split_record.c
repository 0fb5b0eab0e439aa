#include "builder/layers/split_record.h"

#include "base/product.h"

/* The number must change whenever a split would. */
#define KEY_NAME "layer split, " IMGBUILD_VERSION " 1, layer " LAYERS_VERSION

struct digest split_record_key(const struct image_state *state, const struct digest *tree,
			       const struct manifest *base, size_t budget)
{
	AUTO(arena) scratch = { 0 };
	AUTO(hasher) key = { 0 };

	hasher_add_text(&key, KEY_NAME);
	hasher_add_uint(&key, state->lock->format);
	hasher_add_text(&key, codec_identity(&scratch, state->layer_options.codec));
	hasher_add_digest(&key, tree);
	hasher_add_digest(&key, base ? &base->descriptor.blob.digest : &(struct digest){ 0 });
	hasher_add_uint(&key, budget);
	hasher_add_uint(&key, state->layer_hints.len);
	vec_each (hint, &state->layer_hints) {
		hasher_add_text(&key, hint->origin->text);
		hasher_add_text(&key, hint->source);
		hasher_add_uint(&key, hint->size);
	}
	vec_each (component, &state->inventory.components) {
		hasher_add_text(&key, component->ecosystem);
		hasher_add_text(&key, component->name);
		hasher_add_text(&key, component->source_name);
	}
	return hasher_finish(&key);
}

/* A record has, for each layer, its key and then its name with a NUL. */
bool split_record_load(struct arena *arena, const struct store *store, const struct digest *key,
		       struct layers *out)
{
	struct layers layers = { 0 };
	struct str rest, name;

	if (!store_load_record(arena, store, key, &rest))
		return false;
	while (rest.len > sizeof(struct digest)) {
		struct layer layer = { 0 };

		memcpy(&layer.key, rest.ptr, sizeof(layer.key));
		if (!str_cut(str_skip(rest, sizeof(layer.key)), '\0', &name, &rest) ||
		    !layer_load(store, &layer))
			return false;
		layer.name = name.ptr;
		vec_push(arena, &layers, layer);
	}
	*out = layers;
	return !rest.len;
}

bool split_record_save(const struct store *store, const struct digest *key,
		       const struct layers *layers, struct error *err)
{
	AUTO(buf) record = { 0 };

	vec_each (layer, layers) {
		buf_put_str(&record, digest_bytes(&layer->key));
		buf_append(&record, layer->name, strlen(layer->name) + 1);
	}
	return store_save_record(store, key, buf_str(&record), err);
}
