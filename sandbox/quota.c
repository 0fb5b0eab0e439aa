#include "sandbox/quota.h"

#include <inttypes.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#define MOUNT_FLAGS MS_NODEV

bool quota_mount(const char *path)
{
	return mount("imgbuild", path, "tmpfs", MOUNT_FLAGS, "size=90%") == 0;
}

void quota_use_large_pages(const char *path)
{
	mount(NULL, path, NULL, MS_REMOUNT | MOUNT_FLAGS, "huge=within_size");
}

static bool resize(const char *path, uint64_t blocks, uint64_t inodes)
{
	AUTO(arena) scratch = { 0 };

	return mount(NULL, path, NULL, MS_REMOUNT | MOUNT_FLAGS,
		     arena_printf(&scratch, "nr_blocks=%" PRIu64 ",nr_inodes=%" PRIu64, blocks,
				  inodes)) == 0;
}

/*
 * A tmpfs keeps no count of the writes that it refused. So it gets room for one block and one
 * inode more than the limits allow, and their use shows that a command wanted more.
 */
bool quota_impose(struct quota *quota, const char *path, const struct limits *limits,
		  struct error *err)
{
	struct statvfs now;

	if (statvfs(path, &now) != 0)
		return fail_errno(err, "cannot measure %s", path);
	*quota = (struct quota){ path, .old_blocks = now.f_blocks, .old_inodes = now.f_files };
	if (limits->disk)
		quota->blocks = now.f_blocks - now.f_bfree + howmany(limits->disk, now.f_frsize);
	if (limits->inodes)
		quota->inodes = now.f_files - now.f_ffree + limits->inodes;
	return resize(path, quota->blocks ? quota->blocks + 1 : quota->old_blocks,
		      quota->inodes ? quota->inodes + 1 : quota->old_inodes) ||
	       fail_errno(err, "cannot set a quota on %s", path);
}

enum limit quota_exceeded(const struct quota *quota)
{
	struct statvfs now;

	if (!quota->path || statvfs(quota->path, &now) != 0)
		return LIMIT_NONE;
	if (quota->blocks && now.f_blocks - now.f_bfree > quota->blocks)
		return LIMIT_DISK;
	return quota->inodes && now.f_files - now.f_ffree > quota->inodes ? LIMIT_INODES
									  : LIMIT_NONE;
}

bool shared_quota_join(struct shared_quota *shared, const char *path, const struct limits *limits,
		       struct quota *out, struct error *err)
{
	pthread_mutex_lock(&shared->mutex);
	bool holds = shared->users++ || quota_impose(&shared->quota, path, limits, err);

	*out = shared->quota;
	pthread_mutex_unlock(&shared->mutex);
	return holds;
}

void shared_quota_leave(struct shared_quota *shared)
{
	const struct quota *quota = &shared->quota;

	pthread_mutex_lock(&shared->mutex);
	if (!--shared->users && quota->path)
		resize(quota->path, quota->old_blocks, quota->old_inodes);
	pthread_mutex_unlock(&shared->mutex);
}
