#include "builder/downloads.h"

#include "base/units.h"
#include "builder/input.h"

#include <inttypes.h>
#include <stdatomic.h>

static bool download_one(void *context, size_t index, struct error *err)
{
	struct downloads *downloads = context;
	const struct pin *pin = &downloads->pins.items[index];
	bool was_cached = store_has(downloads->workshop->store, &pin->file.digest);

	if (!input_fetch(downloads->workshop->fetcher, pin, err))
		return false;
	if (was_cached)
		return true;
	uint64_t count = ++downloads->done_count;
	uint64_t size = atomic_fetch_add(&downloads->done_size, pin->file.size) + pin->file.size;

	report(downloads->workshop->reporter, REPORT_PROGRESS,
	       "downloaded %" PRIu64 " files, %s of %s: %s", count, size_format(size).text,
	       size_format(downloads->total_size).text, pin->name);
	return true;
}

void downloads_start(struct downloads *downloads, const struct workshop *workshop,
		     const struct pins *pins)
{
	size_t missing = 0;

	*downloads = (struct downloads){ .workshop = workshop, .pins = *pins };
	vec_each (pin, pins) {
		if (store_has(workshop->store, &pin->file.digest))
			continue;
		downloads->total_size += pin->file.size;
		missing++;
	}
	if (missing)
		report(workshop->reporter, REPORT_NOTE, "fetching %zu file%s, %s", missing,
		       missing == 1 ? "" : "s", size_format(downloads->total_size).text);
	pool_start(&downloads->pool, missing ? FETCH_THREADS : 0, pins->len, download_one,
		   downloads);
}

void downloads_release(struct downloads *downloads)
{
	pool_release(&downloads->pool);
}

bool downloads_fetch_all(const struct workshop *workshop, const struct pins *pins,
			 struct error *err)
{
	AUTO(downloads) downloads = { 0 };

	downloads_start(&downloads, workshop, pins);
	return pool_wait(&downloads.pool, 0, pins->len, err);
}
