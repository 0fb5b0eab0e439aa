/*
 * The plan: what a front end makes of its files, and all that locking and building know of them.
 * It is a graph of stages, each with an ordered list of operations. The last stage is the image.
 */
#pragma once

#include "base/io/compress.h"
#include "builder/sources.h"
#include "oci/image/platform.h"
#include "sandbox/limits.h"

#define PLAN_MAX_STAGES 256
#define PLAN_MAX_NAME_LEN 200
#define MOST_LAYERS 120 /* overlayfs stacks little more */

/* The line that asked for something. */
struct location {
	const char *file;
	unsigned line;
};

struct operation {
	const struct operation_type *type; /* see builder/operation.h */
	const void *config;
	struct location location;
};

struct stages {
	VEC_OF(const struct stage *);
};

/* One image of a multi-stage build. */
struct stage {
	const char *name; /* NULL for the last */
	size_t index;	  /* in the plan */
	struct location location;
	const struct stage *base; /* the stage that it starts from, or NULL */
	struct stages needs;	  /* that one, and those that it copies from */
	struct limits limits;	  /* for its scripts and steps */
	VEC(struct operation) operations;
};

struct plans {
	VEC_OF(const struct plan *);
};

struct plan {
	struct source_files sources; /* the file that was named, then those that it extends */
	const char *path, *lock_path;
	const char *lock_name; /* as evidence has it; see `struct source_file` */
	const char *context;   /* the folder that the provenance names local files from */

	const char *name, *version;
	bool is_untitled;	    /* named after its folder, which must not decide a digest */
	const char *dockerfile;	    /* its options as JSON, for the provenance; NULL for a recipe */
	struct platforms platforms; /* empty if it names none */
	enum codec codec;
	uint64_t max_layers; /* with a base's own; zero leaves it to the lock's format */
	bool sbom_files;
	const char *needs_format_2; /* why, as in "it uses extends"; or NULL */

	struct stages stages; /* only those that the last needs, each after all that it needs */
	struct plans parents; /* built from their own locks, for stages to start from */
};

/* Adds @stage, after the stages that it needs. The plan must have room. */
void plan_add_stage(struct arena *arena, struct plan *plan, struct stage *stage);
void stage_add_operation(struct arena *arena, struct stage *stage,
			 const struct operation_type *type, const void *config,
			 struct location location);

const struct stage *plan_last_stage(const struct plan *plan);
/* Two loads of one file give the same. */
const char *plan_identity(const struct plan *plan);
/* Its parents, theirs and so on, once each and every one after its own. */
struct plans plan_ancestors(struct arena *arena, const struct plan *plan);

/* Whether building it runs foreign code; and whether locking it must build something that does. */
bool plan_needs_sandbox(const struct plan *plan);
bool plan_locks_in_sandbox(const struct plan *plan);
