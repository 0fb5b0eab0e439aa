/* The system calls that a build step may not make. */
#pragma once

#include "base/text/str.h"
#include "sandbox/isolation.h"

/* The filter as BPF, ready for a process that can no longer allocate. */
MUST_CHECK bool seccomp_compile(struct arena *arena, enum isolation isolation, struct str *out,
				struct error *err);
/* A second filter, which hands the calls in @names, separated by spaces, to its listener. */
MUST_CHECK bool seccomp_compile_notifying(struct arena *arena, const char *names, struct str *out,
					  struct error *err);
