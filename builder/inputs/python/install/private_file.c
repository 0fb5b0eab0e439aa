#include "builder/inputs/python/install/private_file.h"

#include "base/io/file.h"
#include "base/text/units.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

bool private_file_take(const struct sandbox *sandbox, const char *path, uint64_t max_size,
		       struct sink sink, struct error *err)
{
	AUTO_FD root = open(sandbox->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_FD file = file_open_under(root, path, O_RDWR | O_NONBLOCK, 0, RESOLVE_IN_ROOT);
	struct stat info;

	if (file < 0 || fstat(file, &info) != 0 || !S_ISREG(info.st_mode))
		return fail(err, FAULT_STEP, "the command left no result");
	if ((uint64_t)info.st_size > max_size)
		return fail(err, FAULT_STEP, "the result is larger than the limit of %s",
			    size_format(max_size).text);
	return fd_stream(file, 0, info.st_size, sink, err) &&
	       (ftruncate(file, 0) == 0 || fail_errno(err, "cannot empty %s in the sandbox", path));
}
