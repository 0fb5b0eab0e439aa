/* Sizes, durations and dates, in the spellings that people use. */
#pragma once

#include "base/error.h"
#include "base/text/str.h"

/* Returned by value, so that `size_format(n).text` works inside one expression. */
struct unit_text {
	char text[40];
};

/* "512m", "512Mi" and "512 MiB" count in 1024s, as Docker's do; only "512MB" counts in 1000s. */
MUST_CHECK bool size_parse(const char *text, uint64_t *bytes, struct error *err);
struct unit_text size_format(uint64_t bytes);

/* "90s", "1h30m", "1.5 hours", "90d". A bare number has no unit and is refused. */
MUST_CHECK bool duration_parse(const char *text, uint64_t *milliseconds, struct error *err);
struct unit_text duration_format(uint64_t milliseconds);

/* "1 layer", "3 layers" */
const char *count_of(struct arena *arena, uint64_t count, const char *noun);

/* The years 0000 to 9999, in seconds since 1970. */
#define EARLIEST_TIME (-62167219200)
#define LATEST_TIME 253402300799

/* RFC 3339. Formatting gives whole seconds in UTC; parsing drops a fraction. */
struct unit_text time_format(int64_t seconds);
bool time_parse(const char *text, int64_t *seconds);
/* "Sat, 11 Jul 2026 10:16:37 UTC", as in Release files and HTTP, or their two obsolete forms. */
bool time_parse_rfc2822(const char *text, int64_t *seconds);

/* Seconds on a clock that only measures intervals. */
double monotonic_seconds(void);
