/* Decides which layer each entry goes to. docs/architecture.md gives the reasons. */
#pragma once

#include "builder/state.h"

/* @entries is tree_list() of the finished tree. There are at most the recipe's `layers`. */
struct layers split_into_layers(const struct image_state *state, const struct entries *entries);
