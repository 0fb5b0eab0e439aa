#include "oci/layers/layer.h"

#include "base/memory/map.h"
#include "base/pool.h"
#include "base/store/remote.h"
#include "base/text/path.h"
#include "oci/layers/tar.h"
#include "oci/tree/content.h"

/* A large origin is cut about this often, so that every core has work. */
#define PIECE_SIZE (16 * MIB)

/* A run of entries that is compressed by itself. One without entries ends the tar. */
struct piece {
	struct entries entries;
	uint64_t size;
	struct digest key;
	struct blob compressed;
};

struct pieces {
	VEC_OF(struct piece *);
};

struct plan {
	struct layer *layer;
	struct pieces pieces;
	uint64_t size;
	struct framing framing;
	bool is_remote; /* it came from a remote cache */
};

struct job {
	const struct layer_options *options;
	struct pieces pieces;
	VEC(struct plan) plans;
};

static int compare_by_origin(const void *left, const void *right)
{
	const struct tree_entry *a = *(const struct tree_entry *const *)left;
	const struct tree_entry *b = *(const struct tree_entry *const *)right;

	return origin_compare(a->origin, b->origin) ?: strcmp(a->path, b->path);
}

static void add_piece(struct arena *arena, const struct layer_options *options,
		      struct pieces *pieces, struct entries entries)
{
	struct piece *piece = arena_new(arena, struct piece);
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, "piece " LAYERS_VERSION);
	hasher_add_text(&hasher, codec_identity(arena, options->codec));
	vec_each (entry, &entries) {
		tree_entry_hash(&hasher, *entry);
		piece->size += (*entry)->content.size;
	}
	piece->entries = entries;
	piece->key = hasher_finish(&hasher);
	vec_push(arena, pieces, piece);
}

static void add_file_pieces(struct arena *arena, const struct layer_options *options,
			    struct pieces *pieces, const struct entries *entries)
{
	struct entries files = { 0 };
	uint64_t size = 0;

	vec_each (entry, entries)
		if (!S_ISDIR((*entry)->mode))
			vec_push(arena, &files, *entry);
	vec_sort(&files, compare_by_origin);
	for (size_t start = 0, end = 1; end <= files.len; end++) {
		size += files.items[end - 1]->content.size;
		if (end < files.len && size < PIECE_SIZE &&
		    files.items[end]->origin == files.items[start]->origin)
			continue;
		add_piece(arena, options, pieces,
			  (struct entries){ files.items + start, end - start, 0 });
		start = end;
		size = 0;
	}
}

static struct entries folders_of(struct arena *arena, const struct tree *tree,
				 const struct entries *entries)
{
	struct entries folders = { 0 };
	struct map seen = { 0 };
	struct str last = { 0 };

	vec_each (entry, entries) {
		struct str path = str_from((*entry)->path);
		const struct str parent = { .ptr = path.ptr,
					    .len = path_name(path.ptr) - path.ptr };

		if (!S_ISDIR((*entry)->mode) && str_eq(parent, last))
			continue;
		last = parent;
		for (bool is_folder = S_ISDIR((*entry)->mode); path.len; is_folder = true) {
			if (is_folder && map_get_str(&seen, path))
				break;
			if (is_folder) {
				map_put_str(arena, &seen, path, *entry);
				vec_push(arena, &folders, tree_find(tree, str_dup(arena, path)));
			}
			path.len = (const char *)memrchr(path.ptr, '/', path.len) - path.ptr;
		}
	}
	entries_sort(&folders);
	return folders;
}

static struct plan plan_layer(struct arena *arena, const struct layer_options *options,
			      const struct tree *tree, struct layer *layer)
{
	struct entries folders = folders_of(arena, tree, &layer->entries);
	struct plan plan = { .layer = layer, .framing.codec = options->codec };
	AUTO(hasher) hasher = { 0 };

	if (folders.len)
		add_piece(arena, options, &plan.pieces, folders);
	add_file_pieces(arena, options, &plan.pieces, &layer->entries);
	add_piece(arena, options, &plan.pieces, (struct entries){ 0 });
	hasher_add_text(&hasher, "layer " LAYERS_VERSION);
	vec_each (piece, &plan.pieces) {
		hasher_add_digest(&hasher, &(*piece)->key);
		plan.size += (*piece)->size;
	}
	layer->key = hasher_finish(&hasher);
	return plan;
}

static bool write_plain(const struct store *store, const struct piece *piece, struct sink sink,
			struct error *err)
{
	vec_each (entry, &piece->entries)
		if (!tar_write_entry(store, *entry, sink, err))
			return false;
	return piece->entries.len || tar_write_end(sink, err);
}

static bool compress_piece(void *context, size_t index, struct error *err)
{
	const struct job *job = context;
	const struct store *store = job->options->store;
	struct piece *piece = job->pieces.items[index];
	AUTO(store_writer) writer = { .store = store };
	AUTO(compressor) compressor = { job->options->codec, store_sink(&writer) };

	if (!job->options->ignore_cache &&
	    store_load_result(store, &piece->key, &piece->compressed))
		return true;
	return write_plain(store, piece, compressor_sink(&compressor), err) &&
	       compressor_finish(&compressor, err) &&
	       store_commit(&writer, NULL, &piece->compressed, err) &&
	       store_save_result(store, &piece->key, &piece->compressed, err);
}

struct summary {
	struct hasher hasher;
	struct framing *framing;
};

static void summary_release(struct summary *summary)
{
	hasher_release(&summary->hasher);
}

static bool observe(void *context, const void *bytes, size_t len, struct error *err UNUSED)
{
	struct summary *summary = context;

	hasher_update(&summary->hasher, bytes, len);
	framing_observe(summary->framing, bytes, len);
	return true;
}

