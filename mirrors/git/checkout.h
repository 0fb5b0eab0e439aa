/* From a stored pack to the files of one of its commits, with no network. */
#pragma once

#include "base/store/store.h"

/*
 * Gives the archive that git.h describes; if @keeps_repository, with a history of that one commit.
 * Fails with FAULT_INPUT past @max_size. Thread-safe.
 */
MUST_CHECK bool git_checkout_pack(const struct store *store, const struct blob *pack,
				  const char *commit, bool keeps_repository, uint64_t max_size,
				  struct blob *out, struct error *err);
