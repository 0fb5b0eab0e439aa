#include "runtime/run/guest_log.h"

#include "base/io/file.h"
#include "base/text/path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIPE_CAPACITY (64 * KIB)

#ifdef __x86_64__
#define FORKING_CALLS "clone,fork,vfork"
#else
#define FORKING_CALLS "clone"
#endif

bool guest_log_open(struct arena *arena, struct guest_log *log, const char *folder,
		    struct strings *flags, struct error *err)
{
	const char *path = path_join(arena, folder, "kernel.log");

	/* Open for writing too, so that it never polls as ended. */
	if (mkfifo(path, 0600) != 0 || (log->fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
		return fail_errno(err, "cannot create %s", path);
	strings_push(arena, flags, "--strace-syscalls=" FORKING_CALLS);
	strings_extend(arena, flags, &STRINGS("--strace", "--debug-command=boot"));
	strings_pushf(arena, flags, "--debug-log=%s", path);
	return true;
}

/* "… strace.go:611] [   1:   1] sh X clone(…) = 0 (0x0) errno=11 (try again) (205µs)" */
static bool tells_of_refusal(struct str line)
{
	struct str source = str_take_until(&line, "]");

	return str_contains(source, " strace.go:") && str_contains(line, ") errno=11 (");
}

uint64_t guest_log_refused_forks(struct guest_log *log)
{
	char chunk[PIPE_CAPACITY];
	ssize_t len = log->fd < 0 ? 0 : read(log->fd, chunk, sizeof(chunk));
	struct str rest = { chunk, len > 0 ? len : 0 };
	uint64_t refusals = 0;

	while (rest.len) {
		struct str piece;
		bool ends_line = str_cut(rest, '\n', &piece, &rest);

		if (log->unfinished.len < PIPE_CAPACITY)
			buf_put_str(&log->unfinished, piece);
		if (!ends_line)
			break;
		refusals += tells_of_refusal(buf_str(&log->unfinished));
		buf_truncate(&log->unfinished, 0);
	}
	return refusals;
}

void guest_log_release(struct guest_log *log)
{
	fd_release(&log->fd);
	buf_release(&log->unfinished);
}
