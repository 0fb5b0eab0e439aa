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
	struct supply *supply = context;

	return pool_wait(&supply->prefetch.pool, index, index + 1, err) &&
	       deb_open(&supply->debs.items[index], supply->assembly->workshop->store, err);
}

/* A guess, which scripts rarely spoil; if they do, that one package is compressed again. */
static bool compress_one(void *context, size_t index, struct error *err)
{
	struct supply *supply = context;
	AUTO(arena) scratch = { 0 };
	struct tree *alone = tree_new(&scratch);
	const struct deb *deb = &supply->debs.items[index];

	if (!pool_wait(&supply->opening, 0, supply->debs.len, err) ||
	    !extract_merged_usr(alone, supply->assembly->platform, err) ||
	    !extract_files(alone, deb, supply->with_docs, err))
		return false;
	struct entries entries = tree_list(&scratch, alone), own = { 0 };

	vec_each (entry, &entries)
		if (streq((*entry)->origin, deb->origin))
			vec_push(&scratch, &own, *entry);
	return layers_prepare(&supply->assembly->layer_options, &own, err);
}

void supply_start(struct supply *supply, const struct assembly *assembly, const struct waves *waves,
		  bool with_docs)
{
	const struct workshop *workshop = assembly->workshop;
	struct pins pins = { 0 };

	*supply = (struct supply){ .assembly = assembly, .with_docs = with_docs };
	vec_each (wave, waves) {
		size_t first = supply->debs.len;

		vec_each (package, &wave->packages)
			vec_push(&supply->arena, &supply->debs, { .package = *package });
		if (wave->packages.len)
			qsort(supply->debs.items + first, wave->packages.len, sizeof(struct deb),
			      largest_first);
	}
	vec_each (deb, &supply->debs)
		vec_push(&supply->arena, &pins, deb_package_to_pin(&supply->arena, deb->package));
	prefetch_start(&supply->prefetch, workshop, &pins);
	pool_start(&supply->opening, workshop->jobs, supply->debs.len, open_one, supply);
	if (workshop->jobs > 1 && !workshop->ignore_cache)
		pool_start(&supply->compressing, workshop->jobs - 1, supply->debs.len, compress_one,
			   supply);
}

bool supply_take(struct supply *supply, const struct wave *wave, struct debs *out,
		 struct error *err)
{
	AUTO(phase) phase = phase_begin(supply->assembly->workshop->reporter,
					"waiting for downloads and decompression");
	size_t end = supply->taken + wave->packages.len;

	if (!pool_wait(&supply->opening, supply->taken, end, err))
		return false;
	while (supply->taken < end)
		vec_push(&supply->arena, out, &supply->debs.items[supply->taken++]);
	vec_sort(out, by_name);
	return true;
}

void supply_release(struct supply *supply)
{
	/* Each pool waits on the one before it, so all stop before any is freed. */
	pool_cancel(&supply->prefetch.pool);
	pool_cancel(&supply->opening);
	pool_release(&supply->compressing);
	pool_release(&supply->opening);
	prefetch_release(&supply->prefetch);
	vec_each (deb, &supply->debs)
		arena_release(&deb->arena);
	arena_release(&supply->arena);
}
