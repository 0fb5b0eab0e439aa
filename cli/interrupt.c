#include "cli/interrupt.h"

#include "base/io/file.h"
#include "base/io/temporary.h"
#include "base/text/path.h"
#include "base/text/units.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#define MARKER "--clean-up-after"
#define QUIET_MARKER "--clean-up-quietly-after"
#define MOST_PLACES 256
#define GRACE_SECONDS 3

static const struct {
	int number;
	const char *name;
} signals[] = { { SIGINT, "SIGINT" }, { SIGTERM, "SIGTERM" }, { SIGHUP, "SIGHUP" } };

static pid_t owner;
static const char *marker = MARKER;

/* So that a shell or make sees why we ended, and stops too. */
__attribute__((noreturn)) static void die_of(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
	_exit(128 + number); /* a container's first process cannot be killed that way */
}

static void on_signal(int number)
{
	/* The tarball starts us through its own loader, which is then /proc/self/exe. */
	bool through_loader = getauxval(AT_BASE) == 0;
	const char *words[4 + MOST_PLACES + 1] = { "ld.so", program_invocation_name, marker };

	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (signals[i].number == number)
			words[3] = signals[i].name;
	if (getpid() == owner && temporary_places(words + 4, MOST_PLACES))
		execv("/proc/self/exe", (char **)(through_loader ? words : words + 1));
	die_of(number);
}

void interrupt_install(void)
{
	struct sigaction action = { .sa_handler = on_signal }, old;

	/* The mask outlives the exec, so a second signal does not cut the cleaning short. */
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		sigaddset(&action.sa_mask, signals[i].number);
	owner = getpid();
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (sigaction(signals[i].number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(signals[i].number, &action, NULL);
}

void interrupt_install_in_child(void)
{
	owner = getpid();
	marker = QUIET_MARKER;
}

static void signal_children(int number)
{
	AUTO_FD processes = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings names;
	siginfo_t info;
	uint64_t pid;

	if (!folder_list(&scratch, processes, &names, &ignored))
		return;
	/* waitid() fails for any process that is not our child. */
	vec_each (name, &names)
		if (str_to_uint(str_from(*name), 10, &pid) &&
		    waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
			kill((pid_t)pid, number);
}

static bool await_children(void)
{
	double deadline = monotonic_seconds() + GRACE_SECONDS;

	for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
		if (monotonic_seconds() > deadline)
			return false;
		if (!ended)
			usleep(5000);
	}
	return true;
}

/* A sandbox's root is a tmpfs in this process's own mount namespace, and pins its folder. */
static void unmount_sandboxes(const char *folder)
{
	FILE *table = setmntent("/proc/self/mounts", "re");

	if (!table)
		return;
	for (const struct mntent *entry; (entry = getmntent(table));)
		if (streq(entry->mnt_fsname, "imgbuild") && path_is_within(entry->mnt_dir, folder))
			umount2(entry->mnt_dir, MNT_DETACH);
	endmntent(table);
}

static void clean_up(struct strings places)
{
	signal_children(SIGTERM);
	if (!await_children()) {
		signal_children(SIGKILL);
		await_children();
	}
	vec_each (place, &places) {
		unmount_sandboxes(*place);
		temporary_sweep(*place);
	}
}

void interrupt_finish_if_asked(struct strings words)
{
	if (words.len < 2 || !strings_contain(&STRINGS(MARKER, QUIET_MARKER), words.items[0]))
		return;
	for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
		if (!streq(words.items[1], signals[i].name))
			continue;
		clean_up((struct strings){ words.items + 2, words.len - 2 });
		if (streq(words.items[0], MARKER))
			fprintf(stderr, "%simgbuild: interrupted\n",
				isatty(STDERR_FILENO) ? "\n" : "");
		die_of(signals[i].number);
	}
}
