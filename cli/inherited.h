/* What a process inherits from whoever starts it, and this program cannot work with. */
#pragma once

#include "base/error.h"

/* Call it before any file is opened or thread started. Fails only if the stack stays too small. */
MUST_CHECK bool inherited_reset(struct error *err);
