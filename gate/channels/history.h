/* Reading a channel's records into its history: which are trusted, missing, and in effect. */
#pragma once

#include "gate/channels/channel.h"

/* Fills in all of @channel that comes from its records. Its tag has been read already. */
MUST_CHECK bool history_read(struct arena *arena, struct channel *channel, struct error *err);
