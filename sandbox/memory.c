#include "sandbox/memory.h"

#include "base/memory/vec.h"
#include "base/text/path.h"
#include "sandbox/cgroup_home.h"

#include <fcntl.h>
#include <sys/param.h>

static uint64_t number_in(struct arena *arena, const char *path, const char *label)
{
	const char *at = strstr(cgroup_file_read(arena, AT_FDCWD, path).ptr, label);
	struct str rest = str_from(at ? at + strlen(label) : ""), word;
	uint64_t number;

	return str_next_word(&rest, &word) && str_to_uint(word, 10, &number) ? number : UINT64_MAX;
}

static uint64_t cgroup_limit(struct arena *arena)
{
	const struct str membership = cgroup_file_read(arena, AT_FDCWD, "/proc/self/cgroup");
	const struct str mounts = cgroup_file_read(arena, AT_FDCWD, "/proc/self/mountinfo");
	const struct strings names = STRINGS("memory.max", "memory.high", "memory.limit_in_bytes");
	struct cgroup_home home;
	uint64_t least = UINT64_MAX;

	if (!cgroup_home_locate(arena, membership, mounts, "memory", &home))
		return least;
	for (const char *group = home.path; strlen(group) > 1; group = path_parent(arena, group)) {
		vec_each (name, &names) {
			uint64_t limit = number_in(arena, path_join(arena, group, *name), "");

			least = MIN(least, limit);
		}
	}
	/* Version 1 also tells of the groups above those that a container sees. */
	uint64_t inherited = number_in(arena, path_join(arena, home.path, "memory.stat"),
				       "hierarchical_memory_limit");

	return MIN(least, inherited);
}

uint64_t memory_available(void)
{
	AUTO(arena) scratch = { 0 };
	uint64_t unused = number_in(&scratch, "/proc/meminfo", "MemAvailable:") * KIB;
	uint64_t limit = cgroup_limit(&scratch);

	return MIN(unused, limit);
}
