/* Which pins of a lock a security update should move. */
#pragma once

#include "builder/lock/lock.h"
#include "sbom/advisories/scan.h"

/* Appends the name of each pin, on any platform, that is malware or has a known fix. */
MUST_CHECK bool vulnerable_pins(struct arena *arena, const struct lock *lock,
				const struct scan_options *options, struct strings *names,
				struct error *err);
