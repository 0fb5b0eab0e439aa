#include "sandbox/jail.h"

#include "sandbox/emulator.h"
#include "sandbox/uniform/in_jail.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOSTNAME "localhost"
#define CHANNEL_FD 3

/* What installers need: to own any file, and to become any user. */
#define KEPT_CAPABILITIES                                                                 \
	(1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID | \
	 1U << CAP_KILL | 1U << CAP_SETGID | 1U << CAP_SETUID | 1U << CAP_SETFCAP)

const struct jail_device jail_devices[] = {
	{ "dev/null", 3 },   { "dev/zero", 5 },	   { "dev/full", 7 },
	{ "dev/random", 8 }, { "dev/urandom", 9 },
};

static void require(bool succeeded, const char *action)
{
	struct jail_report report = { .error_number = errno };

	if (succeeded)
		return;
	strncpy(report.action, action, sizeof(report.action) - 1);
	(void)!write(CHANNEL_FD, &report, sizeof(report));
	_exit(127);
}

bool jail_set_up_dev(int root)
{
	return symlinkat("/proc/self/fd", root, "dev/fd") == 0 &&
	       symlinkat("/proc/self/fd/0", root, "dev/stdin") == 0 &&
	       symlinkat("/proc/self/fd/1", root, "dev/stdout") == 0 &&
	       symlinkat("/proc/self/fd/2", root, "dev/stderr") == 0 &&
	       mkdirat(root, "dev/shm", 0) == 0 && fchmodat(root, "dev/shm", 01777, 0) == 0;
}

/* Read-only, or root inside could change the mode of the host's own device. */
static bool bind_read_only(const char *from, const char *to)
{
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY };

	return mount(from, to, NULL, MS_BIND, NULL) == 0 &&
	       mount_setattr(AT_FDCWD, to, 0, &read_only, sizeof(read_only)) == 0;
}

static void mount_dev(void)
{
	require(mount("tmpfs", "dev", "tmpfs", MS_NOSUID, "mode=755,size=64m,nr_inodes=4096") ==
				0 &&
			jail_set_up_dev(AT_FDCWD),
		"mount /dev");
	for (size_t i = 0; i < ARRAY_LEN(jail_devices); i++) {
		char on_host[32] = "/";

		strncpy(on_host + 1, jail_devices[i].path, sizeof(on_host) - 2);
		require(mknod(jail_devices[i].path, S_IFREG, 0) == 0 &&
				bind_read_only(on_host, jail_devices[i].path),
			"bind a device");
	}
}

/*
 * Read-only, because root inside may be the host's root, whom sysctls obey. The option hides
 * this process, which still holds a copy of the parent's memory and environment.
 */
static void mount_proc(void)
{
	static const char *const masked[] = {
		"proc/cmdline", "proc/kallsyms",   "proc/kcore",
		"proc/keys",	"proc/partitions", "proc/timer_list"
	};

	require(mount("proc", "proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC,
		      "hidepid=ptraceable") == 0,
		"mount /proc");
	for (size_t i = 0; i < ARRAY_LEN(masked); i++)
		require(bind_read_only("dev/null", masked[i]) || errno == ENOENT,
			"mask part of /proc");
	/*
	 * Scripts leave init alone when its root is not theirs. Otherwise libc6 signals it and
	 * sleeps for a second, which is all that is lost on a kernel that refuses this.
	 */
	if (mount("tmpfs", "proc/1", "tmpfs", MS_NOSUID | MS_NODEV, "mode=555,nr_inodes=2") == 0)
		mkdir("proc/1/root", 0555);
}

static void raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_RUNNING };
	int control = socket(AF_INET, SOCK_DGRAM, 0);

	require(control >= 0 && ioctl(control, SIOCSIFFLAGS, &request) == 0,
		"raise the loopback interface");
	close(control);
}

static void require_of_mount(bool succeeded, const struct jail_mount *mount)
{
	char action[sizeof(((struct jail_report *)NULL)->action) - 1] = JAIL_MOUNTING;

	strncat(action, mount->wanted->target, sizeof(action) - sizeof(JAIL_MOUNTING));
	require(succeeded, action);
}

static void set_up_namespaces(const struct jail_plan *plan)
{
	require(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
			mount(plan->root, plan->root, NULL, MS_BIND, NULL) == 0 &&
			chdir(plan->root) == 0,
		"mount the root");
	require(!plan->emulator || emulator_register(plan->emulator) >= 0, "register the emulator");
	mount_dev();
	mount_proc();
	require(!plan->has_terminals || jail_mount_terminals(), "mount /dev/pts");
	for (size_t i = 0; i < plan->mount_count; i++)
		require_of_mount(jail_detach_mount(&plan->mounts[i]), &plan->mounts[i]);
	require(syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0,
		"leave the host's root");
	/* Only now can no symlink in a target lead to the host. */
	for (size_t i = 0; i < plan->mount_count; i++)
		require_of_mount(jail_attach_mount(&plan->mounts[i]), &plan->mounts[i]);
	for (size_t i = 0; i < plan->mount_count; i++)
		require_of_mount(jail_seal_mount(&plan->mounts[i]), &plan->mounts[i]);
	require(sethostname(HOSTNAME, strlen(HOSTNAME)) == 0 && setdomainname("", 0) == 0,
		"set the host name");
	raise_loopback();
	require(!plan->endpoints.len || jail_send_sockets(&plan->endpoints, CHANNEL_FD),
		"open the recorder's ports");
}

