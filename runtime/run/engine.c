#include "runtime/run/engine.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/text/path.h"
#include "runtime/run/terminal.h"
#include "sandbox/emulator.h"
#include "sandbox/isolation.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_FILE "runtime.log"
#define PID_FILE "container.pid"
#define FAILED 125
#define INSTALL_HINT "install the package runc, crun or runsc"

/* The caller makes the cgroup and reads its counters, so each runtime is told to leave that be. */
static const struct engine engines[] = {
	{ .name = "runc", .flags = "--rootless=true" },
	{ .name = "crun", .flags = "--cgroup-manager=disabled" },
	{ .name = "runsc",
	  .has_own_kernel = true,
	  .flags = "--ignore-cgroups --network=none --oci-seccomp" },
};

/* Each prints "NAME version NUMBER" first. */
static bool read_version(struct arena *arena, struct engine *engine, struct error *err)
{
	const struct process asking = { .argv = STRINGS(engine->path, "--version") };
	struct str rest, line = { 0 }, word = { 0 };

	if (!process_check(arena, &asking, FAULT_SYSTEM, &rest, err))
		return false;
	str_next_line(&rest, &line);
	for (struct str next; str_next_word(&line, &next);)
		word = next;
	engine->version = str_dup(arena, word);
	return true;
}

bool engine_find(struct arena *arena, const char *name, struct engine *out, struct error *err)
{
	bool is_known = !name;

	for (size_t i = 0; i < ARRAY_LEN(engines); i++) {
		if (name && !streq(path_name(name), engines[i].name))
			continue;
		is_known = true;
		*out = engines[i];
		if ((out->path = process_find(arena, name ?: out->name)))
			return read_version(arena, out, err);
	}
	if (!is_known)
		return fail(err, FAULT_USAGE, "the runtime must be runc, crun or runsc, not \"%s\"",
			    name);
	fail(err, FAULT_SYSTEM, "%s is not installed", name ?: "an OCI runtime");
	return fail_hint(err, INSTALL_HINT);
}

static pid_t call_runtime(struct arena *arena, const struct launch *launch, struct strings words)
{
	const struct engine *engine = launch->engine;
	struct strings argv = { 0 };

	strings_push(arena, &argv, engine->path);
	strings_pushf(arena, &argv, "--root=%s/state", launch->bundle);
	strings_pushf(arena, &argv, "--log=%s/" LOG_FILE, launch->bundle);
	strings_push(arena, &argv, "--log-format=json");
	for (struct str rest = str_from(engine->flags), flag; str_next_word(&rest, &flag);)
		strings_push(arena, &argv, str_dup(arena, flag));
	strings_extend(arena, &argv, &launch->flags);
	strings_extend(arena, &argv, &words);
	/* Runtimes name sockets and cgroups after the container, so no two may share a name. */
	strings_pushf(arena, &argv, "run-%s", path_name(launch->bundle));
	pid_t child = fork();

	if (child != 0)
		return child;
	/* Variables such as NOTIFY_SOCKET would make it open a way into the container. */
	execve(engine->path, (char **)strings_terminated(arena, &argv),
	       (char *[]){ "PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL });
	_exit(FAILED);
}

/* As a namespace's first process, the supervisor must reap every orphan too. */
static int await(pid_t awaited)
{
	int status;

	for (pid_t ended; awaited > 0 && (ended = wait(&status)) > 0;)
		if (ended == awaited)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return FAILED;
}

static bool call_and_check(struct arena *arena, const struct launch *launch, struct strings words,
			   struct error *err)
{
	int status = process_wait(call_runtime(arena, launch, words));

	return !status || fail(err, FAULT_SYSTEM, "`%s %s` failed with status %d",
			       launch->engine->name, words.items[0], status);
}

/* In two steps, so that the limits count the container's processes and not the runtime's. */
static bool start_on_host_kernel(struct arena *arena, const struct launch *launch, pid_t *first,
				 struct error *err)
{
	const char *pid_file = path_join(arena, launch->bundle, PID_FILE);
	struct strings create = { 0 };
	struct str text;
	uint64_t pid;

	strings_extend(arena, &create,
		       &STRINGS("create", "--bundle", launch->bundle, "--pid-file", pid_file));
	if (launch->has_terminal) {
		strings_push(arena, &create, "--console-socket=" TERMINAL_SOCKET);
		if (chdir(launch->bundle) != 0) /* its path may be too long for a socket's */
			return fail_errno(err, "cannot enter %s", launch->bundle);
	}
	if (!call_and_check(arena, launch, create, err) ||
	    !file_read(arena, pid_file, KIB, &text, err))
		return false;
	if (!str_to_uint(str_trim(text), 10, &pid))
		return fail(err, FAULT_SYSTEM, "the runtime named no process");
	*first = (pid_t)pid;
	return cgroup_add(launch->cgroup, *first, err) &&
	       call_and_check(arena, launch, STRINGS("start"), err);
}

/* The command's memory is its kernel's, so the limits must hold the whole runtime. */
static bool start_with_own_kernel(struct arena *arena, const struct launch *launch, pid_t *runtime,
				  struct error *err)
{
	if (!cgroup_add(launch->cgroup, getpid(), err))
		return false;
	*runtime = call_runtime(arena, launch, STRINGS("run", "--bundle", launch->bundle));
	return *runtime > 0 || fail_errno(err, "cannot start a process");
}

/* With the cgroups read-only, the runtime can make none that a killed run would leave behind. */
static bool set_up_namespaces(const struct launch *launch, struct error *err)
{
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY };

	mount_setattr(AT_FDCWD, "/sys/fs/cgroup", AT_RECURSIVE, &read_only, sizeof(read_only));
	if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0)
		return fail_errno(err, "cannot mount /proc for the runtime");
	return !launch->emulator || emulator_register(launch->emulator) >= 0 ||
	       fail_errno(err, "cannot register the emulator");
}

