/*
 * Keeping a store within a size. Measuring one takes time, so each command adds what it wrote to a
 * running total, and the store is measured only when that passes the limit.
 */
#pragma once

#include "base/report.h"
#include "base/store/store.h"

/* Zero if none is set. */
uint64_t store_quota(const struct store *store);
MUST_CHECK bool store_set_quota(const struct store *store, uint64_t max_size, struct error *err);

/* For the end of a command: trims the store to its quota, or else says if it has grown large. */
void store_apply_quota(const struct store *store, struct reporter *reporter);
