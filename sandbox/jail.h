/*
 * The inside of a sandbox: what runs between clone() and the command.
 *
 * The parent has threads, so this code allocates nothing, takes no lock and makes the system
 * calls itself where glibc would involve other threads. All that it needs is in the plan.
 */
#pragma once

#include "base/text/str.h"
#include "oci/tree/accounts.h"
#include "sandbox/isolation.h"
#include "sandbox/jail_extras.h"

#define JAIL_NAMESPACES \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

/* The devices that a sandbox has, all of major number 1. */
struct jail_device {
	const char *path; /* relative to the root */
	unsigned minor;
};

extern const struct jail_device jail_devices[5];

struct jail_plan {
	enum isolation isolation;
	const char *root;
	const char *program; /* a path inside */
	const char **argv, **env;
	const char *workdir;
	const struct identity *user;
	struct str seccomp;
	struct str handed_over; /* from responder_compile(); empty unless the sandbox is uniform */
	bool is_varied;
	bool on_one_cpu;
	const char *emulator; /* from emulator_prepare() */
	uint64_t open_files;  /* zero leaves the limit as it is */
	bool has_terminals, has_docker_rights;
	bool is_interactive; /* its input is a terminal, which it also writes to and controls */
	struct jail_mount *mounts;
	size_t mount_count;
	struct endpoints endpoints; /* their sockets go to the parent, over the channel */
	int input, output;
	int channel; /* brings one byte when the parent is ready, and takes a jail_report */
};

/* How the action of a report begins when a mount failed; its target follows. */
#define JAIL_MOUNTING "mount at "

/* Sent if setting up fails. */
struct jail_report {
	char action[128];
	int error_number;
};

/*
 * Runs the command and exits with its status, once every process that it left is dead.
 * SIGTERM, or the parent's death, ends it early.
 */
__attribute__((noreturn)) void jail_main(const struct jail_plan *plan);

/* Makes the usual links and folders in "dev", beneath the folder @root. */
bool jail_set_up_dev(int root);
