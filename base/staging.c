#include "base/staging.h"

#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

bool staging_check_target(const char *target, struct error *err)
{
	AUTO_FD folder = open(target, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	struct strings names;

	if (folder < 0 && errno == ENOENT)
		return true;
	if (folder >= 0 && folder_list(&scratch, folder, &names, err) &&
	    (!names.len || strings_contain(&names, OUTPUT_MARKER)))
		return true;
	fail(err, FAULT_SYSTEM, "%s exists, and imgbuild did not write it", target);
	return fail_hint(err, "move it away, or choose another folder with -o");
}

bool staging_begin(struct staging *staging, const char *target, struct error *err)
{
	struct arena *arena = &staging->arena;
	struct str name = str_from(target);
	char real[PATH_MAX];

	while (name.len > 1 && str_eat_suffix(&name, "/"))
		;
	staging->target = realpath(target, real) ? arena_strdup(arena, real) : str_dup(arena, name);
	if (!staging_check_target(target, err))
		return false;
	staging->path = file_temporary_name(arena, staging->target);
	return folder_create(staging->path, err) &&
	       file_create(path_join(arena, staging->path, OUTPUT_MARKER),
			   str_from("imgbuild wrote this folder, and may replace it.\n"), 0666,
			   err);
}

bool staging_commit(struct staging *staging, struct error *err)
{
	if (rename(staging->path, staging->target) == 0)
		return true;
	if (errno != ENOTEMPTY && errno != EEXIST)
		return fail_errno(err, "cannot create %s", staging->target);
	return staging_check_target(staging->target, err) &&
	       (renameat2(AT_FDCWD, staging->path, AT_FDCWD, staging->target, RENAME_EXCHANGE) ==
			0 ||
		fail_errno(err, "cannot replace %s", staging->target));
}

void staging_release(struct staging *staging)
{
	if (staging->path)
		file_remove_all(AT_FDCWD, staging->path);
	arena_release(&staging->arena);
	*staging = (struct staging){ 0 };
}
