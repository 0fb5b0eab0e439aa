/*
 * All the network that a step has. It answers from what is known, and when locking it gets the
 * rest through the mirror policy. Of a request, only its method, URL and Accept header go further.
 *
 *	AUTO(recorder) recorder = { 0 };
 *	recorder_open(&recorder, &options, err), then sandbox_run(), then recorder_close().
 */
#pragma once

#include "mirrors/fetch.h"
#include "mirrors/recorder/answer.h"
#include "mirrors/recorder/endpoint.h"
#include "mirrors/recorder/tools.h"

/* The `reason` of a failure in which a replay was asked for something else. */
#define REASON_NOT_LOCKED "not_locked"

struct recorder_options {
	const struct store *store;
	struct reporter *reporter;
	const struct fetcher *fetcher; /* NULL for a replay */
	struct answers known;	       /* with their bodies in the store */
	struct strings secrets;	       /* which no URL may hold */
	/* Optional: true for a URL path that is "not found" without asking. */
	bool (*withholds)(const char *path);
};

struct recorder {
	struct endpoints endpoints;
	struct tool_settings tools;
	struct recorder_state *state;
};

MUST_CHECK bool recorder_open(struct recorder *recorder, const struct recorder_options *options,
			      struct error *err);
/* Takes over @sockets, one for each of its endpoints. */
MUST_CHECK bool recorder_serve(struct recorder *recorder, const int *sockets, struct error *err);

struct recorder_outcome {
	struct answers used;
	struct strings declined; /* "POST URL" for each request that was no download */
};

/*
 * Call it once the step has ended. Downloads that it left half read are finished if it succeeded.
 * Fails with the first request that was refused, not locked or not answered, which matters even if
 * the step went on: `curl | sh` succeeds without its script. @out is filled either way.
 */
MUST_CHECK bool recorder_close(struct arena *arena, struct recorder *recorder, bool step_succeeded,
			       struct recorder_outcome *out, struct error *err);
void recorder_release(struct recorder *recorder);
