#include "builder/prefetch.h"

#include "base/text/units.h"
#include "mirrors/fetch.h"

#include <inttypes.h>
#include <stdatomic.h>

static bool fetch_one(void *context, size_t index, struct error *err)
{
	struct prefetch *prefetch = context;
	const struct pin *pin = &prefetch->pins.items[index];
	bool was_cached = store_has(prefetch->ctx->store, &pin->file.digest);

	if (!artifact_get(prefetch->ctx, pin, err))
		return false;
	if (was_cached)
		return true;
	uint64_t count = ++prefetch->done_count;
	uint64_t size = atomic_fetch_add(&prefetch->done_size, pin->file.size) + pin->file.size;

	report(prefetch->ctx->reporter, REPORT_PROGRESS,
	       "downloaded %" PRIu64 " files, %s of %s: %s", count, size_format(size).text,
	       size_format(prefetch->total_size).text, pin->name);
	return true;
}

void prefetch_start(struct prefetch *prefetch, const struct build_context *ctx,
		    const struct pins *pins)
{
	size_t missing = 0;

	*prefetch = (struct prefetch){ .ctx = ctx, .pins = *pins };
	vec_each (pin, pins) {
		if (store_has(ctx->store, &pin->file.digest))
			continue;
		prefetch->total_size += pin->file.size;
		missing++;
	}
	if (missing)
		report(ctx->reporter, REPORT_NOTE, "fetching %zu file%s, %s", missing,
		       missing == 1 ? "" : "s", size_format(prefetch->total_size).text);
	pool_start(&prefetch->pool, missing ? FETCH_THREADS : 0, pins->len, fetch_one, prefetch);
}

void prefetch_release(struct prefetch *prefetch)
{
	pool_release(&prefetch->pool);
}

bool prefetch_all(const struct build_context *ctx, const struct pins *pins, struct error *err)
{
	AUTO(prefetch) prefetch = { 0 };

	prefetch_start(&prefetch, ctx, pins);
	return pool_wait(&prefetch.pool, 0, pins->len, err);
}

struct deferred_pin {
	const struct artifacts *artifacts;
	struct pin pin;
};

static bool fetch_deferred(const void *context, const struct blob *blob UNUSED, struct error *err)
{
	const struct deferred_pin *deferred = context;

	return deferred->artifacts->get(deferred->artifacts, &deferred->pin, err);
}

bool prefetch_or_defer(const struct build_context *ctx, const struct pins *pins, struct error *err)
{
	if (!ctx->store->remote)
		return prefetch_all(ctx, pins, err);
	vec_each (pin, pins) {
		const struct deferred_pin deferred = { .artifacts = ctx->artifacts, .pin = *pin };

		if (!store_has(ctx->store, &pin->file.digest))
			store_defer(ctx->store, &pin->file, fetch_deferred, &deferred,
				    sizeof(deferred));
	}
	return true;
}
