#include "builder/inputs/apt/install/prefetch.h"

#include "builder/inputs/apt/install/extract.h"
#include "builder/inputs/apt/pin.h"

static int largest_first(const void *left, const void *right)
{
	const struct deb *a = left, *b = right;

	return COMPARE(b->package->file.size, a->package->file.size);
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const struct deb *const *)a)->package->name,
		      (*(const struct deb *const *)b)->package->name);
}

static bool open_one(void *context, size_t index, struct error *err)
{
	struct deb_prefetch *ahead = context;

	return pool_wait(&ahead->prefetch.pool, index, index + 1, err) &&
	       deb_open(&ahead->debs.items[index], ahead->state->ctx->store, err);
}

/* A guess, which scripts rarely spoil; if they do, that one package is compressed again. */
static bool compress_one(void *context, size_t index, struct error *err)
{
	struct deb_prefetch *ahead = context;
	AUTO(arena) scratch = { 0 };
	struct tree *alone = tree_new(&scratch);
	const struct deb *deb = &ahead->debs.items[index];

	if (!pool_wait(&ahead->opening, 0, ahead->debs.len, err) ||
	    !extract_merged_usr(alone, ahead->state->platform, err) ||
	    !extract_files(alone, deb, ahead->with_docs, err))
		return false;
	struct entries entries = tree_list(&scratch, alone), own = { 0 };

	vec_each (entry, &entries)
		if ((*entry)->origin == deb->origin)
			vec_push(&scratch, &own, *entry);
	return layers_prepare(&ahead->state->layer_options, &own, err);
}

void deb_prefetch_start(struct deb_prefetch *ahead, const struct image_state *state,
			const struct batches *batches, bool with_docs)
{
	const struct build_context *ctx = state->ctx;
	struct pins pins = { 0 };

	*ahead = (struct deb_prefetch){ .state = state, .with_docs = with_docs };
	vec_each (batch, batches) {
		size_t first = ahead->debs.len;

		vec_each (package, &batch->packages)
			vec_push(&ahead->arena, &ahead->debs, { .package = *package });
		if (batch->packages.len)
			qsort(ahead->debs.items + first, batch->packages.len, sizeof(struct deb),
			      largest_first);
	}
	vec_each (deb, &ahead->debs)
		vec_push(&ahead->arena, &pins, deb_package_to_pin(&ahead->arena, deb->package));
	prefetch_start(&ahead->prefetch, ctx, &pins);
	pool_start(&ahead->opening, ctx->jobs, ahead->debs.len, open_one, ahead);
	if (ctx->jobs > 1 && !ctx->ignore_cache)
		pool_start(&ahead->compressing, ctx->jobs - 1, ahead->debs.len, compress_one,
			   ahead);
}

bool deb_prefetch_take(struct deb_prefetch *ahead, const struct batch *batch, struct debs *out,
		       struct error *err)
{
	AUTO(phase) phase =
		phase_begin(ahead->state->ctx->reporter, "waiting for downloads and decompression");
	size_t end = ahead->taken + batch->packages.len;

	if (!pool_wait(&ahead->opening, ahead->taken, end, err))
		return false;
	while (ahead->taken < end)
		vec_push(&ahead->arena, out, &ahead->debs.items[ahead->taken++]);
	vec_sort(out, by_name);
	return true;
}

void deb_prefetch_release(struct deb_prefetch *ahead)
{
	/* Each pool waits on the one before it, so all stop before any is freed. */
	pool_cancel(&ahead->prefetch.pool);
	pool_cancel(&ahead->opening);
	pool_release(&ahead->compressing);
	pool_release(&ahead->opening);
	prefetch_release(&ahead->prefetch);
	vec_each (deb, &ahead->debs)
		arena_release(&deb->arena);
	arena_release(&ahead->arena);
}
