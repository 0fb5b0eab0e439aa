/* An entry of `projects` or `editable`: a folder of the image that holds a Python project. */
#pragma once

#include "builder/inputs/input.h"
#include "builder/inputs/python/import/imported_file.h"
#include "builder/inputs/python/requirement.h"

struct python_project {
	const char *folder;
	struct strings extras;
	bool is_editable;
	struct digest definition; /* of the files that declare it, as far as [[file]] gives them */
};

struct python_projects {
	VEC_OF(struct python_project);
};

/* Appends to a `struct python_projects` each "FOLDER" or "FOLDER[EXTRA,…]". */
toml_reader python_projects_read;

/* Sets `definition`, so that an edit of the project's dependencies makes the lock stale. */
MUST_CHECK bool python_project_read_definition(const struct table_scope *scope,
					       struct python_project *project, struct error *err);

/* Its line in the lock's request. */
const char *python_project_request(struct arena *arena, const struct python_project *project);
