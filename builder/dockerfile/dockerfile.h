/* Makes a plan of a Dockerfile. docs/reference/dockerfile.md describes the language. */
#pragma once

#include "builder/dockerfile/options.h"
#include "builder/plan.h"

/* True for Dockerfile, Containerfile, Dockerfile.dev and api.Dockerfile, in any case. */
bool dockerfile_is_named(const char *path);
/* The Dockerfile or Containerfile in @folder, or NULL. */
const char *dockerfile_find(struct arena *arena, const char *folder);
/* What an image is called without a tag. @folder is the real path of its context, or NULL. */
const char *dockerfile_image_name(struct arena *arena, const char *folder);

/* The context is the reader's, or else the file's own folder. Fails with FAULT_INPUT. */
MUST_CHECK bool dockerfile_load(struct arena *arena, const struct source_reader *reader,
				const char *path, const struct dockerfile_options *options,
				const struct plan **out, struct error *err);
/*
 * The same for the one among an image's @files. @described is the `dockerfile` of the plan that
 * built it, and completes @options. Without a @context the plan can be read but not built.
 */
MUST_CHECK bool dockerfile_load_attached(struct arena *arena, const struct source_files *files,
					 const char *described, const char *context,
					 struct dockerfile_options options, const struct plan **out,
					 struct error *err);
