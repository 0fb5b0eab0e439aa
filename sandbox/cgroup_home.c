#include "sandbox/cgroup_home.h"

#include "base/io/file.h"
#include "base/text/path.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_LEAF "imgbuild"

/* A process is in one group, so this belongs to all its threads. */
static struct {
	pthread_mutex_t mutex;
	unsigned users;
	struct arena arena;
	struct str membership;	/* from before any move */
	const char *vacated;	/* the group that this process moved down from, or NULL */
	struct strings enabled; /* the controllers that it then turned on there */
} shared = { PTHREAD_MUTEX_INITIALIZER };

struct str cgroup_file_read(struct arena *arena, int group, const char *name)
{
	AUTO_FD file = openat(group, name, O_RDONLY | O_CLOEXEC);
	AUTO(error) ignored = { 0 };
	struct str text;

	return file >= 0 && fd_read_all(arena, file, 64 * MIB, &text, &ignored) ? text
										: str_from("");
}

bool cgroup_file_write(int group, const char *name, const char *fmt, ...)
{
	AUTO(arena) scratch = { 0 };
	va_list args;

	va_start(args, fmt);
	const char *text = arena_vprintf(&scratch, fmt, args);

	va_end(args);
	AUTO_FD file = openat(group, name, O_WRONLY | O_CLOEXEC);

	return file >= 0 && write(file, text, strlen(text)) >= 0;
}

static bool lists(struct str list, char separator, const char *name)
{
	for (struct str item; str_next(&list, separator, &item);)
		if (str_is(str_trim(item), name))
			return true;
	return false;
}

/* Lines are "ID:CONTROLLERS:PATH". A NULL @controller means the unified hierarchy. */
static const char *own_group(struct arena *arena, struct str membership, const char *controller)
{
	for (struct str line, id, controllers, path; str_next_line(&membership, &line);)
		if (str_cut(line, ':', &id, &line) && str_cut(line, ':', &controllers, &path) &&
		    (controller ? lists(controllers, ',', controller) : str_is(id, "0")))
			return str_dup(arena, path);
	return NULL;
}

static struct str word_at(struct str line, size_t index)
{
	struct str word = { 0 };

	for (size_t i = 0; i <= index; i++)
		if (!str_next_word(&line, &word))
			return str_from("");
	return word;
}

/* A container's mount often shows only its own part of the hierarchy. See proc_pid_mountinfo(5). */
static const char *mounted_at(struct arena *arena, struct str mounts, const char *controller,
			      const char *group)
{
	const char *found = NULL;

	for (struct str line; group && str_next_line(&mounts, &line);) {
		struct str filesystem = str_from(strstr(str_dup(arena, line), " - "));
		const char *root = str_dup(arena, word_at(line, 3));

		if (!str_is(word_at(filesystem, 1), controller ? "cgroup" : "cgroup2") ||
		    (controller && !lists(word_at(filesystem, 3), ',', controller)) ||
		    !path_is_within(group, root))
			continue;
		found = arena_printf(arena, "%.*s%s", STR_ARG(word_at(line, 4)),
				     streq(group, root) ? ""
							: group + strlen(root) - streq(root, "/"));
	}
	return found;
}

bool cgroup_home_locate(struct arena *arena, struct str membership, struct str mounts,
			const char *controller, struct cgroup_home *out)
{
	const char *group = own_group(arena, membership, controller);

	out->is_v2 = !group;
	out->path = group ? mounted_at(arena, mounts, controller, group)
			  : mounted_at(arena, mounts, NULL, own_group(arena, membership, NULL));
	return out->path;
}

static bool vacate(struct arena *arena, int home, const char *path, struct error *err)
{
	if (shared.vacated || faccessat(home, "cgroup.type", F_OK, 0) != 0) /* the root is exempt */
		return true;
	if (!str_is(cgroup_file_read(arena, home, "cgroup.procs"),
		    arena_printf(arena, "%d\n", getpid())))
		return fail(err, FAULT_SYSTEM, "other processes share the cgroup %s", path);
	if (mkdirat(home, OWN_LEAF, 0755) != 0)
		return fail_errno(err, "cannot make a cgroup in %s", path);
	shared.vacated = arena_strdup(&shared.arena, path);
	return cgroup_file_write(home, OWN_LEAF "/cgroup.procs", "0") ||
	       fail_errno(err, "cannot move beneath the cgroup %s", path);
}

static bool pass_down(struct arena *arena, const char *path, const char *controller,
		      struct error *err)
{
	AUTO_FD home = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	/* Version 2 counts processor time in every group. */
	if (streq(controller, "cpuacct") ||
	    lists(cgroup_file_read(arena, home, "cgroup.subtree_control"), ' ', controller))
		return true;
	if (!lists(cgroup_file_read(arena, home, "cgroup.controllers"), ' ', controller))
		return fail(err, FAULT_SYSTEM, "the cgroup %s has no %s controller", path,
			    controller);
	if (!vacate(arena, home, path, err))
		return false;
	strings_push(&shared.arena, &shared.enabled, controller);
	return cgroup_file_write(home, "cgroup.subtree_control", "+%s", controller) ||
	       fail_errno(err, "cannot use the %s controller beneath %s", controller, path);
}

static bool prepare(struct arena *arena, const char *controller, struct cgroup_home *out,
		    struct error *err)
{
	struct str mounts = cgroup_file_read(arena, AT_FDCWD, "/proc/self/mountinfo");

	if (!shared.membership.ptr)
		shared.membership = cgroup_file_read(&shared.arena, AT_FDCWD, "/proc/self/cgroup");
	if (!cgroup_home_locate(arena, shared.membership, mounts, controller, out))
		return fail(err, FAULT_SYSTEM, "no cgroup with the %s controller is mounted",
			    controller);
	return !out->is_v2 || pass_down(arena, out->path, controller, err);
}

bool cgroup_home_enter(struct arena *arena, const char *controller, struct cgroup_home *out,
		       struct error *err)
{
	pthread_mutex_lock(&shared.mutex);
	shared.users++;
	bool prepared = prepare(arena, controller, out, err);

	pthread_mutex_unlock(&shared.mutex);
	if (!prepared)
		cgroup_home_leave();
	return prepared;
}

static void move_back(void)
{
	AUTO_FD home = open(shared.vacated, O_PATH | O_DIRECTORY | O_CLOEXEC);

	vec_each (controller, &shared.enabled)
		cgroup_file_write(home, "cgroup.subtree_control", "-%s", *controller);
	cgroup_file_write(home, "cgroup.procs", "0");
	unlinkat(home, OWN_LEAF, AT_REMOVEDIR);
}

void cgroup_home_leave(void)
{
	pthread_mutex_lock(&shared.mutex);
	if (!--shared.users) {
		if (shared.vacated)
			move_back();
		arena_release(&shared.arena);
		shared.membership = (struct str){ 0 };
		shared.vacated = NULL;
		shared.enabled = (struct strings){ 0 };
	}
	pthread_mutex_unlock(&shared.mutex);
}
