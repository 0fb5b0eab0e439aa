#include "runtime/limits.h"

const struct limits default_step_limits = { .timeout = 30 * 60 * 1000, .output = 256 * MIB };

bool limits_parse(struct arena *arena, const struct toml *table, struct limits *out,
		  struct error *err)
{
	const struct toml_field fields[] = {
		LIMITS_FIELDS(out),
		{ "cpu_time", TOML_DURATION(&out->cpu_time) },
		{ 0 },
	};

	return toml_read(arena, table, fields, err);
}
