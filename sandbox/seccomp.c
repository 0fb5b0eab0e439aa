#include "sandbox/seccomp.h"

#include "base/io/file.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define NOTIFYING_API 5 /* see seccomp_api_get(3) */

/* Ways out of the sandbox, and kernel surface that no installer needs. */
static const char refused[] =
	"acct add_key bpf chroot clock_adjtime clock_settime delete_module fanotify_init "
	"finit_module fsconfig fsmount fsopen fspick init_module ioperm iopl kcmp kexec_file_load "
	"kexec_load keyctl mount mount_setattr move_mount open_by_handle_at open_tree "
	"perf_event_open pidfd_getfd pivot_root process_vm_readv process_vm_writev ptrace quotactl "
	"reboot request_key setns settimeofday swapoff swapon syslog umount2 unshare userfaultfd";

/* A filter cannot read their arguments. Callers fall back to older calls on ENOSYS. */
static const char absent[] = "clone3 io_uring_enter io_uring_register io_uring_setup";

/* Scratch is thrown away, so waiting for the disk only costs time. */
static const char skipped[] = "fdatasync fsync sync sync_file_range syncfs";

/* Without an IPC namespace these would reach the host's objects. */
static const char shared_ipc[] = "mq_open mq_unlink msgctl msgget msgrcv msgsnd semctl semget "
				 "semop semtimedop shmat shmctl shmget";

static int answer_each(scmp_filter_ctx filter, const char *names, uint32_t action)
{
	AUTO(arena) scratch = { 0 };
	int status = 0;

	for (struct str rest = str_from(names), name; !status && str_next_word(&rest, &name);)
		status = seccomp_rule_add(filter, action,
					  seccomp_syscall_resolve_name(str_dup(&scratch, name)), 0);
	return status;
}

/* A network namespace confines the internet families, but not others such as vsock. */
static int restrict_sockets(scmp_filter_ctx filter, enum isolation isolation)
{
	const uint32_t action = SCMP_ACT_ERRNO(EAFNOSUPPORT);
	int last = isolation == ISOLATION_CHROOT ? AF_UNIX : AF_NETLINK;
	int status =
		seccomp_rule_add(filter, action, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_GT, last));

	for (int family = AF_INET + 1; !status && family < last; family++)
		if (family != AF_INET6)
			status = seccomp_rule_add(filter, action, SCMP_SYS(socket), 1,
						  SCMP_A0(SCMP_CMP_EQ, family));
	return status;
}

static int add_rules(scmp_filter_ctx filter, enum isolation isolation)
{
	return seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS))
		?: answer_each(filter, refused, SCMP_ACT_ERRNO(EPERM))
		?: answer_each(filter, absent, SCMP_ACT_ERRNO(ENOSYS))
		?: answer_each(filter, skipped, SCMP_ACT_ERRNO(0))
		?: answer_each(filter, isolation == ISOLATION_CHROOT ? shared_ipc : "", SCMP_ACT_ERRNO(ENOSYS))
		?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
				    SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER))
		?: restrict_sockets(filter, isolation);
}

/* Releases @filter. @status is that of adding its rules. */
static bool export(struct arena *arena, scmp_filter_ctx filter, int status, struct str *out,
		   struct error *err)
{
	AUTO_FD program = memfd_create("seccomp", MFD_CLOEXEC);

	if (!status)
		status = program >= 0 ? seccomp_export_bpf(filter, program) : -errno;
	seccomp_release(filter);
	errno = -status;
	if (status || lseek(program, 0, SEEK_SET) != 0)
		return fail_errno(err, "cannot build the seccomp filter");
	return fd_read_all(arena, program, MIB, out, err);
}

bool seccomp_compile(struct arena *arena, enum isolation isolation, struct str *out,
		     struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	return export(arena, filter, filter ? add_rules(filter, isolation) : -ENOMEM, out, err);
}

static int add_notifications(scmp_filter_ctx filter, const char *names)
{
	/* The other filter answers for other architectures. A kernel that cannot notify gets none.
	 */
	return seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW)
		       ?: answer_each(filter, seccomp_api_get() >= NOTIFYING_API ? names : "",
				      SCMP_ACT_NOTIFY);
}

bool seccomp_compile_notifying(struct arena *arena, const char *names, struct str *out,
			       struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	return export(arena, filter, filter ? add_notifications(filter, names) : -ENOMEM, out, err);
}
