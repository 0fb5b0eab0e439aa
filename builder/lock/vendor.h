/*
 * Vendor folders, which keep locked inputs for as long as their mirrors may not. Each file lies at
 * by-hash/sha256/HEX, so one folder serves every kind of mirror, and any number of locks.
 */
#pragma once

#include "builder/state.h"

struct vendoring {
	size_t files, added;
	uint64_t size, added_size;
};

/*
 * Puts the file of each pin in @folder, fetching only those that are missing or damaged there.
 * Nothing is removed, and several processes may add to one folder at once.
 */
MUST_CHECK bool vendor_pins(const struct build_context *ctx, const struct pins *pins,
			    const char *folder, struct vendoring *out, struct error *err);

/* The files of @pins, once each. */
struct pins vendor_distinct_files(struct arena *arena, const struct pins *pins);
