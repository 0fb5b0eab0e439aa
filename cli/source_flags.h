/* The flags that say what to build, which `build`, `lock` and `vendor` share. */
#pragma once

#include "builder/dockerfile/options.h"
#include "cli/command.h"

struct source_flags {
	const char *context, *lock;
	struct strings platforms;
	/* For Dockerfiles only. */
	const char *file, *tag, *target, *contract, *compression;
	struct strings build_args, build_contexts, labels, secrets;
};

#define SECRET_FLAG_HELP "for RUN --mount=type=secret: id=ID,src=FILE or id=ID,env=NAME"

/* Rows of a command's flags, whose arguments have a `struct source_flags source` and ARG(). */
#define SOURCE_FLAGS                                                                      \
	{ "context", FLAG_TEXT, ARG(source.context), "DIR",                               \
	  "the build context, which must contain all local files" },                      \
		{ "lock", FLAG_TEXT, ARG(source.lock), "FILE",                            \
		  "use this lock instead of the one beside RECIPE" },                     \
		{ "file",                                                                 \
		  FLAG_TEXT,                                                              \
		  ARG(source.file),                                                       \
		  "FILE",                                                                 \
		  "the Dockerfile, when the operand is its context",                      \
		  'f' },                                                                  \
		{ "target", FLAG_TEXT, ARG(source.target), "STAGE",                       \
		  "the Dockerfile stage to build" },                                      \
		{ "build-arg", FLAG_LIST, ARG(source.build_args), "NAME[=VALUE]",         \
		  "set an ARG; without a value, from the environment" },                  \
		{ "build-context", FLAG_LIST, ARG(source.build_contexts), "NAME=SOURCE",  \
		  "use a folder or docker-image://IMAGE where FROM or --from has NAME" }, \
	{                                                                                 \
		"secret", FLAG_LIST, ARG(source.secrets), "SECRET", SECRET_FLAG_HELP      \
	}

/* Each fails with FAULT_USAGE. Lists may also be separated by commas in the first. */
MUST_CHECK bool source_flags_platforms(struct app *app, const struct strings *flags,
				       struct platforms *out, struct error *err);
MUST_CHECK bool source_flags_secrets(struct app *app, const struct strings *flags,
				     struct secrets *out, struct error *err);
MUST_CHECK bool source_flags_build_contexts(struct app *app, const struct strings *flags,
					    struct strings *out, struct error *err);
MUST_CHECK bool source_flags_for_dockerfile(struct app *app, const struct source_flags *flags,
					    struct dockerfile_options *out, struct error *err);
/* Fails if any is given that only a Dockerfile takes. */
MUST_CHECK bool source_flags_check_for_recipe(const struct source_flags *flags, const char *path,
					      struct error *err);
