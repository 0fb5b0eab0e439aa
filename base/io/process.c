#include "base/io/process.h"

#include "base/io/file.h"
#include "base/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT (256 * MIB)
#define SHOWN_LINES 20

const char *process_find(struct arena *arena, const char *name)
{
	if (strchr(name, '/'))
		return access(name, X_OK) == 0 ? name : NULL;
	const char *folders =
		arena_printf(arena, "%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin");

	for (struct str rest = str_from(folders), folder; str_next(&rest, ':', &folder);) {
		const char *path = arena_printf(arena, "%.*s/%s", STR_ARG(folder), name);

		if (*path == '/' && access(path, X_OK) == 0 && !file_is_folder(path))
			return path;
	}
	return NULL;
}

int process_wait(int pid)
{
	int status = 0;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return 128 + SIGKILL;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int spawn(struct arena *arena, const char *program, const struct process *process,
		 const int streams[3], pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;

	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3; i++)
		posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	if (process->folder)
		posix_spawn_file_actions_addchdir_np(&actions, process->folder);

	int problem = posix_spawn(pid, program, &actions, &attributes,
				  (char **)strings_terminated(arena, &process->argv),
				  process->env ? (char **)strings_terminated(arena, process->env)
					       : environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return problem;
}

static bool read_back(struct arena *arena, int fd, struct str *out, struct error *err)
{
	lseek(fd, 0, SEEK_SET);
	return fd_read_all(arena, fd, MAX_OUTPUT, out, err);
}

bool process_run(struct arena *arena, const struct process *process, struct process_result *out,
		 struct error *err)
{
	const char *name = process->argv.items[0], *program = process_find(arena, name);

	if (!program) {
		fail(err, FAULT_SYSTEM, "the program %s is not installed", name);
		return fail_hint(err, "%s",
				 process->install_hint ?: "install it, or add it to PATH");
	}

	/* Files in memory, unlike pipes, cannot fill up and deadlock. */
	AUTO_FD input = memfd_create("input", MFD_CLOEXEC);
	AUTO_FD output = memfd_create("output", MFD_CLOEXEC);
	AUTO_FD errors = memfd_create("errors", MFD_CLOEXEC);
	pid_t pid;

	if (input < 0 || output < 0 || errors < 0)
		return fail_errno(err, "cannot run %s", name);
	if (!fd_write_all(input, process->input.ptr, process->input.len, err))
		return false;
	lseek(input, 0, SEEK_SET);
	errno = spawn(arena, program, process, (int[]){ input, output, errors }, &pid);
	if (errno)
		return fail_errno(err, "cannot run %s", name);
	out->status = process_wait(pid);
	return (read_back(arena, output, &out->output, err) &&
		read_back(arena, errors, &out->errors, err)) ||
	       fail_within(err, "the output of %s", name);
}

bool process_check(struct arena *arena, const struct process *process, enum fault fault,
		   struct str *output, struct error *err)
{
	struct process_result result;

	if (!process_run(arena, process, &result, err))
		return false;
	if (output)
		*output = result.output;
	if (result.status == 0)
		return true;
	struct str last =
		text_last_lines(result.errors.len ? result.errors : result.output, SHOWN_LINES);

	fail(err, fault, "%s failed with status %d", process->argv.items[0], result.status);
	if (last.len)
		error_set_detail(err, "%.*s", STR_ARG(last));
	return false;
}
