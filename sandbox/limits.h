/* Bounds on what a command may use, as [limits] and [contract] state them. */
#pragma once

#include "base/json/json.h"
#include "base/text/units.h"
#include "base/toml/toml.h"

/* Zero means no limit. */
struct limits {
	uint64_t timeout, cpu_time;    /* milliseconds */
	uint64_t millicpus;	       /* [contract] only */
	uint64_t memory, disk, output; /* bytes */
	uint64_t processes, open_files, inodes;
};

/* The fields that [limits] and [contract] share, for a toml_field table. */
#define LIMITS_FIELDS(limits)                                       \
	{ "timeout", TOML_DURATION(&(limits)->timeout) },           \
		{ "memory", TOML_SIZE(&(limits)->memory) },         \
		{ "processes", TOML_UINT(&(limits)->processes) },   \
		{ "open_files", TOML_UINT(&(limits)->open_files) }, \
		{ "disk", TOML_SIZE(&(limits)->disk) },             \
		{ "inodes", TOML_UINT(&(limits)->inodes) },         \
	{                                                           \
		"output", TOML_SIZE(&(limits)->output)              \
	}

#define CPU_PERIOD_US 100000 /* in which `cpus` is measured */

/* Refuses values, just read from @table, that can only be mistakes. */
MUST_CHECK bool limits_check(const struct toml *table, const struct limits *limits,
			     struct error *err);

/* What a build step gets unless [limits] says otherwise. */
extern const struct limits default_step_limits;

/* Reads [limits] over the values already in @out. */
MUST_CHECK bool limits_parse(struct arena *arena, const struct toml *table, struct limits *out,
			     struct error *err);

enum limit {
	LIMIT_TIMEOUT,
	LIMIT_CPU_TIME,
	LIMIT_CPUS,
	LIMIT_MEMORY,
	LIMIT_PROCESSES,
	LIMIT_OPEN_FILES,
	LIMIT_DISK,
	LIMIT_INODES,
	LIMIT_OUTPUT,
	LIMIT_COUNT,
	LIMIT_NONE = LIMIT_COUNT,
};

/* Its key in a recipe, which is also the stable reason given when it is hit. */
const char *limit_name(enum limit limit);
uint64_t limits_get(const struct limits *limits, enum limit limit);
void limits_set(struct limits *limits, enum limit limit, uint64_t value);
/* "512 MiB", "5m", "1.5" or "unlimited". */
struct unit_text limits_format(const struct limits *limits, enum limit limit);

/* A sentence for each limit that differs: "memory is 1 GiB, not 512 MiB". */
struct strings limits_differences(struct arena *arena, const struct limits *found,
				  const struct limits *expected);

/* The limits that are set, as numbers whose keys name the unit: "timeout_ms", "memory_bytes". */
cJSON *limits_to_json(const struct limits *limits);
/* Fails with FAULT_INPUT on a key that it does not know, rather than drop a limit. */
MUST_CHECK bool limits_from_json(const cJSON *object, struct limits *out, struct error *err);
