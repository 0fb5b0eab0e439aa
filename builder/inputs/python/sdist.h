/* What a project's source declares, read without running any of it. */
#pragma once

#include "builder/inputs/python/requirement.h"
#include "builder/lock/lock.h"
#include "oci/tree/content.h"

struct sdist {
	const struct tree *files; /* an archive's have its one top folder as their root */
	const char *folder;	  /* of the project, in them: "" or "/a/b" */
	struct python_requirements dependencies; /* only of an index's sdist */
	struct python_requirements build_requirements;
	const char *backend; /* "module" or "module:object" */
	struct strings backend_path;
};

/* The pin's file, an sdist or a commit's archive, must be in the store. */
MUST_CHECK bool sdist_read(struct arena *arena, const struct store *store, const struct pin *pin,
			   struct sdist *out, struct error *err);
/* Fails with FAULT_INPUT unless @folder has a pyproject.toml or a setup.py. */
MUST_CHECK bool sdist_read_folder(struct arena *arena, const struct store *store,
				  const struct tree *tree, const char *folder, struct sdist *out,
				  struct error *err);
