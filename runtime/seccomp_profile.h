/* The system calls that a running container may make. */
#pragma once

#include "base/json/json.h"

/* The `linux.seccomp` member of a bundle's config.json, for a runtime of that kind. */
cJSON *seccomp_profile(bool has_own_kernel, bool allows_sudo);
