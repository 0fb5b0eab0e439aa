/* Bounds on what a command may use, as [limits] and [contract] state them. */
#pragma once

#include "base/json.h"
#include "base/toml.h"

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

/* What a build step gets unless [limits] says otherwise. */
extern const struct limits default_step_limits;

/* Reads [limits] over the values already in @out. */
MUST_CHECK bool limits_parse(struct arena *arena, const struct toml *table, struct limits *out,
			     struct error *err);
