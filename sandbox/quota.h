/* The limits `disk` and `inodes`: bounds on how much a tmpfs may grow. */
#pragma once

#include "sandbox/limits.h"

#include <pthread.h>

struct quota {
	const char *path;		 /* of the tmpfs; NULL if there is no quota */
	uint64_t blocks, inodes;	 /* the most that may be in use; zero for no limit */
	uint64_t old_blocks, old_inodes; /* the capacity to go back to */
};

/* Mounts an empty tmpfs, which only memory bounds so far. Leaves errno. */
bool quota_mount(const char *path);
/* Where the kernel can, it is then filled and emptied faster, but counts blocks less exactly. */
void quota_use_large_pages(const char *path);

/* Counts from what the tmpfs at @path holds now. */
MUST_CHECK bool quota_impose(struct quota *quota, const char *path, const struct limits *limits,
			     struct error *err);
/* LIMIT_DISK, LIMIT_INODES or LIMIT_NONE. */
enum limit quota_exceeded(const struct quota *quota);

/* A quota that holds from the first join to the last leave. A zeroed one is ready. Thread-safe. */
struct shared_quota {
	pthread_mutex_t mutex;
	unsigned users;
	struct quota quota;
};

/* Leave it even after a failure. */
MUST_CHECK bool shared_quota_join(struct shared_quota *shared, const char *path,
				  const struct limits *limits, struct quota *out,
				  struct error *err);
void shared_quota_leave(struct shared_quota *shared);
