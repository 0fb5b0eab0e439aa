/*
 * A tree on disk, in which commands run without a network or a view of the host.
 *
 *	AUTO(sandbox) sandbox = { 0 };
 *	sandbox_open(&sandbox, settings, tree, err) && sandbox_run(&sandbox, &command, err) &&
 *		sandbox_capture(arena, &sandbox, NULL, origin_of(ORIGIN_RUN, "fonts"), &tree, err);
 *
 * isolation_prepare() must have succeeded first.
 */
#pragma once

#include "base/report.h"
#include "mirrors/recorder/recorder.h"
#include "oci/folder/tracker.h"
#include "oci/image/platform.h"
#include "sandbox/isolation.h"
#include "sandbox/mounts.h"
#include "sandbox/quota.h"

/* For a command's own inputs, such as .deb files. It is never captured. */
#define SANDBOX_PRIVATE "/.imgbuild"

/* The scratch space of a sandbox, which the next one can take over. A zeroed one is none. */
struct sandbox_scratch {
	struct arena arena;
	const char *path; /* holds the root */
	bool in_memory;
	uint64_t budget; /* of memory, past which it belongs on disk; zero if it must stay */
	struct stamps stamps;
	struct tracker *tracker; /* or NULL */
};

void sandbox_scratch_release(struct sandbox_scratch *dir);
MUST_CHECK bool sandbox_scratch_fits(const struct sandbox_scratch *dir, struct error *err);

struct sandbox_settings {
	enum isolation isolation;
	const struct platform *platform;
	struct limits limits; /* for each command */
	int64_t epoch;	      /* SOURCE_DATE_EPOCH */
	bool is_uniform; /* the order of folders, uname and resource limits are not the host's */
	bool is_varied; /* as another host would be: on disk, with fewer processors and other limits
			 */
	const struct store *store;
	unsigned jobs;
	struct reporter *reporter;
	struct sandbox_scratch *spare; /* where a released sandbox leaves its scratch directory */
};

struct sandbox {
	struct arena arena;
	const struct sandbox_settings *settings;
	const struct tree *tree; /* as materialized; it must not change while the sandbox lives */
	const char *root;	 /* on the host */
	struct sandbox_scratch dir;
	const char *emulator; /* from emulator_prepare() */
	struct shared_quota *quota;
	struct stamps *stamps; /* in `dir` */
};

MUST_CHECK bool sandbox_open(struct sandbox *sandbox, const struct sandbox_settings *settings,
			     const struct tree *tree, struct error *err);
/*
 * For one command at a time, in a sandbox that the next may follow. Where it can, this takes over
 * the last one's root and rewrites only what differs, and a capture reads only what was touched.
 */
MUST_CHECK bool sandbox_open_tracked(struct sandbox *sandbox,
				     const struct sandbox_settings *settings,
				     const struct tree *tree, struct error *err);
void sandbox_release(struct sandbox *sandbox);

/*
 * Call it when a command that can_start_over has failed. If that was for filling the memory, this
 * clears @err and lays the tree afresh, on disk, so that all commands must be run again.
 */
MUST_CHECK bool sandbox_start_over(struct sandbox *sandbox, struct error *err);

/* Creates SANDBOX_PRIVATE/@name, for the caller to fill and close. */
MUST_CHECK bool sandbox_create_private(const struct sandbox *sandbox, const char *name, int *fd,
				       struct error *err);

/* Reads the tree back. Files found in @known, which defaults to the materialized tree, keep its
 * origin. */
MUST_CHECK bool sandbox_capture(struct arena *arena, const struct sandbox *sandbox,
				const struct tree *known, const struct origin *origin,
				struct tree **out, struct error *err);

struct sandbox_command {
	struct strings argv; /* the first is looked up in the command's own PATH */
	struct strings env;  /* "NAME=value", over PATH, HOME, LC_ALL, TZ and SOURCE_DATE_EPOCH */
	const char *user;    /* as accounts_resolve() takes it, in the materialized tree */
	const char *workdir; /* NULL is "/" */
	struct str input;
	struct sink output;  /* if set, gets all that it prints, on either stream */
	bool shows_output;   /* as REPORT_OUTPUT, rather than as detail */
	const int *terminal; /* if set, takes the place of its input and output */
	bool on_one_cpu;     /* faster for a chain of short programs, which then wake no other */
	bool can_start_over; /* see sandbox_start_over() */

	/* These need ISOLATION_NAMESPACES. */
	struct sandbox_mounts mounts;
	struct recorder *recorder; /* is all the network that the command has; or NULL */
	/*
	 * Pseudo-terminals and a name for localhost, which are passed over without namespaces; and
	 * variables that make Python and git reproducible.
	 */
	bool is_like_container;
	/* Root may bind low ports, and setuid programs such as sudo work. Needs namespaces too. */
	bool has_docker_rights;
};

/*
 * Fails with FAULT_STEP if the command fails or hits a limit. The error's reason is then "exit"
 * or the limit's name, and its detail is the end of the output. No process outlives the call.
 * A limit that this machine cannot enforce gets one warning.
 * Several threads may run commands in one sandbox, and those that overlap share `disk` and
 * `inodes`.
 */
MUST_CHECK bool sandbox_run(const struct sandbox *sandbox, const struct sandbox_command *command,
			    struct error *err);
