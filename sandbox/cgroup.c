#include "sandbox/cgroup.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "sandbox/cgroup_home.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#define PREFIX "imgbuild-"
#define MOST_PIDS 4194304 /* that the kernel can number, and so accepts as a limit */
#define REMOVAL_ATTEMPTS 500
#define REMOVAL_PAUSE_US 10000

struct cgroup_folder {
	struct cgroup_home home;
	const char *path;
	int fd; /* locked while this process lives */
};

static const char *const controllers[LIMIT_COUNT] = {
	[LIMIT_CPU_TIME] = "cpuacct",
	[LIMIT_CPUS] = "cpu",
	[LIMIT_MEMORY] = "memory",
	[LIMIT_PROCESSES] = "pids",
};

bool cgroup_handles(enum limit limit)
{
	return controllers[limit];
}

/* An unlocked group belongs to a process that was killed. The kernel removes only empty ones. */
static void sweep_abandoned(struct arena *arena, int home)
{
	AUTO(error) ignored = { 0 };
	struct strings names;

	if (!folder_list(arena, home, &names, &ignored))
		return;
	vec_each (name, &names) {
		if (!starts_with(*name, PREFIX))
			continue;
		AUTO_FD group = openat(home, *name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (group >= 0 && flock(group, LOCK_EX | LOCK_NB) == 0)
			unlinkat(home, *name, AT_REMOVEDIR);
	}
}

static bool create_folder(struct arena *arena, struct cgroup_folder *folder, struct error *err)
{
	AUTO_FD home = open(folder->home.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Held until ours is locked, so that no other process takes it for abandoned. */
	flock(home, LOCK_EX);
	sweep_abandoned(arena, home);
	folder->path = mkdtemp(path_join(arena, folder->home.path, PREFIX "XXXXXX"));
	folder->fd = folder->path ? open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	bool created = (folder->fd >= 0 && flock(folder->fd, LOCK_EX) == 0) ||
		       fail_errno(err, "cannot make a cgroup in %s", folder->home.path);

	flock(home, LOCK_UN); /* a child that another thread started may share the descriptor */
	return created;
}

static bool find_folder(struct cgroup *cgroup, const char *controller, struct cgroup_folder **out,
			struct error *err)
{
	struct cgroup_folder *folder = arena_new(&cgroup->arena, struct cgroup_folder);

	if (!cgroup_home_enter(&cgroup->arena, controller, &folder->home, err))
		return false;
	*out = NULL;
	vec_each (made, &cgroup->folders)
		if (streq((*made)->home.path, folder->home.path))
			*out = *made;
	if (*out || !create_folder(&cgroup->arena, folder, err)) {
		cgroup_home_leave();
		return *out;
	}
	vec_push(&cgroup->arena, &cgroup->folders, folder);
	*out = folder;
	return true;
}

static bool set(const struct cgroup_folder *folder, const char *name, uint64_t value)
{
	return cgroup_file_write(folder->fd, name, "%" PRIu64, value);
}

/* Swap would stretch the limit. Its files are missing where the kernel does not count it. */
static bool limit_memory(const struct cgroup_folder *folder, uint64_t bytes)
{
	if (folder->home.is_v2) {
		set(folder, "memory.swap.max", 0);
		return set(folder, "memory.max", bytes);
	}
	set(folder, "memory.oom_control", 0); /* kill, even if the parent's processes would wait */
	return set(folder, "memory.limit_in_bytes", bytes) &&
	       (set(folder, "memory.memsw.limit_in_bytes", bytes) ||
		set(folder, "memory.swappiness", 0));
}

static bool apply(const struct cgroup_folder *folder, enum limit limit, uint64_t value)
{
	switch (limit) {
	case LIMIT_MEMORY:
		return limit_memory(folder, value);
	case LIMIT_PROCESSES:
		return set(folder, "pids.max", MIN(value, MOST_PIDS));
	case LIMIT_CPUS: /* a new group has the default period */
		return set(folder, folder->home.is_v2 ? "cpu.max" : "cpu.cfs_quota_us",
			   value * (CPU_PERIOD_US / 1000));
	default:
		return true;
	}
}

bool cgroup_limit(struct cgroup *cgroup, enum limit limit, uint64_t value, struct error *err)
{
	struct cgroup_folder *folder;

	if (!find_folder(cgroup, controllers[limit], &folder, err))
		return false;
	if (!apply(folder, limit, value))
		return fail_errno(err, "the cgroup %s refuses it", folder->home.path);
	cgroup->holding[limit] = folder;
	return true;
}

bool cgroup_add(const struct cgroup *cgroup, int pid, struct error *err)
{
	vec_each (folder, &cgroup->folders)
		if (!set(*folder, "cgroup.procs", pid))
			return fail_errno(err, "cannot move a process into %s", (*folder)->path);
	return true;
}

/* A number in a group's file: the one after @key, or with no key the only one. */
struct counter {
	const char *file, *key;
	uint64_t per_unit;
};

static uint64_t read_counter(const struct cgroup_folder *folder, struct counter v1,
			     struct counter v2)
{
	AUTO(arena) scratch = { 0 };
	uint64_t number;

	if (!folder)
		return 0;
	const struct counter *counter = folder->home.is_v2 ? &v2 : &v1;
	struct str rest = cgroup_file_read(&scratch, folder->fd, counter->file), word;

	while (counter->key && str_next_word(&rest, &word) && !str_is(word, counter->key))
		continue;
	return str_next_word(&rest, &word) && str_to_uint(word, 10, &number)
		       ? number / (counter->per_unit ?: 1)
		       : 0;
}

/* The kernel counts a kill here even when it was the host, or a group above, that ran out. */
uint64_t cgroup_memory_kills(const struct cgroup *cgroup)
{
	const struct cgroup_folder *folder = cgroup->holding[LIMIT_MEMORY];
	const struct counter own_limit = { "memory.events", "oom" };
	uint64_t kills = read_counter(folder, (struct counter){ "memory.oom_control", "oom_kill" },
				      (struct counter){ "memory.events", "oom_kill" });

	if (!kills || read_counter(folder, (struct counter){ "memory.failcnt" }, own_limit))
		return kills;
	return read_counter(folder, (struct counter){ "memory.memsw.failcnt" }, own_limit) ? kills
											   : 0;
}

uint64_t cgroup_refused_forks(const struct cgroup *cgroup)
{
	const struct counter events = { "pids.events", "max" };

	return read_counter(cgroup->holding[LIMIT_PROCESSES], events, events);
}

uint64_t cgroup_cpu_milliseconds(const struct cgroup *cgroup)
{
	return read_counter(cgroup->holding[LIMIT_CPU_TIME],
			    (struct counter){ "cpuacct.usage", NULL, 1000000 },
			    (struct counter){ "cpu.stat", "usage_usec", 1000 });
}

uint64_t cgroup_peak_memory(const struct cgroup *cgroup)
{
	return read_counter(cgroup->holding[LIMIT_MEMORY],
			    (struct counter){ "memory.max_usage_in_bytes" },
			    (struct counter){ "memory.peak" });
}

static void kill_members(const struct cgroup_folder *folder)
{
	AUTO(arena) scratch = { 0 };
	struct str rest = cgroup_file_read(&scratch, folder->fd, "cgroup.procs"), word;
	uint64_t pid;

	while (str_next_word(&rest, &word))
		if (str_to_uint(word, 10, &pid) && pid) /* zero is one that we cannot see */
			kill((pid_t)pid, SIGKILL);
}

static void remove_folder(struct cgroup_folder *folder)
{
	for (int i = 0; rmdir(folder->path) != 0 && errno == EBUSY && i < REMOVAL_ATTEMPTS; i++) {
		kill_members(folder);
		usleep(REMOVAL_PAUSE_US);
	}
	fd_release(&folder->fd);
	cgroup_home_leave();
}

void cgroup_release(struct cgroup *cgroup)
{
	vec_each (folder, &cgroup->folders)
		remove_folder(*folder);
	arena_release(&cgroup->arena);
	*cgroup = (struct cgroup){ 0 };
}