/* In the runtime's own format, so that engine_failure() reads both. */
static void log_failure(struct arena *arena, const struct launch *launch, struct error *err)
{
	AUTO_FD log = open(path_join(arena, launch->bundle, LOG_FILE),
			   O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	AUTO_JSON entry = JSON_OBJECT({ "level", json_string("error") },
				      { "msg", json_string(err->message) });
	const char *line = arena_printf(arena, "\n%s\n", json_print(arena, entry).ptr);

	(void)!fd_write_all(log, line, strlen(line), err);
}

/* Nothing of the caller's may reach the container, nor keep its own streams from closing. */
static void take_streams(const struct launch *launch)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	setsid();
	for (int i = 0; i < 3; i++)
		dup2(launch->streams[i], i);
	close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
}

static int supervise(const struct launch *launch, int channel)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	pid_t awaited;
	char go;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	take_streams(launch);
	if (read(channel, &go, 1) != 1)
		return FAILED;
	if (!set_up_namespaces(launch, &err) ||
	    !(launch->engine->has_own_kernel ? start_with_own_kernel : start_on_host_kernel)(
		    &arena, launch, &awaited, &err)) {
		log_failure(&arena, launch, &err);
		return FAILED;
	}
	closefrom(0);
	return await(awaited);
}

bool engine_start(const struct launch *launch, int *supervisor, struct error *err)
{
	int namespaces = CLONE_NEWPID | CLONE_NEWNS | (launch->emulator ? CLONE_NEWUSER : 0);
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return fail_errno(err, "cannot make a socket pair");
	AUTO_FD ours = ends[0];
	AUTO_FD theirs = ends[1];

	*supervisor = (int)syscall(SYS_clone, namespaces | SIGCHLD, NULL, NULL, NULL, NULL);
	if (*supervisor == 0) {
		close(ours);
		_exit(supervise(launch, theirs));
	}
	if (*supervisor < 0)
		return fail_errno(err, "cannot make namespaces for the runtime");
	return (!launch->emulator || isolation_share_ids(*supervisor, err)) &&
	       fd_write_all(ours, "", 1, err);
}

const char *engine_failure(struct arena *arena, const struct launch *launch)
{
	AUTO(error) ignored = { 0 };
	struct str log, line;

	if (!file_read(arena, path_join(arena, launch->bundle, LOG_FILE), 16 * MIB, &log, &ignored))
		return NULL;
	while (str_next_line(&log, &line)) {
		AUTO_JSON entry = NULL;

		if (json_parse(line, &entry, &ignored) && streq(json_text(entry, "level"), "error"))
			return arena_strdup(arena, json_text(entry, "msg"));
	}
	return NULL;
}
