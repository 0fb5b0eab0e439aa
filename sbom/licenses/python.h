/* The licence of a Python distribution, from the three places where its metadata may state one. */
#pragma once

#include "base/memory/vec.h"

struct python_license_headers {
	const char *expression; /* License-Expression, or NULL */
	const char *license;	/* License: a name or a whole text, or NULL */
	struct strings classifiers;
};

/* A valid SPDX expression, or NULL if they state none. */
const char *python_license(struct arena *arena, const struct python_license_headers *headers);
