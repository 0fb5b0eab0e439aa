/* What the image takes from another tool's lock. Of its URLs only the file names are kept. */
#pragma once

#include "builder/inputs/python/distribution.h"
#include "builder/inputs/python/marker.h"
#include "builder/inputs/python/settings.h"

/* A version that has been decided on, before one of its files is. */
struct python_release {
	const char *name, *version;
	struct distributions files; /* to choose from; if empty, those on the mirror */
	struct strings hashes;	    /* if any, the file must have one of them */
};

struct python_releases {
	VEC_OF(struct python_release);
};

struct python_import {
	struct arena *arena;
	const struct python_settings *settings;
	const struct python_target *target;

	/* The result. */
	struct python_releases releases;
	struct python_requirements from_urls; /* with "==VERSION" where the file says */
	struct python_path_entries paths;
};

MUST_CHECK bool import_poetry_lock(struct python_import *import, struct error *err);
MUST_CHECK bool import_pylock(struct python_import *import, struct error *err);
MUST_CHECK bool import_uv_lock(struct python_import *import, struct error *err);

/* What the formats share. */

MUST_CHECK bool import_check_size(const struct toml *document, const char *key, struct error *err);
/* Also fails if a known key of the document, or of a table in its array @key, has the wrong type.
 */
MUST_CHECK bool import_check_types(const struct toml *document, const char *key, struct error *err);
/* Adds a table that has `name`, `version`, and `wheels`, `sdist` or `files`. */
MUST_CHECK bool import_package(struct python_import *import, const struct toml *package,
			       struct error *err);
/* Fails unless the image meets the `requires-python` of @table, if it has one. */
MUST_CHECK bool import_check_python(const struct python_import *import, const struct toml *table,
				    struct error *err);
/* Fails unless one of the markers in the array @key holds, if there is such an array. */
MUST_CHECK bool import_check_environments(const struct python_import *import, const char *key,
					  struct error *err);
/* Fails unless each of @wanted, the recipe's extras or groups, is among @offered. */
MUST_CHECK bool import_check_offered(const struct python_import *import, const char *kind,
				     const struct strings *wanted, const struct strings *offered,
				     struct error *err);
/* A NULL @marker holds. */
MUST_CHECK bool import_marker(const struct toml *marker, const struct marker_scope *scope,
			      bool *holds, struct error *err);
/* Where a package of an imported file comes from, if not from an index. */
struct import_source {
	const char *url;
	const char *commit;	  /* NULL unless it is a repository */
	const char *subdirectory; /* or NULL */
	const char *hash;	  /* "HEX" or "sha256:HEX", or NULL */
};

MUST_CHECK bool import_from_url(struct python_import *import, const struct toml *package,
				const struct import_source *source, struct error *err);
void import_from_path(struct python_import *import, const struct toml *package, const char *path);
/* Always fails: @package comes from a kind of source that cannot be imported. */
bool import_refuse_source(const struct toml *package, const char *source, struct error *err);
/* The items of the array @key, or the members of that table; none if there is no such key. */
const struct toml *import_items(const struct toml *table, const char *key);
