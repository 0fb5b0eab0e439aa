#include "sandbox/isolation.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "oci/tree/accounts.h"
#include "sandbox/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define IDS_NEEDED 65534 /* to reach "nobody" */
#define WITHOUT_SANDBOX "[apt] scripts = false needs no sandbox"

const char *isolation_name(enum isolation isolation)
{
	return (const char *[]){ "none", "namespaces", "chroot" }[isolation];
}

/* The command line of newuidmap or newgidmap, for the first long enough range in @file. */
static bool mapping_command(struct arena *arena, const char *program, const char *file,
			    unsigned own_id, struct strings *out, struct error *err)
{
	const struct passwd *account = getpwuid(geteuid());
	const char *number = arena_printf(arena, "%u", geteuid()),
		   *name = account ? account->pw_name : number;
	struct str ranges = { 0 }, line;
	uint64_t count;

	if (!process_find(arena, program)) {
		fail(err, FAULT_SYSTEM, "building without root needs the program %s", program);
		return fail_hint(err, "install the package uidmap; " WITHOUT_SANDBOX);
	}
	if (file_exists(file) && !file_read(arena, file, 64 * MIB, &ranges, err))
		return false;
	while (str_next_line(&ranges, &line)) {
		struct str owner = accounts_field(line, 0);

		if ((!str_is(owner, name) && !str_is(owner, number)) ||
		    !str_to_uint(accounts_field(line, 2), 10, &count) || count < IDS_NEEDED)
			continue;
		strings_extend(arena, out,
			       &STRINGS(program, arena_printf(arena, "%d", getpid()), "0",
					arena_printf(arena, "%u", own_id), "1", "1",
					str_dup(arena, accounts_field(line, 1)),
					arena_printf(arena, "%" PRIu64, count)));
		return true;
	}
	fail(err, FAULT_SYSTEM, "building without root needs a range of 65536 ids for %s in %s",
	     name, file);
	return fail_hint(err,
			 "run: sudo usermod --add-subuids 100000-165535 --add-subgids "
			 "100000-165535 %s; " WITHOUT_SANDBOX,
			 name);
}

/* The mapping programs are setuid, so they must start from outside the new namespace. */
static void map_ids_when_told(struct arena *arena, int channel, const struct strings commands[2])
{
	AUTO(error) err = { 0 };
	char go;

	if (read(channel, &go, 1) != 1)
		_exit(1);
	for (int i = 0; i < 2; i++) {
		if (!process_check(arena, &(struct process){ commands[i] }, FAULT_SYSTEM, NULL,
				   &err)) {
			const char *cause = err.detail ?: err.message;

			(void)!write(channel, cause, strlen(cause));
			_exit(1);
		}
	}
	_exit(0);
}

static bool fail_no_user_namespace(struct error *err)
{
	return fail_hint(err,
			 "allow unprivileged user namespaces (sysctl user.max_user_namespaces and "
			 "kernel.apparmor_restrict_unprivileged_userns), or build as "
			 "root; " WITHOUT_SANDBOX);
}

bool isolation_become_root(struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings commands[2] = { 0 };
	struct str cause = str_from("");
	int ends[2];

	if (geteuid() == 0)
		return true;
	if (!mapping_command(&scratch, "newuidmap", "/etc/subuid", geteuid(), &commands[0], err) ||
	    !mapping_command(&scratch, "newgidmap", "/etc/subgid", getegid(), &commands[1], err))
		return false;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return fail_errno(err, "cannot make a socket pair");
	AUTO_FD channel = ends[0];
	pid_t helper = fork();

	if (helper == 0) {
		close(channel);
		map_ids_when_told(&scratch, ends[1], commands);
	}
	close(ends[1]);
	if (helper < 0)
		return fail_errno(err, "cannot start a process");
	bool entered =
		(unshare(CLONE_NEWUSER) == 0 || fail_errno(err, "cannot make a user namespace")) &&
		fd_write_all(channel, "", 1, err) &&
		fd_read_all(&scratch, channel, MIB, &cause, err);

	fd_release(&channel);
	if (process_wait(helper) != 0 && entered)
		entered = fail(err, FAULT_SYSTEM, "cannot map your subordinate ids: %s", cause.ptr);
	return entered || fail_no_user_namespace(err);
}

/* Containers often allow namespaces and still refuse a fresh /proc, so try both. */
static bool probe_namespaces(struct error *err)
{
	pid_t child = (pid_t)syscall(SYS_clone, JAIL_NAMESPACES | SIGCHLD, NULL, NULL, NULL, NULL);

	if (child == 0)
		_exit(mount("proc", "/proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC,
			    NULL) == 0
			      ? 0
			      : errno);
	if (child < 0)
		return fail_errno(err, "cannot make namespaces");
	errno = process_wait(child);
	return !errno || fail_errno(err, "cannot mount /proc in a new namespace");
}

static bool probe_chroot(struct error *err)
{
	if (geteuid() != 0) {
		fail(err, FAULT_SYSTEM, "--isolation chroot needs root");
		return fail_hint(err, "leave the flag out to build in a user namespace");
	}
	/* A step that lacks another capability fails. Without this one it makes other files. */
	if (prctl(PR_CAPBSET_READ, CAP_FSETID) == 0) {
		fail(err, FAULT_SYSTEM, "steps in a chroot could not set the setgid bit here");
		return fail_hint(err,
				 "give this container the capability FSETID, as with --cap-add");
	}
	return true;
}

bool isolation_prepare(enum isolation isolation, struct error *err)
{
	bool was_root = geteuid() == 0;

	if (isolation == ISOLATION_CHROOT)
		return probe_chroot(err);
	if (isolation != ISOLATION_NAMESPACES)
		return true;
	if (!isolation_become_root(err))
		return false;
	if ((unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0)
		    ? probe_namespaces(err)
		    : fail_errno(err, "cannot make a mount namespace"))
		return true;
	if (!was_root)
		return fail_no_user_namespace(err);
	return fail_hint(err,
			 "give this container the right to make namespaces, or accept the weaker "
			 "--isolation chroot; " WITHOUT_SANDBOX);
}

static bool share_map(int pid, const char *name, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) identity = { 0 };
	struct str ours, first, outer, count;

	if (!file_read(&scratch, arena_printf(&scratch, "/proc/self/%s", name), MIB, &ours, err))
		return false;
	while (str_next_word(&ours, &first) && str_next_word(&ours, &outer) &&
	       str_next_word(&ours, &count))
		buf_printf(&identity, "%.*s %.*s %.*s\n", STR_ARG(first), STR_ARG(first),
			   STR_ARG(count));
	AUTO_FD map = open(arena_printf(&scratch, "/proc/%d/%s", pid, name), O_WRONLY | O_CLOEXEC);

	return (map >= 0 && write(map, identity.data, identity.len) >= 0) ||
	       fail_errno(err, "cannot write the sandbox's %s", name);
}

bool isolation_share_ids(int pid, struct error *err)
{
	return share_map(pid, "uid_map", err) && share_map(pid, "gid_map", err);
}