static bool summarize(const struct store *store, struct plan *plan, struct error *err)
{
	AUTO(summary) summary = { .framing = &plan->framing };

	vec_each (piece, &plan->pieces)
		if (!write_plain(store, *piece, (struct sink){ observe, &summary }, err))
			return false;
	plan->layer->diff_id = hasher_finish(&summary.hasher);
	return true;
}

/* A whole layer can be hashed only on one thread, so those tasks start first. */
static bool summarize_or_compress(void *context, size_t index, struct error *err)
{
	const struct job *job = context;

	return index < job->plans.len
		       ? summarize(job->options->store, &job->plans.items[index], err)
		       : compress_piece(context, index - job->plans.len, err);
}

static struct str record_of(struct arena *arena, const struct layer *layer)
{
	return str_from(arena_printf(arena, "%s %s", digest_name(&layer->blob.digest).text,
				     digest_name(&layer->diff_id).text));
}

static bool join_pieces(void *context, size_t index, struct error *err)
{
	const struct job *job = context;
	const struct store *store = job->options->store;
	const struct plan *plan = &job->plans.items[index];
	AUTO(store_writer) writer = { .store = store };

	if (!framing_begin(&plan->framing, store_sink(&writer), err))
		return false;
	vec_each (piece, &plan->pieces)
		if (!store_stream(store, &(*piece)->compressed, store_sink(&writer), err))
			return false;
	if (!framing_end(&plan->framing, store_sink(&writer), err) ||
	    !store_commit(&writer, NULL, &plan->layer->blob, err))
		return false;
	AUTO(arena) scratch = { 0 };

	return store_save_record(store, &plan->layer->key, record_of(&scratch, plan->layer), err);
}

static bool read_record(const struct store *store, struct str record, struct layer *layer)
{
	struct blob *blob = &layer->blob;
	struct str compressed, plain;
	AUTO(error) ignored = { 0 };

	if (!str_cut(record, ' ', &compressed, &plain) ||
	    !digest_parse_name(compressed, &blob->digest) ||
	    !digest_parse_name(plain, &layer->diff_id))
		return false;
	return store_is_deferred(store, &blob->digest, &blob->size) ||
	       (store_has(store, &blob->digest) &&
		store_blob_size(store, &blob->digest, &blob->size, &ignored));
}

bool layer_load(const struct store *store, struct layer *layer)
{
	AUTO(arena) scratch = { 0 };
	struct str record;

	return store_load_record(&scratch, store, &layer->key, &record) &&
	       read_record(store, record, layer);
}

static const char *label_of(struct arena *arena, const struct layer *layer)
{
	return arena_printf(arena, "layer %s", layer->name);
}

static bool look_up(void *context, size_t index, struct error *err UNUSED)
{
	const struct job *job = context;
	const struct store *store = job->options->store;
	struct plan *plan = &job->plans.items[index];
	struct layer *layer = plan->layer;
	AUTO(arena) scratch = { 0 };
	struct str record;

	layer->was_cached = layer_load(store, layer);
	if (layer->was_cached)
		return true;
	plan->is_remote = store_load_remote(&scratch, store, label_of(&scratch, layer),
					    &plan->layer->key, &record) &&
			  read_record(store, record, layer);
	layer->was_cached = plan->is_remote;
	return true;
}

static void offer(struct arena *arena, const struct store *store, const struct plan *plan)
{
	store_offer(store, &(struct remote_record){
				   .label = label_of(arena, plan->layer),
				   .key = plan->layer->key,
				   .body = record_of(arena, plan->layer),
				   .blobs = { .items = &plan->layer->blob.digest, .len = 1 },
				   .are_compressed = true });
}

static int largest_piece_first(const void *a, const void *b)
{
	return COMPARE((*(struct piece *const *)b)->size, (*(struct piece *const *)a)->size);
}

static int largest_plan_first(const void *a, const void *b)
{
	return COMPARE(((const struct plan *)b)->size, ((const struct plan *)a)->size);
}

static bool write_missing(struct arena *arena, const struct job *all, struct error *err)
{
	const struct layer_options *options = all->options;
	struct job job = { .options = options };

	vec_each (plan, &all->plans) {
		if (plan->layer->was_cached)
			continue;
		if (!content_prefetch(options->store, &plan->layer->entries, err))
			return false;
		vec_push(arena, &job.plans, *plan);
		vec_each (piece, &plan->pieces)
			vec_push(arena, &job.pieces, *piece);
	}
	vec_sort(&job.pieces, largest_piece_first);
	vec_sort(&job.plans, largest_plan_first);
	return pool_run(options->jobs, job.plans.len + job.pieces.len, summarize_or_compress, &job,
			err) &&
	       pool_run(options->jobs, job.plans.len, join_pieces, &job, err);
}

bool layers_write(const struct layer_options *options, const struct tree *tree,
		  struct layers *layers, struct error *err)
{
	unsigned lookups = options->store->remote ? REMOTE_LOOKUPS_AT_ONCE : 1;
	AUTO(arena) scratch = { 0 };
	struct job job = { .options = options };

	vec_each (layer, layers) {
		layer->was_cached = false;
		vec_push(&scratch, &job.plans, plan_layer(&scratch, options, tree, layer));
	}
	if (!options->ignore_cache && !pool_run(lookups, job.plans.len, look_up, &job, err))
		return false;
	if (!write_missing(&scratch, &job, err))
		return false;
	vec_each (plan, &job.plans)
		if (!plan->is_remote)
			offer(&scratch, options->store, plan);
	return true;
}

bool layers_prepare(const struct layer_options *options, const struct entries *entries,
		    struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct job job = { options };

	add_file_pieces(&scratch, options, &job.pieces, entries);
	return pool_run(1, job.pieces.len, compress_piece, &job, err);
}
