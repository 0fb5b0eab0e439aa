/* Project names and dependency specifiers (PEP 503 and PEP 508). */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"
#include "base/text/str.h"

#define PYTHON_NAME_BYTES LETTERS DIGITS "-_."

struct python_requirement {
	const char *name; /* normalised, like the extras */
	struct strings extras;
	const char *specifiers; /* without blanks; "" takes any version */
	const char *marker;	/* or NULL */
	const char *url;	/* of "name @ URL", without its user and password; or NULL */
	bool had_password;
	struct strings hashes; /* SHA-256 in hex, from a requirements file */
};

struct python_requirements {
	VEC_OF(struct python_requirement);
};

bool python_name_is_valid(struct str name);

bool python_specifiers_are_valid(const char *text);

/* Fails with FAULT_INPUT. The marker's own syntax is checked too. */
MUST_CHECK bool python_requirement_parse(struct arena *arena, struct str text,
					 struct python_requirement *out, struct error *err);
/* Parses and appends one that may name a URL, which is checked. */
MUST_CHECK bool python_requirements_add_any(struct arena *arena, struct python_requirements *list,
					    struct str text, struct error *err);
/* The same for one that an index must be able to satisfy, so a URL is refused. */
MUST_CHECK bool python_requirements_add(struct arena *arena, struct python_requirements *list,
					struct str text, struct error *err);
const char *python_requirement_text(struct arena *arena,
				    const struct python_requirement *requirement);

void python_requirements_extend(struct arena *arena, struct python_requirements *list,
				const struct python_requirements *more);
/* The first with that name, or NULL. */
const struct python_requirement *python_requirements_find(const struct python_requirements *list,
							  const char *name);

/* The one version that it allows, or NULL. */
const char *python_requirement_exact(const struct python_requirement *requirement);
