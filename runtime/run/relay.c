#include "runtime/run/relay.h"

#include "base/io/file.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

struct pollfd relay_interest(const struct relay *relay)
{
	return relay->len ? (struct pollfd){ .fd = relay->to, .events = POLLOUT }
			  : (struct pollfd){ .fd = relay->from, .events = POLLIN };
}

size_t relay_step(struct relay *relay, uint64_t allowed)
{
	bool is_writing = relay->len;
	ssize_t moved = is_writing ? write(relay->to, relay->pending, relay->len)
				   : read(relay->from, relay->pending, sizeof(relay->pending));

	if (moved < 0 && (errno == EINTR || errno == EAGAIN))
		return 0;
	if (moved <= 0) {
		relay->error_number = is_writing && errno != EPIPE ? errno : 0;
		relay_release(relay);
		return 0;
	}
	if (is_writing) {
		relay->len -= moved;
		memmove(relay->pending, relay->pending + moved, relay->len);
		return 0;
	}
	relay->len = MIN((uint64_t)moved, allowed);
	return moved;
}

void relay_release(struct relay *relay)
{
	fd_release(&relay->from);
	fd_release(&relay->to);
	relay->len = 0;
}
