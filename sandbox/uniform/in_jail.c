#include "sandbox/uniform/in_jail.h"

#include "sandbox/jail_extras.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WAIT_KILLABLE (1UL << 5) /* Linux 5.19: a call that is being answered ignores signals */

static int load_with_listener(struct str filter)
{
	const struct sock_fprog program = { .len = filter.len / sizeof(struct sock_filter),
					    .filter = (struct sock_filter *)filter.ptr };
	const unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;
	long listener =
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE, &program);

	if (listener < 0 && errno == EINVAL)
		listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
	return (int)listener;
}

bool jail_hand_over_calls(struct str filter, int channel)
{
	int listener = load_with_listener(filter);

	/* A chroot may lack the capability that makes this unnecessary. */
	if (listener < 0 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
		listener = load_with_listener(filter);
	return listener < 0 ? write(channel, "", 1) == 1
			    : jail_send_descriptors(&listener, 1, channel);
}

/*
 * The kernel's and systemd's defaults, where those do not follow the size of memory. A hard limit
 * is that of the host if that is lower, which is what `varied` stands in for.
 */
static const struct {
	int resource;
	rlim_t soft, hard, varied;
} limits[] = {
	{ RLIMIT_AS, RLIM_INFINITY, RLIM_INFINITY, RLIM_INFINITY },
	{ RLIMIT_CPU, RLIM_INFINITY, RLIM_INFINITY, RLIM_INFINITY },
	{ RLIMIT_DATA, RLIM_INFINITY, RLIM_INFINITY, RLIM_INFINITY },
	{ RLIMIT_FSIZE, RLIM_INFINITY, RLIM_INFINITY, RLIM_INFINITY },
	{ RLIMIT_MEMLOCK, 64 * KIB, 64 * KIB, 64 * KIB },
	{ RLIMIT_NICE, 0, 0, 0 },
	{ RLIMIT_NOFILE, 65536, 524288, 131072 },
	{ RLIMIT_RTPRIO, 0, 0, 0 },
	{ RLIMIT_SIGPENDING, 1024, 1024, 1024 },
	{ RLIMIT_STACK, 8 * MIB, RLIM_INFINITY, GIB },
};

void jail_fix_resource_limits(bool are_varied, bool has_own_open_files)
{
	struct rlimit limit;

	for (size_t i = 0; i < ARRAY_LEN(limits); i++) {
		if (limits[i].resource == RLIMIT_NOFILE && has_own_open_files)
			continue;
		getrlimit(limits[i].resource, &limit);
		limit.rlim_max =
			MIN(limit.rlim_max, are_varied ? limits[i].varied : limits[i].hard);
		limit.rlim_cur = MIN(limit.rlim_max, limits[i].soft);
		setrlimit(limits[i].resource, &limit);
	}
	/* This one counts the user's processes outside too, so no fixed number is safe. */
	if (are_varied && getrlimit(RLIMIT_NPROC, &limit) == 0) {
		limit.rlim_cur = MIN(limit.rlim_cur, INT32_MAX) - 1;
		setrlimit(RLIMIT_NPROC, &limit);
	}
}

void jail_fix_addresses(void)
{
	personality(ADDR_NO_RANDOMIZE);
}

void jail_give_up_a_processor(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 || CPU_COUNT(&allowed) < 2)
		return;
	CPU_CLR(sched_getcpu(), &allowed);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}
