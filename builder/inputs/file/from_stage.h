/* Taking files from another stage, with what is known of the packages that they belong to. */
#pragma once

#include "builder/state.h"

/*
 * Lists what is at @source in the finished stage @from, as local_read() does. A final link is
 * followed. Fails with FAULT_INPUT if there is nothing.
 */
MUST_CHECK bool stage_list_files(struct arena *arena, const struct image_state *from,
				 const char *source, const struct strings *exclude,
				 struct entries *out, struct error *err);

/* True for the file of a package, a download or a checkout, whose origin goes with it. */
bool origin_survives_copy(const struct origin *origin);

/* Adds to the inventory each component of @from that owns one of @copied, or came inside one. */
void stage_inherit_owners(struct image_state *state, const struct image_state *from,
			  const struct entries *copied);
