/* The deltas of gitformat-pack(5). Locks pin these bytes, so they may never change. */
#pragma once

#include "base/memory/buf.h"

/* Appends what turns @base into @target. Neither may be 4 GiB or more. */
void git_delta(struct str base, struct str target, struct buf *out);
