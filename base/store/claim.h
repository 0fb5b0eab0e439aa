/* Lets one of several builds that share a store do a piece of work, while the others wait for it.
 */
#pragma once

#include "base/report.h"
#include "base/store/store.h"

/* Start it zeroed. It ends when it is released, or its process dies. */
struct store_claim {
	int fd;
	bool is_open;
};

/*
 * Waits until nobody else has claimed any of @keys, which it sorts. Claims only spare work, so on a
 * filesystem that cannot lock it returns at once. A claim may be taken inside another.
 */
void store_claim_take(struct store_claim *claim, const struct store *store, struct digests *keys,
		      struct reporter *reporter, const char *label);
void store_claim_release(struct store_claim *claim);
