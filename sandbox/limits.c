#include "sandbox/limits.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define SMALLEST_MEMORY_LIMIT (4 * MIB)
#define LARGEST_LIMIT 9007199254740992.0 /* that JSON numbers hold exactly */

enum unit {
	COUNT,
	BYTES,
	MILLISECONDS,
	THOUSANDTHS
};

static const struct {
	const char *name, *json_key;
	enum unit unit;
	size_t offset;
} kinds[LIMIT_COUNT] = {
#define AT(member) offsetof(struct limits, member)
	[LIMIT_TIMEOUT] = { "timeout", "timeout_ms", MILLISECONDS, AT(timeout) },
	[LIMIT_CPU_TIME] = { "cpu_time", "cpu_time_ms", MILLISECONDS, AT(cpu_time) },
	[LIMIT_CPUS] = { "cpus", "cpus", THOUSANDTHS, AT(millicpus) },
	[LIMIT_MEMORY] = { "memory", "memory_bytes", BYTES, AT(memory) },
	[LIMIT_PROCESSES] = { "processes", "processes", COUNT, AT(processes) },
	[LIMIT_OPEN_FILES] = { "open_files", "open_files", COUNT, AT(open_files) },
	[LIMIT_DISK] = { "disk", "disk_bytes", BYTES, AT(disk) },
	[LIMIT_INODES] = { "inodes", "inodes", COUNT, AT(inodes) },
	[LIMIT_OUTPUT] = { "output", "output_bytes", BYTES, AT(output) },
#undef AT
};

const struct limits default_step_limits = { .timeout = 30 * 60 * 1000UL, .output = 256 * MIB };

bool limits_check(const struct toml *table, const struct limits *limits, struct error *err)
{
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		const struct toml *value = toml_get(table, limit_name(limit));

		if (value && (double)limits_get(limits, limit) >= LARGEST_LIMIT) {
			toml_fail(value, err, "\"%s\" is too large", value->key);
			return fail_hint(err, "write zero for no limit");
		}
	}
	if (!limits->memory || limits->memory >= SMALLEST_MEMORY_LIMIT)
		return true;
	toml_fail(toml_get(table, "memory") ?: table, err, "no program can start in %s of memory",
		  size_format(limits->memory).text);
	return fail_hint(err, "give at least %s, with the unit, such as \"512MiB\"",
			 size_format(SMALLEST_MEMORY_LIMIT).text);
}

bool limits_parse(struct arena *arena, const struct toml *table, struct limits *out,
		  struct error *err)
{
	const struct toml_field fields[] = {
		LIMITS_FIELDS(out),
		{ "cpu_time", TOML_DURATION(&out->cpu_time) },
		{ 0 },
	};

	return toml_read(arena, table, fields, err) && limits_check(table, out, err);
}

const char *limit_name(enum limit limit)
{
	return kinds[limit].name;
}

uint64_t limits_get(const struct limits *limits, enum limit limit)
{
	return *(const uint64_t *)((const char *)limits + kinds[limit].offset);
}

void limits_set(struct limits *limits, enum limit limit, uint64_t value)
{
	*(uint64_t *)((char *)limits + kinds[limit].offset) = value;
}

struct unit_text limits_format(const struct limits *limits, enum limit limit)
{
	uint64_t value = limits_get(limits, limit);
	struct unit_text out = { "unlimited" };

	if (!value)
		return out;
	if (kinds[limit].unit == BYTES)
		return size_format(value);
	if (kinds[limit].unit == MILLISECONDS)
		return duration_format(value);
	snprintf(out.text, sizeof(out.text), "%.15g",
		 (double)value / (kinds[limit].unit == THOUSANDTHS ? 1000 : 1));
	return out;
}

struct strings limits_differences(struct arena *arena, const struct limits *found,
				  const struct limits *expected)
{
	struct strings sentences = { 0 };

	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		uint64_t is = limits_get(found, limit), should = limits_get(expected, limit);
		struct unit_text is_text = limits_format(found, limit),
				 should_text = limits_format(expected, limit);

		if (!streq(is_text.text, should_text.text))
			strings_pushf(arena, &sentences, "%s is %s, not %s", limit_name(limit),
				      is_text.text, should_text.text);
		else if (is != should) /* sizes are rounded when shown */
			strings_pushf(arena, &sentences, "%s is %" PRIu64 " B, not %" PRIu64 " B",
				      limit_name(limit), is, should);
	}
	return sentences;
}

cJSON *limits_to_json(const struct limits *limits)
{
	cJSON *object = cJSON_CreateObject();

	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		uint64_t value = limits_get(limits, limit);

		if (value)
			json_add(object, kinds[limit].json_key,
				 kinds[limit].unit == THOUSANDTHS
					 ? json_verbatim(limits_format(limits, limit).text)
					 : json_int((int64_t)value));
	}
	return object;
}

/* A document that was built rather than parsed holds its numbers as text. */
static double number_of(const cJSON *value)
{
	return cJSON_IsNumber(value) ? value->valuedouble
	       : cJSON_IsRaw(value)  ? strtod(value->valuestring, NULL)
				     : -1;
}

bool limits_from_json(const cJSON *object, struct limits *out, struct error *err)
{
	*out = (struct limits){ 0 };
	if (!cJSON_IsObject(object))
		return fail(err, FAULT_INPUT, "\"limits\" must be an object");
	json_each (member, object) {
		enum limit limit = 0;

		while (limit < LIMIT_COUNT && !streq(kinds[limit].json_key, member->string))
			limit++;
		if (limit == LIMIT_COUNT)
			return fail(err, FAULT_INPUT, "unknown limit \"%s\"", member->string);
		double number = number_of(member) * (kinds[limit].unit == THOUSANDTHS ? 1000 : 1);

		if (number < 0 || number >= LARGEST_LIMIT || fabs(number - round(number)) > 1e-6)
			return fail(err, FAULT_INPUT, "the limit \"%s\" must be a positive %s",
				    member->string,
				    kinds[limit].unit == THOUSANDTHS ? "number" : "whole number");
		limits_set(out, limit, (uint64_t)round(number));
	}
	return true;
}
