/* The sandbox's filesystem. sandbox_run.c runs commands in it. */
#include "sandbox/sandbox.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "sandbox/emulator.h"
#include "sandbox/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Room to leave in memory for what the commands add, beyond the tree's own size. */
#define GROWTH_ALLOWANCE (2 * GIB)

/* The sandbox supplies these, whatever the tree holds there. */
#define SUPPLIED_FOLDERS "/dev", "/proc", SANDBOX_PRIVATE

static uint64_t number_in(struct arena *arena, const char *path, const char *label)
{
	AUTO(error) ignored = { 0 };
	struct str text, word;
	uint64_t number;

	if (!file_read(arena, path, MIB, &text, &ignored) || !strstr(text.ptr, label))
		return UINT64_MAX;
	text = str_from(strstr(text.ptr, label) + strlen(label));
	return str_next_word(&text, &word) && str_to_uint(word, 10, &number) ? number : UINT64_MAX;
}

/* In a container, the root of the cgroup mount is the container's own group. */
static uint64_t available_memory(struct arena *arena)
{
	const uint64_t bounds[] = {
		number_in(arena, "/proc/meminfo", "MemAvailable:") * KIB,
		number_in(arena, "/sys/fs/cgroup/memory.max", ""),
		number_in(arena, "/sys/fs/cgroup/memory/memory.limit_in_bytes", ""),
	};
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_LEN(bounds); i++)
		least = bounds[i] < least ? bounds[i] : least;
	return least;
}

/* A tmpfs is faster, and only a tmpfs can have a quota. But its files count toward `memory`. */
static bool belongs_in_memory(const struct sandbox_settings *settings, const struct tree *tree)
{
	const struct limits *limits = &settings->limits;
	AUTO(arena) scratch = { 0 };

	if (settings->isolation != ISOLATION_NAMESPACES)
		return false;
	if (limits->disk || limits->inodes)
		return tree_size(tree) <= available_memory(&scratch) / 2;
	return !limits->memory &&
	       tree_size(tree) + GROWTH_ALLOWANCE <= available_memory(&scratch) / 2;
}

static bool prepare_emulator(struct sandbox *sandbox, struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;

	return emulator_prepare(&sandbox->arena, settings->platform,
				settings->isolation == ISOLATION_NAMESPACES, &sandbox->emulator,
				err) ||
	       fail_hint(err, "%s; [apt] scripts = false needs no emulator",
			 arena_strdup(&sandbox->arena, err->hint));
}

/* Without a mount table of its own, a chroot gets real device nodes. */
static bool make_devices(int root, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(jail_devices); i++) {
		const char *path = jail_devices[i].path;

		if (mknodat(root, path, S_IFCHR, makedev(1, jail_devices[i].minor)) != 0 ||
		    fchmodat(root, path, 0666, 0) != 0)
			return fail_errno(err, "cannot make /%s for the chroot", path);
	}
	return jail_set_up_dev(root) || fail_errno(err, "cannot make /dev for the chroot");
}

