/* Running an image under its contract, through an OCI runtime. */
#pragma once

#include "base/report.h"
#include "runtime/bundle.h"
#include "runtime/run/engine.h"

struct container {
	const struct image *image;
	const struct manifest *manifest;
	struct engine engine;
	struct strings command, env;
	struct binds persistent;       /* the contract's persistent paths that the caller keeps */
	const struct dev_options *dev; /* or NULL, to hold it to its contract */
	int streams[3];		       /* borrowed */

	const struct store *store;
	unsigned jobs;
	struct reporter *reporter;
};

struct outcome {
	struct contract contract;
	struct strings argv;
	struct limits enforced;
	const char *waived[LIMIT_COUNT]; /* why a limit of the contract was not enforced */

	/* "exit", the name of a limit, "interrupted", or "unknown" if no counter explains it. */
	const char *ended;
	enum limit limit;
	int status; /* the command's; 124 after a timeout, and 137 after any other limit */
	uint64_t milliseconds, printed, peak_memory;
};

/* Takes the namespaces that running needs. Call it before any thread starts. */
MUST_CHECK bool container_prepare(struct error *err);

/*
 * Succeeds however the command ends, and fails if it could not be run. It leaves no process, mount
 * or cgroup. No other thread may be running.
 */
MUST_CHECK bool container_run(struct arena *arena, const struct container *container,
			      struct outcome *out, struct error *err);

/* What `run --report` writes. docs/guides/running.md describes it. */
cJSON *container_report(const struct container *container, const struct outcome *outcome);
