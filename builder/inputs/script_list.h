/* `scripts` in [npm] and [conda]: the packages whose install scripts may run. */
#pragma once

#include "base/toml/toml.h"
#include "builder/lock/lock.h"

/* A name may belong to another platform's package, so these are of every platform. */
struct strings script_list_pinned_names(struct arena *arena, const struct lock *lock,
					const char *ecosystem);

/* Fails with FAULT_INPUT, at the "scripts" of @table, unless all of @listed are @known. */
MUST_CHECK bool script_list_check(const struct toml *table, const struct strings *listed,
				  const struct strings *known, struct error *err);
