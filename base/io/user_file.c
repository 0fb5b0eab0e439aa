#include "base/io/user_file.h"

#include "base/io/temporary.h"
#include "base/text/path.h"
#include "base/text/suggest.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read_input(struct arena *arena, const char *path, uint64_t max_size, struct str *out,
		     struct error *err)
{
	if (file_is_folder(path)) {
		fail(err, FAULT_INPUT, "%s is a folder", path);
		return fail_hint(err, "name a file");
	}
	int cause = access(path, F_OK) == 0 ? 0 : errno;

	if (cause == ENAMETOOLONG || cause == ELOOP) {
		fail(err, FAULT_INPUT, "%s names no file: %s", path, strerror(cause));
		return fail_hint(err, "check the path");
	}
	if (cause == ENOENT || cause == ENOTDIR) {
		const char *near = suggest_file(arena, path);

		fail(err, FAULT_INPUT, "%s does not exist", path);
		return near ? fail_hint(err, "did you mean %s?", near)
			    : fail_hint(err, "check the path");
	}
	return file_read(arena, path, max_size, out, err);
}

bool file_replace(const char *path, struct str content, struct error *err)
{
	AUTO(temporary) folder = { 0 };
	AUTO(arena) scratch = { 0 };
	struct stat info;

	/* Root may rename over /dev/null. */
	if (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
		return fail(err, FAULT_INPUT, "cannot replace %s: it is not a regular file", path);
	if (!temporary_create(&folder, path, err))
		return false;
	const char *temporary = path_join(&scratch, folder.path, "new");

	if (!file_write_new(temporary, content, 0666, true, err))
		return fail_within(err, "%s", path);
	return rename(temporary, path) == 0 || fail_errno(err, "cannot replace %s", path);
}
