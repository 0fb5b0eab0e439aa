/* An OCI bundle's config.json (runtime-spec 1.0), which holds an image to its contract. */
#pragma once

#include "oci/image/image.h"
#include "oci/tree/accounts.h"
#include "runtime/contract.h"

#define BUNDLE_HOSTNAME "sandbox"

/* A folder of the host, mounted in the container. */
struct bind {
	const char *source, *destination;
};

struct binds {
	VEC_OF(struct bind);
};

/* What `run --dev` allows beyond any contract: also a writable root, and what sudo and apt need. */
struct dev_options {
	const char *user; /* in place of the image's, or NULL */
	bool has_host_network;
	bool has_terminal;
	unsigned rows, columns;
};

struct bundle {
	const struct manifest *manifest;
	const struct tree *tree;
	const struct store *store;
	const struct contract *contract;

	/* The rest is optional. */
	const char *root;	/* "rootfs" */
	struct strings command; /* replaces the image's command, and keeps its entrypoint */
	struct strings env;	/* over the image's */
	struct binds binds;	/* a writable folder that is not among them gets a tmpfs */
	bool is_rootless; /* give the container a user namespace with the ids of this process's */
	/* Set by a caller that applies cpus, memory and processes itself: the limits in force. */
	const struct limits *enforced;
	bool has_own_kernel;	       /* the runtime's; see struct engine */
	const struct dev_options *dev; /* or NULL */
};

/* As accounts_resolve() takes it. */
const char *bundle_user(const struct bundle *bundle);

/*
 * A read-only root, no network, no capabilities, a seccomp profile and the contract's limits.
 * No runtime enforces `timeout` or `output`: those are in the annotation CONTRACT_LABEL, for
 * whoever starts the bundle. A tmpfs gets an equal share of `disk` and `inodes`.
 *
 * Fails with FAULT_INPUT if there is no command, if the image lacks its user, or on a folder that
 * contract_check_place() refuses.
 */
MUST_CHECK bool bundle_config(struct arena *arena, const struct bundle *bundle, cJSON **out,
			      struct error *err);

/* The owner and mode of a writable folder: the image's if anyone may write, or else @user's own. */
struct tree_entry bundle_scratch_folder(const struct tree *tree, const char *path,
					const struct identity *user);

/* The entrypoint and the command. Fails with FAULT_INPUT if the image has no such program. */
MUST_CHECK bool bundle_command(struct arena *arena, const struct bundle *bundle,
			       struct strings *argv, struct error *err);

/* The first executable file called @name in the folders of @search_path, or NULL. */
const char *bundle_find_program(struct arena *arena, const struct tree *tree,
				const char *search_path, const char *name);
