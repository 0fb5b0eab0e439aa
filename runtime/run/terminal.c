#include "runtime/run/terminal.h"

#include "base/io/file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool terminal_listen(struct terminal *terminal, const char *bundle, struct error *err)
{
	AUTO_FD folder = open(bundle, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	/* The folder's own path may be too long for an address. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" TERMINAL_SOCKET,
		 folder);
	terminal->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (folder < 0 || terminal->listener < 0)
		return fail_errno(err, "cannot make a socket for the terminal");
	return (bind(terminal->listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		listen(terminal->listener, 1) == 0) ||
	       fail_errno(err, "cannot listen for the terminal");
}

/* Negative if the message has none. */
static int receive_descriptor(int connection)
{
	char name[256];
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ .iov_base = name,
							      .iov_len = sizeof(name) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	int fd = -1;

	if (recvmsg(connection, &message, MSG_CMSG_CLOEXEC) < 0)
		return -1;
	const struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	if (header && header->cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

bool terminal_accept(struct terminal *terminal, int outer, int ending, struct error *err)
{
	struct pollfd events[] = { { .fd = terminal->listener, .events = POLLIN },
				   { .fd = ending, .events = POLLIN } };

	if (poll(events, ARRAY_LEN(events), -1) < 0)
		return fail_errno(err, "cannot wait for the terminal");
	if (!events[0].revents)
		return true;
	AUTO_FD connection = accept4(terminal->listener, NULL, NULL, SOCK_CLOEXEC);

	terminal->master = receive_descriptor(connection);
	if (terminal->master < 0)
		return true;
	if (fcntl(terminal->master, F_SETFL, O_NONBLOCK) != 0 ||
	    tcgetattr(outer, &terminal->saved) != 0)
		return fail_errno(err, "cannot set up the terminal");
	struct termios raw = terminal->saved;

	cfmakeraw(&raw);
	terminal->outer = outer;
	terminal_follow_size(terminal);
	return tcsetattr(outer, TCSANOW, &raw) == 0 ||
	       fail_errno(err, "cannot set up the terminal");
}

void terminal_follow_size(const struct terminal *terminal)
{
	struct winsize size;

	/* The kernel signals the command only if this is a change. */
	if (terminal->outer >= 0 && ioctl(terminal->outer, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

void terminal_release(struct terminal *terminal)
{
	if (terminal->outer >= 0)
		tcsetattr(terminal->outer, TCSANOW, &terminal->saved);
	fd_release(&terminal->master);
	fd_release(&terminal->listener);
}
