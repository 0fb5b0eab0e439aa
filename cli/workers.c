#include "cli/workers.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "cli/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define TASKS_PER_CHILD 32

struct child {
	pid_t pid; /* zero while the place is free */
	size_t task, tasks_given;
};

/* The parent sends a task's number, and the child answers with a size and that much JSON. */
struct dispatcher {
	const struct workers *workers;
	struct child *children;
	struct pollfd *sockets;
	size_t next_task, running;
};

static bool receive(int socket, void *bytes, size_t size)
{
	for (ssize_t got = 0; size; size -= got, bytes = (char *)bytes + got) {
		got = TEMP_FAILURE_RETRY(read(socket, bytes, size));
		if (got <= 0)
			return false;
	}
	return true;
}

__attribute__((noreturn)) static void serve(const struct workers *workers, int socket, pid_t parent)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(FAULT_SYSTEM);
	interrupt_install_in_child();
	workers->begin(workers->context);
	for (size_t task; receive(socket, &task, sizeof(task));) {
		AUTO_JSON result = workers->run(workers->context, task);
		AUTO(arena) scratch = { 0 };
		AUTO(error) ignored = { 0 };
		const struct str text = json_print(&scratch, result);

		if (!fd_write_all(socket, &text.len, sizeof(text.len), &ignored) ||
		    !fd_write_all(socket, text.ptr, text.len, &ignored))
			break;
	}
	workers->end(workers->context);
	exit(0);
}

static bool start_child(struct dispatcher *self, size_t place, struct error *err)
{
	pid_t parent = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return fail_errno(err, "cannot start a worker");
	AUTO_FD theirs = ends[1];

	self->sockets[place] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
	fflush(NULL);
	pid_t pid = fork();

	if (pid < 0)
		return fail_errno(err, "cannot start a worker");
	if (pid == 0) {
		for (size_t i = 0; i < self->workers->most; i++)
			fd_release(&self->sockets[i].fd);
		serve(self->workers, theirs, parent);
	}
	self->children[place] = (struct child){ .pid = pid };
	self->running++;
	return true;
}

static int stop_child(struct dispatcher *self, size_t place)
{
	fd_release(&self->sockets[place].fd);
	int status = process_wait(self->children[place].pid);

	self->children[place].pid = 0;
	self->running--;
	return status;
}

/* A child that has died is noticed when its answer is awaited. */
static bool give_task(struct dispatcher *self, size_t place, struct error *err)
{
	struct child *child = &self->children[place];
	bool has_more = self->next_task < self->workers->task_count;
	AUTO(error) ignored = { 0 };

	if (child->pid && (!has_more || child->tasks_given == TASKS_PER_CHILD))
		stop_child(self, place);
	if (!has_more)
		return true;
	if (!child->pid && !start_child(self, place, err))
		return false;
	child->task = self->next_task++;
	child->tasks_given++;
	(void)!fd_write_all(self->sockets[place].fd, &child->task, sizeof(child->task), &ignored);
	return true;
}

static void take_answer(struct dispatcher *self, size_t place)
{
	int socket = self->sockets[place].fd, status = 0;
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	cJSON *result = NULL;
	size_t size = 0;
	bool is_answered = receive(socket, &size, sizeof(size));
	char *text = arena_alloc(&scratch, is_answered ? size + 1 : 1);

	if (!is_answered || !receive(socket, text, size) ||
	    !json_parse((struct str){ text, size }, &result, &ignored))
		status = stop_child(self, place);
	self->workers->take(self->workers->context, self->children[place].task, result, status);
}

static bool dispatch(struct dispatcher *self, struct error *err)
{
	for (size_t i = 0; i < self->workers->most; i++)
		if (!give_task(self, i, err))
			return false;
	while (self->running) {
		if (TEMP_FAILURE_RETRY(poll(self->sockets, self->workers->most, -1)) < 0)
			return fail_errno(err, "cannot wait for the workers");
		for (size_t i = 0; i < self->workers->most; i++) {
			if (!self->sockets[i].revents)
				continue;
			take_answer(self, i);
			if (!give_task(self, i, err))
				return false;
		}
	}
	return true;
}

bool workers_run(const struct workers *workers, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct dispatcher self = { .workers = workers,
				   .children = arena_array(&scratch, struct child, workers->most),
				   .sockets = arena_array(&scratch, struct pollfd, workers->most) };

	for (size_t i = 0; i < workers->most; i++)
		self.sockets[i].fd = -1;
	bool is_done = dispatch(&self, err);

	for (size_t i = 0; i < workers->most; i++) {
		if (self.children[i].pid)
			stop_child(&self, i);
		fd_release(&self.sockets[i].fd);
	}
	return is_done;
}
