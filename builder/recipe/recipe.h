/* The recipe, parsed into typed values. docs/recipe.md describes the file. */
#pragma once

#include "base/io/compress.h"
#include "base/toml/toml.h"
#include "oci/image/config.h"
#include "oci/image/platform.h"
#include "sandbox/limits.h"

#define REASON_NO_LOCAL_FILE "no_local_file"

/* One table of the recipe, or one array of them, with the input that understands it. */
struct section {
	const struct input *input;
	const void *config;
};

struct recipe {
	const char *path, *lock_path;
	const char *folder;  /* that local paths start from */
	const char *context; /* that they must stay beneath */
	struct str text;     /* as UTF-8 with LF line ends, however it was saved */
	struct toml document;

	const char *name, *version;
	struct platforms platforms; /* empty if it names none */
	struct image_config config; /* only what it sets */
	bool sets_entrypoint, sets_cmd;
	enum codec codec;
	uint64_t max_layers;
	struct strings remove, allow_secrets; /* patterns */
	bool sbom_files;
	struct limits limits;
	VEC(struct section) sections; /* in the order that they apply */
};

/* @context may be NULL, for the recipe's own folder. */
MUST_CHECK bool recipe_load(struct arena *arena, const char *path, const char *context,
			    struct recipe *out, struct error *err);
/* The same for @text, as if it had been read from @path. */
MUST_CHECK bool recipe_parse(struct arena *arena, const char *path, const char *context,
			     struct str text, struct recipe *out, struct error *err);

bool recipe_needs_sandbox(const struct recipe *recipe);

/*
 * Finds the local file or folder that the string @value names. Fails with FAULT_INPUT if it is
 * missing or, after following links, outside the context. The result is a real, absolute path.
 */
MUST_CHECK bool recipe_find_local(struct arena *arena, const struct recipe *recipe,
				  const struct toml *value, const char **out, struct error *err);

#define TOML_PLATFORMS(out) TOML_INTO(toml_read_platforms, struct platforms, out)
/* A list of arguments, or a string for /bin/sh -c. */
#define TOML_COMMAND(out) TOML_INTO(toml_read_command, struct strings, out)
/* A table, or a list of "NAME=value". */
#define TOML_ENVIRONMENT(out) TOML_INTO(toml_read_environment, struct strings, out)
/* A name or a number, with or without ":GROUP". */
#define TOML_USER(out) TOML_INTO(toml_read_user, const char *, out)

toml_reader toml_read_user, toml_read_platforms, toml_read_command, toml_read_environment;
