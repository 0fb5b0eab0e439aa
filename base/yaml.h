/*
 * YAML, over libyaml, read into the nodes of a TOML document, so that the same functions look into
 * both and give the same positions in errors. Every scalar is a string: `version: 1.10` is "1.10".
 */
#pragma once

#include "base/toml/toml.h"

/*
 * @text comes from text_decode(); @file is only for messages. An alias shares its anchor's nodes.
 * Fails with FAULT_INPUT on a second document, a repeated key, or a key that is no scalar.
 */
MUST_CHECK bool yaml_parse(struct arena *arena, const char *file, struct str text, struct toml *out,
			   struct error *err);

/* The member @key of @mapping if it has that type, or else an empty node. Takes NULL. */
const struct toml *yaml_member(const struct toml *mapping, const char *key,
			       enum toml_type type) NEVER_NULL;
