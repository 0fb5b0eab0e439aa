/* The kinds of value that several tables of a recipe, and the lock, have in common. */
#pragma once

#include "base/toml/toml.h"
#include "oci/image/platform.h"

#define TOML_PLATFORMS(out) TOML_INTO(toml_read_platforms, struct platforms, out)
/* A list of arguments, or a string for /bin/sh -c. */
#define TOML_COMMAND(out) TOML_INTO(toml_read_command, struct strings, out)
/* A table, or a list of "NAME=value". */
#define TOML_ENVIRONMENT(out) TOML_INTO(toml_read_environment, struct strings, out)
/* A name or a number, with or without ":GROUP". */
#define TOML_USER(out) TOML_INTO(toml_read_user, const char *, out)

toml_reader toml_read_user, toml_read_platforms, toml_read_command, toml_read_environment;
