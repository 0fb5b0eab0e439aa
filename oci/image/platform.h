/* The platforms that images can be built for, and what each ecosystem calls them. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"

/* There is one of each, so pointers compare. */
struct platform {
	const char *name;	  /* "linux/amd64" */
	const char *architecture; /* to OCI and Debian: "amd64" */
	const char *machine;	  /* to the kernel, Python and QEMU: "x86_64" */
};

struct platforms {
	VEC_OF(const struct platform *);
};

/* Takes "linux/amd64", "amd64", "x86_64" and the like. */
MUST_CHECK bool platform_parse(const char *text, const struct platform **out, struct error *err);
const struct platform *platform_of_host(void);
struct platforms platforms_all(struct arena *arena);

/* Keeps the list sorted and free of repeats. */
void platforms_add(struct arena *arena, struct platforms *list, const struct platform *platform);
bool platforms_contain(const struct platforms *list, const struct platform *platform);
struct strings platforms_names(struct arena *arena, const struct platforms *list);
