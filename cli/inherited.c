#include "cli/inherited.h"

#include "base/text/units.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#define USUAL_STACK (8 * MIB)
#define LEAST_STACK (2 * MIB)

/* A closed standard stream would hand its number to the next file that is opened. */
static void occupy_standard_streams(void)
{
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			exit(FAULT_SYSTEM);
}

static bool widen_stacks(struct error *err)
{
	pthread_attr_t for_threads;
	struct rlimit stack;

	pthread_attr_init(&for_threads);
	pthread_attr_setstacksize(&for_threads, USUAL_STACK);
	pthread_setattr_default_np(&for_threads);
	pthread_attr_destroy(&for_threads);
	if (getrlimit(RLIMIT_STACK, &stack) != 0 || stack.rlim_cur >= USUAL_STACK)
		return true;
	stack.rlim_cur = MIN(USUAL_STACK, stack.rlim_max);
	if (setrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur >= LEAST_STACK)
		return true;
	fail(err, FAULT_SYSTEM, "the stack is limited to %s, and imgbuild needs %s",
	     size_format(stack.rlim_max).text, size_format(LEAST_STACK).text);
	return fail_hint(err, "raise the hard limit that `ulimit -Hs` shows");
}

bool inherited_reset(struct error *err)
{
	occupy_standard_streams();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error like a full disk */
	signal(SIGCHLD, SIG_DFL); /* while it is ignored, no child's status is kept */
	return widen_stacks(err);
}
