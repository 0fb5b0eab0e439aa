/*
 * An allow list, so that calls added to the kernel later stay shut. They answer ENOSYS, on which
 * C libraries fall back to older ones. Runtimes skip the names that an architecture lacks.
 */
#include "runtime/seccomp_profile.h"

#include <errno.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>

#define NAMESPACE_FLAGS                                                                \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
	 CLONE_NEWPID | CLONE_NEWNET)

static const char allowed[] =
	/* Files */
	"access cachestat chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 "
	"faccessat faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchmodat2 fchown fchownat "
	"fcntl fdatasync flock fstat fstatfs fsync ftruncate futimesat getcwd getdents getdents64 "
	"ioctl lchown link linkat lseek lstat mkdir mkdirat mknod mknodat newfstatat open openat "
	"openat2 pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead "
	"readlink readlinkat readv rename renameat renameat2 rmdir sendfile splice stat statfs "
	"statx symlink symlinkat sync sync_file_range syncfs tee truncate umask unlink unlinkat "
	"utime utimensat utimes write writev "
	"fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr llistxattr "
	"lremovexattr lsetxattr removexattr setxattr "
	/* Waiting */
	"epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
	"futex futex_requeue futex_wait futex_waitv futex_wake inotify_add_watch inotify_init "
	"inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents io_pgetevents io_setup "
	"io_submit pause poll ppoll pselect6 select "
	/* Memory */
	"brk get_mempolicy madvise map_shadow_stack membarrier memfd_create mincore mlock mlock2 "
	"mlockall mmap mprotect mremap mseal msync munlock munlockall munmap pkey_alloc pkey_free "
	"pkey_mprotect "
	/* Processes, which may debug each other and confine themselves further */
	"arch_prctl execve execveat exit exit_group fork get_robust_list getcpu getpgid getpgrp "
	"getpid getppid getpriority getrandom getrlimit getrusage getsid gettid ioprio_get "
	"ioprio_set landlock_add_rule landlock_create_ruleset landlock_restrict_self pidfd_open "
	"prctl prlimit64 process_vm_readv process_vm_writev ptrace restart_syscall rseq "
	"sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr "
	"sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr "
	"sched_setparam sched_setscheduler sched_yield seccomp set_robust_list set_tid_address "
	"setpgid setpriority setrlimit setsid sysinfo times uname vfork wait4 waitid "
	/* Identity, which cannot change without capabilities */
	"capget capset getegid geteuid getgid getgroups getresgid getresuid getuid setfsgid "
	"setfsuid setgid setgroups setregid setresgid setresuid setreuid setuid "
	/* Signals and time */
	"alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday kill nanosleep "
	"pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn "
	"rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo setitimer sigaltstack signalfd signalfd4 "
	"tgkill time timer_create timer_delete timer_getoverrun timer_gettime timer_settime "
	"timerfd_create timerfd_gettime timerfd_settime tkill "
	/* Sockets and IPC, within the container's own namespaces */
	"accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
	"recvmsg sendmmsg sendmsg sendto setsockopt shutdown socketpair "
	"mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget "
	"msgrcv msgsnd semctl semget semop semtimedop shmat shmctl shmdt shmget";

/* These answer EPERM, which tells a person more than ENOSYS would. */
static const char forbidden[] =
	"add_key bpf chroot keyctl mount perf_event_open pivot_root request_key setns umount2 "
	"unshare userfaultfd";

static cJSON *rule(const char *names, const char *action, cJSON *conditions)
{
	cJSON *list = cJSON_CreateArray();

	for (struct str rest = str_from(names), name; str_next_word(&rest, &name);)
		json_append(list, json_stringf("%.*s", STR_ARG(name)));
	return JSON_OBJECT({ "names", list }, { "action", json_string(action) },
			   { "args", conditions });
}

static cJSON *allow(const char *names, cJSON *conditions)
{
	return rule(names, "SCMP_ACT_ALLOW", conditions);
}

static cJSON *argument(int index, const char *comparison, int64_t value)
{
	return JSON_OBJECT({ "index", json_int(index) }, { "value", json_int(value) },
			   { "op", json_string(comparison) });
}

/* A network namespace confines these families, but not others such as vsock. */
static cJSON *allow_sockets(int family, cJSON *protocol)
{
	return allow("socket", JSON_ARRAY(argument(0, "SCMP_CMP_EQ", family), protocol));
}

/* PAM gives up unless it is told what a kernel without auditing would say. */
static cJSON *pretend_no_audit(void)
{
	cJSON *refusal = rule("socket", "SCMP_ACT_ERRNO",
			      JSON_ARRAY(argument(0, "SCMP_CMP_EQ", AF_NETLINK),
					 argument(2, "SCMP_CMP_EQ", NETLINK_AUDIT)));

	json_add(refusal, "errnoRet", json_int(EPROTONOSUPPORT));
	return refusal;
}

cJSON *seccomp_profile(bool has_own_kernel, bool allows_sudo)
{
	/* gVisor answers EPERM in place of ENOSYS, on which glibc gives up making threads. */
	cJSON *threads = has_own_kernel ? allow("clone3", NULL) : NULL;

	return JSON_OBJECT(
		{ "defaultAction", json_string("SCMP_ACT_ERRNO") },
		{ "defaultErrnoRet", json_int(ENOSYS) },
		{ "syscalls",
		  JSON_ARRAY(
			  allow(allowed, NULL), threads, rule(forbidden, "SCMP_ACT_ERRNO", NULL),
			  allow("clone",
				JSON_ARRAY(argument(0, "SCMP_CMP_MASKED_EQ", NAMESPACE_FLAGS))),
			  allow_sockets(AF_UNIX, NULL), allow_sockets(AF_INET, NULL),
			  allow_sockets(AF_INET6, NULL), allows_sudo ? pretend_no_audit() : NULL,
			  allow_sockets(AF_NETLINK, argument(2, "SCMP_CMP_EQ", NETLINK_ROUTE))) });
}
