/*
 * The answers of one step while it runs: those that were known, those that are being downloaded
 * and those that have been. Each request goes upstream at most once. Thread-safe.
 */
#pragma once

#include "mirrors/fetch.h"
#include "mirrors/recorder/answer.h"
#include "mirrors/recorder/server.h"

struct ledger;

/* Without a fetcher, only @known is answered. Its bodies must be in the store. */
struct ledger *ledger_new(const struct store *store, const struct fetcher *fetcher,
			  const struct answers *known);
/* Gives up the downloads under way, so that nothing waits for them. */
void ledger_abandon(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* The finished answer to the request in @asked, which then counts as used; or NULL. */
const struct answer *ledger_find(struct ledger *ledger, const struct answer *asked);
/* Enters an answer that the caller got by itself, and gives the one that stands. */
const struct answer *ledger_add(struct ledger *ledger, const struct answer *answer);

/*
 * Gets the answer from the mirrors, as *@out. If its body is slow to come and @stream is set,
 * *@out is NULL and @stream reads the body as it arrives.
 */
MUST_CHECK bool ledger_download(struct arena *arena, struct ledger *ledger,
				const struct answer *asked, const char *accept,
				const struct answer **out, struct server_reply *stream,
				struct error *err);

/* Takes @err, and keeps it if it is the first. */
void ledger_note_failure(struct ledger *ledger, struct error *err);
/* Waits for the downloads, copies the answers that were used, and fails with the first failure. */
MUST_CHECK bool ledger_close(struct arena *arena, struct ledger *ledger, struct answers *used,
			     struct error *err);
