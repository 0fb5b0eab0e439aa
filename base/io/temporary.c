#include "base/io/temporary.h"

#include "base/io/file.h"
#include "base/text/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".imgbuild-tmp"
#define CREATE_ATTEMPTS 16

/* The list only grows, so a signal handler may walk it at any moment. */
static struct place {
	struct place *next;
	char folder[];
} * _Atomic places;

static void remember_place(const char *folder)
{
	for (const struct place *known = places; known; known = known->next)
		if (streq(known->folder, folder))
			return;
	struct place *place = heap_alloc(sizeof(*place) + strlen(folder) + 1);

	memcpy(place->folder, folder, strlen(folder) + 1);
	while (!atomic_compare_exchange_weak(&places, &place->next, place))
		;
}

size_t temporary_places(const char **out, size_t room)
{
	size_t count = 0;

	for (const struct place *place = places; place && count < room; place = place->next)
		out[count++] = place->folder;
	return count;
}

static int open_folder(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool is_named(int fd, int parent, const char *name)
{
	struct stat held, named;

	return fstat(fd, &held) == 0 && fstatat(parent, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       held.st_ino == named.st_ino;
}

void temporary_sweep(const char *folder)
{
	AUTO_FD parent = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings names;

	if (parent < 0 || !folder_list(&scratch, parent, &names, &ignored))
		return;
	vec_each (name, &names) {
		if (**name != '.' || !ends_with(*name, SUFFIX))
			continue;
		AUTO_FD fd = open_folder(parent, *name);

		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && is_named(fd, parent, *name))
			file_remove_all(parent, *name);
	}
}

bool temporary_create(struct temporary *temporary, const char *path, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *parent = path_parent(&scratch, path);
	char folder[PATH_MAX];

	if (!folder_create(parent, err))
		return false;
	if (!realpath(parent, folder))
		return fail_errno(err, "cannot open %s", parent);
	temporary_sweep(folder);
	remember_place(folder);

	/* Another process's sweep may take the folder before we have locked it. */
	for (int attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
		unsigned long long noise = getpid();

		(void)!getrandom(&noise, sizeof(noise), 0);
		const char *name = path_join(&scratch, folder,
					     arena_printf(&scratch, ".%.200s.%012llx" SUFFIX,
							  path_name(path), noise >> 16));

		if (mkdir(name, 0777) != 0)
			break;
		int fd = open_folder(AT_FDCWD, name);

		/* Where locks do not work at all, nobody can sweep either. */
		if (fd >= 0 && (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
		    is_named(fd, AT_FDCWD, name)) {
			*temporary = (struct temporary){ heap_alloc(strlen(name) + 1), fd };
			memcpy(temporary->path, name, strlen(name) + 1);
			return true;
		}
		fd_release(&fd);
	}
	return fail_errno(err, "cannot write to %s", parent);
}

void temporary_disown(struct temporary *temporary)
{
	fd_release(&temporary->fd);
	free(temporary->path);
	temporary->path = NULL;
}

void temporary_release(struct temporary *temporary)
{
	if (!temporary->path)
		return;
	file_remove_all(AT_FDCWD, temporary->path);
	temporary_disown(temporary);
}