static void drop_privileges(const struct jail_plan *plan)
{
	/* Even `nginx -t` binds its ports. */
	const uint32_t bound =
		KEPT_CAPABILITIES | (plan->has_docker_rights ? 1U << CAP_NET_BIND_SERVICE : 0);
	const struct identity *user = plan->user;
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	uint32_t kept = user->uid ? 0 : bound;
	struct __user_cap_data_struct sets[2] = { { .effective = kept, .permitted = kept } };

	for (unsigned capability = 0; capability < 64; capability++)
		if (!((uint64_t)bound >> capability & 1))
			require(prctl(PR_CAPBSET_DROP, capability) == 0 || errno == EINVAL,
				"drop capabilities");
	require(syscall(SYS_setgroups, user->groups.len, user->groups.items) == 0 &&
			syscall(SYS_setresgid, user->gid, user->gid, user->gid) == 0 &&
			syscall(SYS_setresuid, user->uid, user->uid, user->uid) == 0,
		"change user");
	/* A container may have withheld some; what it left is enough or the script will say. */
	struct __user_cap_data_struct held[2] = { 0 };

	syscall(SYS_capget, &header, held);
	sets[0].effective = sets[0].permitted &= held[0].permitted;
	require(syscall(SYS_capset, &header, sets) == 0, "drop capabilities");
}

/* The kernel starts a new process on its idlest CPU, so that concurrent builds spread out. */
static void stay_on_this_cpu(void)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(sched_getcpu(), &only);
	sched_setaffinity(0, sizeof(only), &only);
}

static void start_command(const struct jail_plan *plan)
{
	const struct sock_fprog filter = { plan->seccomp.len / sizeof(struct sock_filter),
					   (struct sock_filter *)plan->seccomp.ptr };
	sigset_t none;

	if (plan->isolation == ISOLATION_CHROOT)
		require(chroot(plan->root) == 0, "change root");
	require(!plan->is_interactive || (setsid() >= 0 && ioctl(0, TIOCSCTTY, 0) == 0 &&
					  dup2(0, 1) == 1 && dup2(0, 2) == 2),
		"take the terminal");
	if (plan->on_one_cpu)
		stay_on_this_cpu();
	else if (plan->is_varied)
		jail_give_up_a_processor();
	if (plan->handed_over.len) {
		require(jail_hand_over_calls(plan->handed_over, CHANNEL_FD),
			"hand over system calls");
		jail_fix_addresses();
		jail_fix_resource_limits(plan->is_varied, plan->open_files);
	}
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	require(!plan->open_files ||
			setrlimit(RLIMIT_NOFILE,
				  &(struct rlimit){ plan->open_files, plan->open_files }) == 0,
		"limit open files");
	/* Without no_new_privs, only a process that still has its capabilities may load a filter.
	 */
	require((plan->has_docker_rights || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) &&
			prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
		"load the seccomp filter");
	drop_privileges(plan);
	require(chdir(plan->workdir) == 0, "enter the working folder");
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execve(plan->program, (char **)plan->argv, (char **)plan->env);
	require(false, "start the program");
}

/* Orphans become this process's children, so repeating this reaches every descendant. */
static void kill_descendants(void)
{
	do {
		int list = open("/proc/thread-self/children", O_RDONLY);
		char text[4096];
		ssize_t len = list < 0 ? -1 : read(list, text, sizeof(text));
		uint64_t pid;

		close(list);
		if (len < 0) /* without /proc, the process group is all that is known */
			kill(0, SIGKILL);
		for (struct str rest = { text, len > 0 ? len : 0 }, word, after;
		     str_cut(rest, ' ', &word, &after); rest = after)
			if (str_to_uint(word, 10, &pid))
				kill((pid_t)pid, SIGKILL);
	} while (wait(NULL) > 0);
}

static int supervise(pid_t command)
{
	sigset_t awaited;
	int status;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	while (sigwaitinfo(&awaited, NULL) != SIGTERM)
		for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
			if (ended == command)
				return WIFEXITED(status) ? WEXITSTATUS(status)
							 : 128 + WTERMSIG(status);
	return 128 + SIGTERM;
}

static void leave_parent_behind(const struct jail_plan *plan)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	setsid();
	umask(022);
	if (dup2(plan->input, 0) < 0 || dup2(plan->output, 1) < 0 || dup2(plan->output, 2) < 0 ||
	    dup2(plan->channel, CHANNEL_FD) < 0)
		_exit(127);
	fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
	closefrom(CHANNEL_FD + 1);
}

void jail_main(const struct jail_plan *plan)
{
	char go;

	leave_parent_behind(plan);
	if (read(CHANNEL_FD, &go, 1) != 1)
		_exit(127);
	prctl(PR_SET_DUMPABLE, 0);
	if (plan->isolation == ISOLATION_NAMESPACES)
		set_up_namespaces(plan);
	pid_t command = (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);

	require(command >= 0, "start a process");
	if (command == 0)
		start_command(plan);
	int status = supervise(command);

	/* In a PID namespace the kernel does this when its first process ends. */
	if (plan->isolation == ISOLATION_CHROOT)
		kill_descendants();
	_exit(status);
}
