/* The recipes and Dockerfiles that a command line names. */
#pragma once

#include "cli/source_flags.h"

#define ISOLATION_FLAG_HELP "namespaces (the default), or the weaker chroot"

/* @path is a recipe, a Dockerfile, or the context of one. */
MUST_CHECK bool plan_load(struct app *app, const char *path, const struct source_flags *flags,
			  const struct plan **out, struct error *err);
MUST_CHECK bool plans_load(struct app *app, const struct strings *paths,
			   const struct source_flags *flags, struct plans *out, struct error *err);
/* Fails if a flag is given that cannot serve @count images. */
MUST_CHECK bool plans_check_count(size_t count, const struct source_flags *flags,
				  struct error *err);

/* Turns a Dockerfile's path into the folder that a plain build of it wrote. Others stay. */
MUST_CHECK bool plans_find_output(struct app *app, const char **operand, struct error *err);

/* Indexes into @plans, with each plan after those that it is built on. A plan may be NULL. */
const size_t *plans_order(struct arena *arena, const struct plans *plans);

/* Opens a context for locking @plans, with a sandbox if that needs one or @isolation asks for it.
 */
MUST_CHECK bool plans_open_for_locking(struct app *app, const struct plans *plans,
				       const char *isolation, struct build_context *out,
				       struct error *err);
