/* A first recipe for a folder, which installs what the lockfiles there list. */
#pragma once

#include "base/memory/vec.h"
#include "base/report.h"

struct starter {
	const char *text;
	struct strings imported; /* the names of the lockfiles that it uses */
};

/* @folder need not exist. A lockfile that a recipe could not import is left out, with a warning. */
struct starter starter_for_folder(struct arena *arena, const char *folder,
				  struct reporter *reporter);
