/* The system calls that a running container may make. */
#pragma once

#include "base/json.h"

/* The `linux.seccomp` member of a bundle's config.json. */
cJSON *seccomp_profile(void);
