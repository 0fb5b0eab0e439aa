/* What [[download]] and [[git]] have in common: a thing on a mirror and its place in the image. */
#pragma once

#include "builder/inputs/input.h"

struct source_table {
	const struct toml *table;
	const char *mirror;
	const char *path; /* beneath the mirror's URL */
	const char *to;
	const char *name, *owner, *license, *supplier; /* or NULL */
};

/* For a toml_field table. Each input has its own key for `path`, read with TOML_MIRROR_PATH. */
#define SOURCE_TABLE_FIELDS(source)                                                                \
	{ "mirror", TOML_TEXT(&(source)->mirror), .required = true },                              \
		{ "to", TOML_IMAGE_PATH(&(source)->to), .required = true },                        \
		{ "name", TOML_LABEL(&(source)->name) }, { "owner", TOML_USER(&(source)->owner) }, \
		{ "license", TOML_TEXT(&(source)->license) },                                      \
	{                                                                                          \
		"supplier", TOML_TEXT(&(source)->supplier)                                         \
	}

/* A path that stays beneath a mirror's URL, without a leading slash. */
#define TOML_MIRROR_PATH(out) TOML_INTO(toml_read_mirror_path, const char *, out)
/* Text that is not empty. */
#define TOML_LABEL(out) TOML_INTO(toml_read_label, const char *, out)

toml_reader toml_read_mirror_path, toml_read_label;

/* A "generic" component for @pin. @qualifier tells it from others of the same name and version. */
struct component source_component(struct arena *arena, const struct pin *pin,
				  const char *qualifier);
/* Adds what the recipe says of it. */
void source_table_describe(struct arena *arena, const struct source_table *source,
			   struct component *component);
