/* Getting the file of a pin that has a URL, through whichever mirror answers for that today. */
#pragma once

#include "builder/lock/lock.h"
#include "mirrors/fetch.h"

/* Puts it in the store. Thread-safe. */
MUST_CHECK bool recorded_file_fetch(const struct fetcher *fetcher, const struct pin *pin,
				    struct error *err);

/* Adds a sentence for each such pin of @lock whose URL no longer gives that file. */
MUST_CHECK bool recorded_files_verify(struct arena *arena, const struct fetcher *fetcher,
				      const struct lock *lock, struct strings *problems,
				      struct error *err);
