/* Asking the mirrors what a step asked the recorder. */
#pragma once

#include "mirrors/fetch.h"
#include "mirrors/recorder/answer.h"

/* Hears of a body while it is on its way to the store. */
struct upstream_watcher {
	/* It starts, or starts over, in the store's work folder. @size may be UINT64_MAX. */
	void (*begin)(void *context, const char *file_name, const char *media_type, uint64_t size);
	/* False gives it up. */
	bool (*grow)(void *context, uint64_t size);
	void *context;
};

/*
 * Fills in @answer, whose request is a GET or HEAD. Redirects are followed, since their URLs may
 * expire. A status that a later try might change is FAULT_UNAVAILABLE, and no answer.
 * @accept and @watcher may be NULL.
 */
MUST_CHECK bool upstream_ask(struct arena *arena, const struct fetcher *fetcher, const char *accept,
			     const struct upstream_watcher *watcher, struct answer *answer,
			     struct error *err);
