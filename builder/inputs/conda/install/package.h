/* One package file, opened: what it says of itself, and the paths that it installs. */
#pragma once

#include "base/json/json.h"
#include "builder/inputs/conda/names.h"
#include "oci/tree/content.h"

enum placeholder_mode {
	PLACEHOLDER_IN_TEXT,
	PLACEHOLDER_IN_BINARY
};

struct conda_path {
	const struct tree_entry *packed; /* with the path that it has in the archive */
	const char *placeholder;	 /* the prefix that it was built in, or NULL */
	enum placeholder_mode mode;
};

/* Each is worked on by one thread. */
struct conda_package {
	struct arena arena;
	const struct pin *pin;
	struct conda_file_name file;
	const struct origin *origin;

	cJSON *index, *about; /* from info/; the second may be NULL */
	bool is_noarch_python;
	struct strings entry_points; /* "COMMAND = MODULE:FUNCTION" */
	VEC(struct conda_path) paths;
	const char
		*misdescribed; /* the first path with another hash than its record has, or NULL */

	struct entries installed; /* each of `paths` in its place, then the entry points */
	struct entries compiled;  /* the bytecode of a noarch package */
};

/*
 * Takes a package whose pin is set and in the store. Fails with FAULT_REJECTED if it is another
 * package than the pin names.
 */
MUST_CHECK bool conda_package_open(const struct store *store, struct conda_package *package,
				   struct error *err);
void conda_package_release(struct conda_package *package);

/* The names of the packages that it needs, virtual ones included. */
struct strings conda_package_needs(struct arena *arena, const struct conda_package *package);
