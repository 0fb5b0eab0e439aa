/* One image of a `build` command, from its lock to its output folder and its push. */
#pragma once

#include "builder/registry_cache/registry_cache.h"
#include "cli/app.h"

/* What all the images of one command have in common. */
struct build_settings {
	struct build_context ctx;
	struct strings platform_flags;
	const struct key *key; /* or NULL */
	const char *builder_id;
	bool is_locked, checks_reproducibility;
	bool keeps_no_folder;	      /* the image is only pushed, so its layers need not be here */
	struct registry_cache *cache; /* or NULL */
};

struct build_job {
	const char *path;
	const struct plan *plan; /* NULL if it could not be read, with the reason in `failure` */
	struct error failure;
	const char *output;
	const char *destination; /* or NULL */
};

/* What a build holds is freed before it returns, so @result is all that remains. */
MUST_CHECK bool build_job_run(struct app *app, const struct build_settings *settings,
			      const struct build_job *job, cJSON **result, struct error *err);
/* NAME@DIGEST */
void build_result_print(struct app *app, const cJSON *result);
