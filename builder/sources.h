/* The files that a plan is made from, and the local files that those name. */
#pragma once

#include "base/json/json.h"
#include "base/toml/toml.h"

#define REASON_NO_LOCAL_FILE "no_local_file"

/* A recipe or a lock. */
struct source_file {
	const char *path;     /* as it is opened and shown */
	const char *name;     /* from the folder of the file that the user named: "../base.toml" */
	const char *identity; /* equal for two paths to one file */
	struct str text;      /* as UTF-8 with LF line ends, however it was saved */
};

struct source_files {
	VEC_OF(struct source_file);
};

/* NULL if there is none. */
const struct source_file *source_files_find(const struct source_files *files, const char *name);

/*
 * Reads the evidence that holds an image's sources: first the recipe, then its lock, then the
 * others. Leaves @out empty if there is no recipe in it.
 */
void source_files_from_evidence(struct arena *arena, const cJSON *predicate,
				struct source_files *out);

/* Where source files come from. */
struct source_reader {
	const char *context; /* from --context, or NULL */
	const struct source_files
		*attached; /* an image's own, by name, in place of the disk; or NULL */
};

/* Reads the file that the user named. */
MUST_CHECK bool source_read(struct arena *arena, const struct source_reader *reader,
			    const char *path, struct source_file *out, struct error *err);
/* Reads the file that the string @value of @holder names. Only --context confines it. */
MUST_CHECK bool source_read_named(struct arena *arena, const struct source_reader *reader,
				  const struct source_file *holder, const struct toml *value,
				  struct source_file *out, struct error *err);

/* Where the local paths of one source file lead. */
struct local_root {
	const char *folder;  /* that they start from */
	const char *context; /* that they must stay beneath */
};

/*
 * Finds the local file or folder that the string @value names. Fails with FAULT_INPUT if it is
 * missing or, after following links, outside the context. The result is a real, absolute path.
 */
MUST_CHECK bool local_find(struct arena *arena, const struct local_root *root,
			   const struct toml *value, const char **out, struct error *err);
