#include "sandbox/uniform/responder.h"

#include "base/io/file.h"
#include "sandbox/seccomp.h"
#include "sandbox/uniform/listings.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The oldest kernel that can run a sandbox, so that no program expects more than it gets. */
#define KERNEL_RELEASE "5.12.0"
#define KERNEL_VERSION "#1 SMP"
#define MAX_ANSWER MIB

/* From the headers of Linux 6.6 and 6.9. Older kernels refuse them, and are only slower. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, __u64)
#define WAKE_ON_SAME_CPU 1
#define OF_A_THREAD O_EXCL

/* One system call, while its thread waits. */
struct call {
	struct responder *responder;
	struct seccomp_notif request;
	struct seccomp_notif_resp response;
	int memory, folder;
	off_t offset; /* of the folder, before the call */
};

static void call_release(struct call *call)
{
	fd_release(&call->memory);
	fd_release(&call->folder);
}

bool responder_compile(struct arena *arena, struct str *out, struct error *err)
{
	return seccomp_compile_notifying(arena, "getdents getdents64 link linkat uname", out, err);
}

static void leave_to_kernel(struct call *call, int cause)
{
	call->response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	if (cause == EPERM || cause == EACCES || cause == ENOSYS || cause == EMFILE)
		call->responder->denial = cause;
}

static int open_process(pid_t thread)
{
	int process = (int)syscall(SYS_pidfd_open, thread, OF_A_THREAD);
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct str status;

	if (process >= 0 || (process = (int)syscall(SYS_pidfd_open, thread, 0)) >= 0)
		return process;
	const char *path = arena_printf(&scratch, "/proc/%d/status", thread);
	const char *group = file_read(&scratch, path, MIB, &status, &ignored)
				    ? strstr(status.ptr, "\nTgid:")
				    : NULL;

	return group ? (int)syscall(SYS_pidfd_open, strtol(strchr(group, ':') + 1, NULL, 10), 0)
		     : -1;
}

/* Call it last. If the call still waits, its thread's number has not passed to another. */
static bool open_memory(struct call *call)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", call->request.pid);
	call->memory = open(path, O_WRONLY | O_CLOEXEC);
	return call->memory >= 0 && ioctl(call->responder->listener, SECCOMP_IOCTL_NOTIF_ID_VALID,
					  &call->request.id) == 0;
}

static int write_answer(const struct call *call, uint64_t address, const void *bytes, size_t len)
{
	return !len || pwrite(call->memory, bytes, len, (off_t)address) == (ssize_t)len ? 0
											: EFAULT;
}

static void answer_uname(struct call *call)
{
	struct utsname host, fixed = { .sysname = "Linux",
				       .nodename = "localhost",
				       .release = KERNEL_RELEASE,
				       .version = KERNEL_VERSION };

	if (uname(&host) != 0 || !open_memory(call)) {
		leave_to_kernel(call, errno);
		return;
	}
	memcpy(fixed.machine, host.machine, sizeof(fixed.machine));
	call->response.error =
		-write_answer(call, call->request.data.args[0], &fixed, sizeof(fixed));
}

static bool open_folder(struct call *call)
{
	AUTO_FD process = open_process((pid_t)call->request.pid);
	struct statfs filesystem;
	struct stat info;

	if (process >= 0)
		call->folder =
			(int)syscall(SYS_pidfd_getfd, process, (int)call->request.data.args[0], 0);
	if (call->folder < 0 || fstatfs(call->folder, &filesystem) != 0 ||
	    fstat(call->folder, &info) != 0)
		return false;
	errno = 0;
	/* What /proc lists depends on who asks. */
	if (filesystem.f_type == PROC_SUPER_MAGIC || !S_ISDIR(info.st_mode))
		return false;
	call->offset = lseek(call->folder, 0, SEEK_CUR);
	return call->offset >= 0;
}

static void answer_getdents(struct call *call, struct listings *listings)
{
	const struct seccomp_data *data = &call->request.data;
	AUTO(buf) entries = { 0 };

	if (!open_folder(call) || !open_memory(call)) {
		leave_to_kernel(call, errno);
		fd_release(&call->folder);
		return;
	}
	off_t next = call->offset;
	int failure = listings_read(listings, call->folder, &next,
				    data->nr == SYS_getdents64 ? DIRENT_64 : DIRENT_OLD,
				    MIN((uint32_t)data->args[2], MAX_ANSWER), &entries);

	if (!failure)
		failure = write_answer(call, data->args[1], entries.data, entries.len);
	if (lseek(call->folder, failure ? call->offset : next, SEEK_SET) < 0)
		failure = errno;
	call->response.error = -failure;
	call->response.val = failure ? 0 : (int64_t)entries.len;
}

static void answer(struct responder *responder, struct listings *listings)
{
	AUTO(call) call = { .responder = responder, .memory = -1, .folder = -1 };

	if (ioctl(responder->listener, SECCOMP_IOCTL_NOTIF_RECV, &call.request) != 0)
		return;
	call.response.id = call.request.id;
	if (call.request.data.nr == SYS_uname) {
		answer_uname(&call);
	} else if (call.request.data.nr == SYS_linkat || call.request.data.nr == SCMP_SYS(link)) {
		responder->has_seen_link = true;
		leave_to_kernel(&call, 0);
	} else {
		answer_getdents(&call, listings);
	}
	/* Before Linux 5.19 a signal can take the call back, and it is then made again. */
	if (ioctl(responder->listener, SECCOMP_IOCTL_NOTIF_SEND, &call.response) != 0 &&
	    call.folder >= 0)
		lseek(call.folder, call.offset, SEEK_SET);
}

static void *respond(void *context)
{
	struct responder *responder = context;
	AUTO(listings) listings = { 0 };

	for (;;) {
		struct pollfd events[] = { { .fd = responder->listener, .events = POLLIN },
					   { .fd = responder->stop, .events = POLLIN } };

		poll(events, ARRAY_LEN(events), -1);
		if (events[1].revents || events[0].revents & POLLHUP)
			return NULL;
		if (events[0].revents & POLLIN)
			answer(responder, &listings);
	}
}

bool responder_start(struct responder *responder, int listener, struct error *err)
{
	responder->listener = listener;
	responder->stop = eventfd(0, EFD_CLOEXEC);
	ioctl(listener, SET_LISTENER_FLAGS, WAKE_ON_SAME_CPU);
	if (responder->stop >= 0)
		errno = pthread_create(&responder->thread, NULL, respond, responder);
	responder->is_running = responder->stop >= 0 && !errno;
	if (responder->is_running)
		return true;
	fail_errno(err, "cannot start a thread for the sandbox");
	fd_release(&responder->listener);
	fd_release(&responder->stop);
	return false;
}

bool responder_has_answered_all(const struct responder *responder)
{
	return responder->is_running && !responder->denial;
}

void responder_release(struct responder *responder)
{
	if (!responder->is_running)
		return;
	eventfd_write(responder->stop, 1);
	pthread_join(responder->thread, NULL);
	fd_release(&responder->listener);
	fd_release(&responder->stop);
	responder->is_running = false;
}
