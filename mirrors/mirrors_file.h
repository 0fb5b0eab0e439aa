/* The operator's mirrors file. docs/reference/mirrors.md describes it. */
#pragma once

#include "base/toml/toml.h"
#include "mirrors/mirrors.h"

struct mirrors_file {
	struct mirror shared; /* what the top-level keys set for every mirror */
	struct mirror_list mirrors;
	struct strings vendor_registries;
};

/* The settings of a mirror about which nothing is said. */
struct mirror mirror_defaults(void);
/* A mirror called @name, starting from the settings in @shared. */
struct mirror *mirror_new(struct arena *arena, const struct mirror *shared, const char *name);

MUST_CHECK bool mirrors_file_load(struct arena *arena, const char *path, struct mirrors_file *out,
				  struct error *err);

/* @text comes from text_decode(); relative paths start from the folder of @path. */
MUST_CHECK bool mirrors_file_parse(struct arena *arena, const char *path, struct str text,
				   struct mirrors_file *out, struct error *err);

/* One item of `vendor` that begins with docker://. */
MUST_CHECK bool mirrors_file_add_registry(struct arena *arena, struct mirrors_file *file,
					  const char *text, struct error *err);
/* One item of `urls`: a URL, or a path from @folder. */
MUST_CHECK bool mirror_parse_location(struct arena *arena, const char *folder, const char *text,
				      struct url *out, struct error *err);
/* One item of `hosts`: "host", "host:port", "*.domain", or any of them as a URL prefix. */
MUST_CHECK bool mirror_parse_host(struct arena *arena, const char *folder, const char *text,
				  struct url *out, struct error *err);
/* One item of `replaces`. */
MUST_CHECK bool mirror_add_replaced(struct arena *arena, struct mirror *mirror, const char *text,
				    struct error *err);
