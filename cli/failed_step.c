#include "cli/failed_step.h"

#include "base/io/file.h"
#include "base/io/staging.h"
#include "base/text/path.h"
#include "builder/inputs/step/examine.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <stdatomic.h>
#include <unistd.h>

struct examiner {
	struct step_examiner examiner;
	struct failed_step_flags flags;
	struct console *console;
	atomic_bool is_taken; /* stages run in parallel, and there is one terminal */
};

static bool keep(const char *path, const struct failed_step *step, struct error *err)
{
	AUTO(staging) staging = { 0 };
	AUTO(arena) scratch = { 0 };

	if (!staging_begin(&staging, path, err))
		return false;
	const char *root = path_join(&scratch, staging.path, "rootfs");

	return folder_create(root, err) && failed_step_copy(step, root, err) &&
	       staging_commit(&staging, err);
}

static bool pass_on(int from, int to)
{
	AUTO(error) ignored = { 0 };
	char chunk[4 * KIB];
	ssize_t len = read(from, chunk, sizeof(chunk));

	return len > 0 && fd_write_all(to, chunk, len, &ignored);
}

/* Ends when the last holder of the other side has closed it. */
static void *relay(void *context)
{
	const int *master = context;
	struct pollfd ends[] = { { .fd = *master, .events = POLLIN },
				 { .fd = STDIN_FILENO, .events = POLLIN } };

	for (;;) {
		if (poll(ends, ARRAY_LEN(ends), -1) < 0)
			continue;
		if (ends[0].revents && !pass_on(*master, STDERR_FILENO))
			return NULL;
		if (ends[1].revents && !pass_on(STDIN_FILENO, *master))
			ends[1].fd = -1;
	}
}

/* The shell gets a terminal of its own, so that it never holds the user's. */
static bool open_shell(const struct failed_step *step, struct error *err)
{
	struct termios usual, raw;
	struct winsize size = { 0 };
	AUTO_FD master = -1;
	AUTO_FD terminal = -1;
	pthread_t thread;

	ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
	if (tcgetattr(STDIN_FILENO, &usual) != 0 ||
	    openpty(&master, &terminal, NULL, &usual, &size) != 0)
		return fail_errno(err, "cannot open a terminal");
	raw = usual;
	cfmakeraw(&raw);
	if (pthread_create(&thread, NULL, relay, &master) != 0)
		return fail(err, FAULT_SYSTEM, "cannot start a thread");
	tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
	bool ran = failed_step_run_shell(step, terminal, app_variable("TERM") ?: "dumb", err);

	fd_release(&terminal);
	pthread_join(thread, NULL);
	tcsetattr(STDIN_FILENO, TCSADRAIN, &usual);
	return ran;
}

static void examine(struct step_examiner *base, const struct failed_step *step,
		    const struct error *failure)
{
	struct examiner *self = (struct examiner *)base;
	struct reporter *reporter = &self->console->reporter;
	const char *path = self->flags.keep_path;
	AUTO(error) err = { 0 };

	if (atomic_exchange(&self->is_taken, true))
		return;
	if (path && keep(path, step, &err))
		report(reporter, REPORT_NOTE, "kept what the step left in %s/rootfs", path);
	else if (path)
		report(reporter, REPORT_WARNING, "--keep-failed: %s", err.message);
	error_release(&err);
	if (!self->flags.opens_shell)
		return;
	pthread_mutex_lock(&self->console->mutex);
	console_show_error(self->console, failure);
	pthread_mutex_unlock(&self->console->mutex);
	report(reporter, REPORT_NOTE, "a shell in what the step left; nothing done here is kept");
	if (!open_shell(step, &err))
		report(reporter, REPORT_WARNING, "--shell-on-failure: %s", err.message);
}

bool failed_step_examiner(struct app *app, const struct failed_step_flags *flags,
			  struct step_examiner **out, struct error *err)
{
	*out = NULL;
	if (!flags->keep_path && !flags->opens_shell)
		return true;
	if (flags->opens_shell && !(isatty(STDIN_FILENO) && isatty(STDERR_FILENO))) {
		fail(err, FAULT_USAGE, "--shell-on-failure needs a terminal");
		return fail_hint(err, "--keep-failed DIR keeps the failed step's files instead");
	}
	if (flags->keep_path && !staging_check_target(flags->keep_path, err))
		return fail_within(err, "--keep-failed");
	struct examiner *self = arena_new(&app->arena, struct examiner);

	self->examiner.examine = examine;
	self->flags = *flags;
	self->console = &app->console;
	*out = &self->examiner;
	return true;
}
