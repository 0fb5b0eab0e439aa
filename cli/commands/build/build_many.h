/* Several images of one `build` command, side by side. */
#pragma once

#include "builder/shard.h"
#include "cli/cache_flags.h"
#include "cli/commands/build/build_job.h"

struct build_batch {
	struct build_settings settings; /* without the cache, which each process opens for itself */
	const struct cache_flags *cache_flags;
	const struct cache_keys *cache_keys;
	struct build_job *jobs; /* one for each operand */
	struct shard shard;
	unsigned most_at_once;
};

/* Prints the results. One image's failure does not stop the others, and sets the exit status. */
MUST_CHECK bool build_many(struct app *app, const struct build_batch *batch, struct error *err);
