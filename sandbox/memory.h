/* How much memory this process could fill before it is killed. */
#pragma once

#include <stdint.h>

/* The least of what the machine has free, and the limit of each cgroup that holds this process. */
uint64_t memory_available(void);