static bool supply_folders(const struct sandbox *sandbox, struct error *err)
{
	AUTO_FD root = open(sandbox->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const struct strings supplied = STRINGS(SUPPLIED_FOLDERS);

	vec_each (path, &supplied)
		if (!file_remove_all(root, *path + 1) || mkdirat(root, *path + 1, 0) != 0 ||
		    fchmodat(root, *path + 1, 0755, 0) != 0)
			return fail_errno(err, "cannot make %s in the sandbox", *path);
	return sandbox->settings->isolation != ISOLATION_CHROOT || make_devices(root, err);
}

void sandbox_scratch_release(struct sandbox_scratch *dir)
{
	if (dir->in_memory)
		umount2(dir->path, MNT_DETACH);
	if (dir->path)
		file_remove_all(AT_FDCWD, dir->path);
	arena_release(&dir->arena);
	*dir = (struct sandbox_scratch){ 0 };
}

/* Takes over the place of the spare scratch directory if it is of the right kind, and else makes
 * one. */
static bool claim_scratch(struct sandbox *sandbox, struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	struct sandbox_scratch *dir = &sandbox->dir, *spare = settings->spare;
	bool in_memory = belongs_in_memory(settings, sandbox->tree);

	if (spare->path && spare->in_memory == in_memory) {
		dir->path = arena_strdup(&dir->arena, spare->path);
		dir->in_memory = in_memory;
		spare->path = NULL;
		spare->in_memory = false;
		return true;
	}
	sandbox_scratch_release(spare);
	if (!store_scratch_folder(&dir->arena, settings->store, &dir->path, err))
		return false;
	dir->in_memory = in_memory && quota_mount(dir->path);
	if (dir->in_memory && !settings->limits.disk)
		quota_use_large_pages(dir->path);
	return true;
}

/* Every name is made anew, so a command cannot tell whether another sandbox came before. */
static bool materialize_root(struct sandbox *sandbox, struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	const struct stamps *former = &settings->spare->stamps;
	const struct materialize_options writing = { settings->store, settings->jobs,
						     .former = former->folder ? former : NULL };
	struct sandbox_scratch *dir = &sandbox->dir;

	sandbox->root = mkdtemp(path_join(&dir->arena, dir->path, "XXXXXX"));
	if (!sandbox->root)
		return fail_errno(err, "cannot make a folder in %s", dir->path);
	bool written = folder_materialize(&dir->arena, sandbox->root, sandbox->tree, &writing,
					  &dir->stamps, err);

	if (former->folder)
		file_remove_all(AT_FDCWD, former->folder);
	sandbox_scratch_release(settings->spare);
	return written;
}

bool sandbox_open(struct sandbox *sandbox, const struct sandbox_settings *settings,
		  const struct tree *tree, struct error *err)
{
	AUTO(phase) phase = phase_begin(settings->reporter, "materializing sandboxes");

	*sandbox = (struct sandbox){ .settings = settings, .tree = tree };
	if (settings->isolation == ISOLATION_NONE)
		return fail(err, FAULT_SYSTEM, "this step needs a sandbox, and none was prepared");
	if (!prepare_emulator(sandbox, err) || !claim_scratch(sandbox, err))
		return false;
	sandbox->quota = arena_new(&sandbox->arena, struct shared_quota);
	return (materialize_root(sandbox, err) && supply_folders(sandbox, err)) ||
	       fail_within(err, "preparing the sandbox");
}

void sandbox_release(struct sandbox *sandbox)
{
	if (sandbox->dir.stamps.folder) {
		sandbox_scratch_release(sandbox->settings->spare);
		*sandbox->settings->spare = sandbox->dir;
	} else {
		sandbox_scratch_release(&sandbox->dir);
	}
	arena_release(&sandbox->arena);
	*sandbox = (struct sandbox){ 0 };
}

bool sandbox_create_private(const struct sandbox *sandbox, const char *name, int *fd,
			    struct error *err)
{
	AUTO_FD root = open(sandbox->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	const char *path = arena_printf(&scratch, SANDBOX_PRIVATE "/%s", name);

	*fd = file_open_under(root, path, O_WRONLY | O_CREAT | O_EXCL, 0644, RESOLVE_IN_ROOT);
	return (*fd >= 0 && fchmod(*fd, 0644) == 0) ||
	       fail_errno(err, "cannot create %s in the sandbox", path);
}

bool sandbox_capture(struct arena *arena, const struct sandbox *sandbox, const struct tree *known,
		     const struct origin *origin, struct tree **out, struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	const struct folder_scanning scanning = {
		.store = settings->store,
		.jobs = settings->jobs,
		.origin = origin,
		.skipped = STRINGS(SUPPLIED_FOLDERS),
		.known = known ?: sandbox->tree,
		.stamps = &sandbox->dir.stamps,
	};
	AUTO(phase) phase = phase_begin(settings->reporter, "reading sandboxes back");
	struct tree *tree;

	if (!folder_scan(arena, sandbox->root, &scanning, &tree, err))
		return false;
	vec_each (path, &scanning.skipped) {
		const struct tree_entry *mount_point = tree_find(scanning.known, *path);

		if (mount_point && !tree_add(tree, mount_point, err))
			return false;
	}
	*out = tree;
	return true;
}
