/* One instruction, split into its flags and arguments. Nothing in it is expanded yet. */
#pragma once

#include "base/error.h"
#include "builder/dockerfile/syntax/heredoc.h"

enum keyword {
	KEYWORD_ADD,
	KEYWORD_ARG,
	KEYWORD_CMD,
	KEYWORD_COPY,
	KEYWORD_ENTRYPOINT,
	KEYWORD_ENV,
	KEYWORD_EXPOSE,
	KEYWORD_FROM,
	KEYWORD_HEALTHCHECK,
	KEYWORD_LABEL,
	KEYWORD_MAINTAINER,
	KEYWORD_ONBUILD,
	KEYWORD_RUN,
	KEYWORD_SHELL,
	KEYWORD_STOPSIGNAL,
	KEYWORD_USER,
	KEYWORD_VOLUME,
	KEYWORD_WORKDIR,
};

struct instruction {
	enum keyword keyword;
	unsigned line;	      /* its first */
	const char *text;     /* its keyword in capitals, its lines joined, and no heredocs */
	struct strings flags; /* "name=value", all known; a switch is "true" or "false" */
	/*
	 * ENV and LABEL: a name, its value, and so on. FROM: the base, then the stage's name if it
	 * has one. HEALTHCHECK: the test, as an image's config has it. ONBUILD: the trigger.
	 */
	struct strings args;
	bool is_json;
	struct heredocs heredocs; /* an ONBUILD has its trigger's */
};

/* Leaves the line's number and the heredocs' text unset. Fails with FAULT_INPUT. */
MUST_CHECK bool instruction_parse(struct arena *arena, struct str text, char escape,
				  struct instruction *out, struct error *err);

/* In capitals. */
const char *keyword_name(enum keyword keyword);
/* NULL if it is absent or empty. */
const char *instruction_flag(const struct instruction *instruction, const char *name);
bool instruction_switch(const struct instruction *instruction, const char *name, bool otherwise);
/* The values of a flag that may be repeated. */
struct strings instruction_flags(struct arena *arena, const struct instruction *instruction,
				 const char *name);
