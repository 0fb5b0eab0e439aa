#include "base/text/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SECOND ((uint64_t)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct unit {
	const char *spellings; /* the first is the one printed */
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "b byte bytes", 1 },	  { "k ki kib", KIB },
	{ "m mi mib", MIB },	  { "g gi gib", GIB },
	{ "t ti tib", GIB *KIB }, { "kb", 1000 },
	{ "mb", 1000000 },	  { "gb", 1000000000 },
	{ "tb", 1000000000000 },  { 0 },
};

static const struct unit duration_units[] = {
	{ "d day days", DAY },
	{ "h hr hrs hour hours", HOUR },
	{ "m min mins minute minutes", MINUTE },
	{ "s sec secs second seconds", SECOND },
	{ "ms", 1 },
	{ "w week weeks", 7 * DAY },
	{ 0 },
};

static uint64_t find_scale(const struct unit *units, struct str name)
{
	AUTO(arena) scratch = { 0 };
	const char *wanted = lowercase(&scratch, name);

	for (; units->spellings; units++)
		for (struct str rest = str_from(units->spellings), word;
		     str_next_word(&rest, &word);)
			if (str_is(word, wanted))
				return units->scale;
	return 0;
}

/* Takes one "1.5 unit". Without a unit the scale is @bare_scale, where zero refuses it. */
static bool take_quantity(struct str *rest, const struct unit *units, uint64_t bare_scale,
			  uint64_t *out)
{
	struct str whole = str_take(rest, DIGITS), fraction = { 0 };

	if (str_eat_prefix(rest, "."))
		fraction = str_take(rest, DIGITS);
	str_take(rest, BLANKS);
	struct str name = str_take(rest, LETTERS);
	uint64_t scale = name.len ? find_scale(units, name) : bare_scale, part = 0;

	str_take(rest, BLANKS);
	for (size_t i = fraction.len; i > 0; i--)
		part = (part + (fraction.ptr[i - 1] - '0') * scale) / 10;
	return scale && str_to_uint(whole, 10, out) && !__builtin_mul_overflow(*out, scale, out) &&
	       !__builtin_add_overflow(*out, part, out) && *out <= INT64_MAX / 2;
}

bool size_parse(const char *text, uint64_t *bytes, struct error *err)
{
	struct str rest = str_trim(str_from(text));

	if (take_quantity(&rest, size_units, strchr(text, '.') ? 0 : 1, bytes) && !rest.len)
		return true;
	fail(err, FAULT_INPUT, "\"%s\" is not a size", text);
	return fail_hint(err, "write a number and a unit, such as \"512MiB\" or \"2GiB\"");
}

struct unit_text size_format(uint64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct unit_text out;
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < ARRAY_LEN(names); unit++)
		value /= 1024;
	snprintf(out.text, sizeof(out.text), "%.*f %s", value != (double)(uint64_t)value, value,
		 names[unit]);
	return out;
}

bool duration_parse(const char *text, uint64_t *milliseconds, struct error *err)
{
	struct str rest = str_trim(str_from(text));

	*milliseconds = 0;
	do {
		uint64_t part;

		if (!take_quantity(&rest, duration_units, 0, &part) ||
		    (*milliseconds += part) > INT64_MAX / 2) {
			fail(err, FAULT_INPUT, "\"%s\" is not a duration", text);
			return fail_hint(
				err,
				"write a number and a unit, such as \"90s\", \"5m\" or \"30d\"");
		}
	} while (rest.len);
	return true;
}

struct unit_text duration_format(uint64_t milliseconds)
{
	const struct unit *unit = duration_units;
	struct unit_text out = { "0s" };

	if (!milliseconds)
		return out;
	while (milliseconds % unit->scale)
		unit++;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%.*s", milliseconds / unit->scale,
		 (int)strcspn(unit->spellings, " "), unit->spellings);
	return out;
}

struct unit_text time_format(int64_t seconds)
{
	struct unit_text out = { 0 };
	struct tm parts;

	if (gmtime_r(&(time_t){ seconds }, &parts))
		strftime(out.text, sizeof(out.text), "%04Y-%m-%dT%H:%M:%SZ", &parts);
	return out;
}

static bool apply_zone(const char *zone, struct tm *parts, int64_t *seconds)
{
	struct tm offset = { 0 };

	if (!zone)
		return false;
	if (!streq(zone, "UTC") && !streq(zone, "GMT")) {
		const char *end = strptime(zone, "%z", &offset);

		if (!end || *end)
			return false;
	}
	int day = parts->tm_mday, leap_second = parts->tm_sec > 59;

	parts->tm_sec -= leap_second;
	*seconds = timegm(parts) - offset.tm_gmtoff + leap_second;
	/* timegm() would turn February 31 into March 3, and a zone could make a fifth digit. */
	return parts->tm_mday == day && *seconds >= EARLIEST_TIME && *seconds <= LATEST_TIME;
}

bool time_parse(const char *text, int64_t *seconds)
{
	struct tm parts = { 0 };
	const char *zone = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);

	if (zone && *zone == '.')
		zone += 1 + strspn(zone + 1, DIGITS);
	return apply_zone(zone, &parts, seconds);
}

bool time_parse_rfc2822(const char *text, int64_t *seconds)
{
	struct tm parts = { 0 };
	const char *zone = strptime(text, "%a, %d %b %Y %H:%M:%S ", &parts)
				   ?: strptime(text, "%a, %d-%b-%y %H:%M:%S ", &parts);

	if (!zone && streq(strptime(text, "%a %b %d %H:%M:%S %Y", &parts), ""))
		zone = "GMT";
	return apply_zone(zone, &parts, seconds);
}

double monotonic_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

const char *count_of(struct arena *arena, uint64_t count, const char *noun)
{
	return arena_printf(arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}
