/* What makes a command's surroundings the same on every host. jail.h's rules hold here too. */
#pragma once

#include "base/text/str.h"

/*
 * Loads the filter from responder_compile(), and sends its listener over @channel. If this host
 * allows none, it sends an empty parcel. False, with errno, if it could send nothing.
 */
bool jail_hand_over_calls(struct str filter, int channel);

/* Sets the resource limits, as far as the host's own allow. @are_varied gives other ones. */
void jail_fix_resource_limits(bool are_varied, bool has_own_open_files);

/* Turns address randomisation off, where the host allows: many hash tables go by addresses. */
void jail_fix_addresses(void);

/* Leaves this process one processor fewer, unless it has only one. */
void jail_give_up_a_processor(void);
