/* The small values in instructions, once expanded. Each parser fails with FAULT_INPUT. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"

#define MAX_PORTS 200000

/* Appends "80/tcp" and so on for one word of EXPOSE, which may be a range. */
MUST_CHECK bool ports_parse(struct arena *arena, const char *text, struct strings *ports,
			    struct error *err);
MUST_CHECK bool signal_check(const char *text, struct error *err);
/* A duration as Go spells it: "1m30s", "0.5h", "0". Above zero, it is at least a millisecond. */
MUST_CHECK bool interval_parse(const char *text, uint64_t *nanoseconds, struct error *err);
/* Changes the permissions in *@mode, which has its type, as chmod(1) would with no umask. */
MUST_CHECK bool chmod_apply(const char *text, uint32_t *mode, struct error *err);
