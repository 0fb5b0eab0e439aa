/* The sandbox's filesystem. run.c runs commands in it. */
#include "sandbox/sandbox.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "sandbox/emulator.h"
#include "sandbox/jail.h"
#include "sandbox/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Room to leave in memory for what the commands add, beyond the tree's own size. */
#define GROWTH_ALLOWANCE (2 * GIB)
#define REASON_OUTGREW_MEMORY "outgrew_memory"

/* The sandbox supplies these, whatever the tree holds there. */
#define SUPPLIED_FOLDERS "/dev", "/proc", SANDBOX_PRIVATE

/* A tmpfs is faster, and only a tmpfs can have a quota. But its files count toward `memory`. */
static bool belongs_in_memory(const struct sandbox_settings *settings, const struct tree *tree,
			      uint64_t budget)
{
	const struct limits *limits = &settings->limits;

	if (settings->isolation != ISOLATION_NAMESPACES)
		return false;
	if (limits->disk || limits->inodes)
		return tree_size(tree) <= budget;
	return !limits->memory && !settings->is_varied &&
	       tree_size(tree) + GROWTH_ALLOWANCE <= budget;
}

bool sandbox_scratch_fits(const struct sandbox_scratch *dir, struct error *err)
{
	struct statvfs now;

	if (!dir->budget || statvfs(dir->path, &now) != 0 ||
	    (now.f_blocks - now.f_bfree) * now.f_frsize <= dir->budget)
		return true;
	fail(err, FAULT_SYSTEM, "the sandbox's files have filled half of the memory");
	err->reason = REASON_OUTGREW_MEMORY;
	return false;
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
		    fchmodat(root, path, 0666, 0) != 0) {
			fail_errno(err, "cannot make /%s for the chroot", path);
			return fail_hint(err, "give this container the capability MKNOD, as with "
					      "--cap-add, or the right to make namespaces");
		}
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
	tracker_free(dir->tracker);
	if (dir->in_memory)
		umount2(dir->path, MNT_DETACH);
	if (dir->path)
		file_remove_all(AT_FDCWD, dir->path);
	arena_release(&dir->arena);
	*dir = (struct sandbox_scratch){ 0 };
}

/* The mount option that keeps a sandbox from working in the cache, or NULL. */
static const char *obstacle_on_disk(const struct sandbox_settings *settings)
{
	struct statvfs cache;

	if (statvfs(settings->store->work_path, &cache) != 0)
		return NULL;
	if (cache.f_flag & ST_NOEXEC)
		return "noexec";
	return cache.f_flag & ST_NODEV && settings->isolation == ISOLATION_CHROOT ? "nodev" : NULL;
}

/* Takes over the spare scratch directory if it is of the right kind, and else makes one. */
static bool claim_scratch(struct sandbox *sandbox, bool in_memory, struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	struct sandbox_scratch *dir = &sandbox->dir, *spare = settings->spare;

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

static bool choose_scratch(struct sandbox *sandbox, bool has_outgrown_memory, struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	const char *obstacle = obstacle_on_disk(settings);
	const uint64_t budget = memory_available() / 2;
	bool in_memory = !has_outgrown_memory && belongs_in_memory(settings, sandbox->tree, budget);

	if (obstacle && !has_outgrown_memory && settings->isolation == ISOLATION_NAMESPACES)
		in_memory = tree_size(sandbox->tree) <= budget;
	if (!claim_scratch(sandbox, in_memory, err))
		return false;
	if (sandbox->dir.in_memory && !settings->limits.disk && !settings->limits.inodes)
		sandbox->dir.budget = budget;
	if (sandbox->dir.in_memory || !obstacle)
		return true;
	fail(err, FAULT_SYSTEM, "the sandbox must lie in %s, which is mounted with %s",
	     settings->store->path, obstacle);
	return fail_hint(err,
			 "choose a folder on another filesystem with --cache or IMGBUILD_CACHE");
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

static bool set_atime_mode(const struct sandbox_scratch *dir, uint64_t mode)
{
	struct mount_attr wanted = { .attr_set = mode, .attr_clr = MOUNT_ATTR__ATIME };

	return mount_setattr(AT_FDCWD, dir->path, 0, &wanted, sizeof(wanted)) == 0;
}

static void stop_tracking(struct sandbox_scratch *dir)
{
	tracker_free(dir->tracker);
	dir->tracker = NULL;
}

/* Without a tracker, it is a file's atime that shows whether it may have been written to. */
static bool choose_tracking(struct sandbox *sandbox, bool is_wanted, struct error *err)
{
	struct sandbox_scratch *dir = &sandbox->dir;

	if (!dir->in_memory)
		return true;
	if (is_wanted && !dir->tracker)
		dir->tracker =
			tracker_start(sandbox->tree, &dir->stamps, &STRINGS(SUPPLIED_FOLDERS));
	if (dir->tracker && set_atime_mode(dir, MOUNT_ATTR_NOATIME))
		return true;
	stop_tracking(dir);
	return set_atime_mode(dir, MOUNT_ATTR_RELATIME) ||
	       fail_errno(err, "cannot set the options of %s", dir->path);
}

/* Takes over the last sandbox's root, in which only @stale is not as the tree has it. */
static bool update_root(struct sandbox *sandbox, const struct folder_parts *stale,
			struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	const struct materialize_options writing = { .store = settings->store,
						     .jobs = settings->jobs };
	struct sandbox_scratch *dir = &sandbox->dir;
	struct sandbox_scratch *last = settings->spare;

	arena_adopt(&dir->arena, &last->arena);
	dir->stamps = last->stamps;
	dir->tracker = last->tracker;
	*last = (struct sandbox_scratch){ 0 };
	sandbox->root = dir->stamps.folder;
	if (!folder_update(&dir->arena, sandbox->tree, stale, &writing, &dir->stamps, err)) {
		dir->stamps.folder = NULL;
		return false;
	}
	if (!tracker_follow(dir->tracker, sandbox->tree, stale))
		stop_tracking(dir);
	return true;
}

static bool make_root(struct sandbox *sandbox, bool is_tracked, struct error *err)
{
	const struct tracker *last = sandbox->settings->spare->tracker;
	AUTO(arena) scratch = { 0 };
	const struct folder_parts *stale =
		is_tracked && last ? tracker_stale(&scratch, last, sandbox->tree) : NULL;

	if (!stale)
		stop_tracking(sandbox->settings->spare);
	if (stale ? !update_root(sandbox, stale, err) : !materialize_root(sandbox, err))
		return false;
	return supply_folders(sandbox, err) && choose_tracking(sandbox, is_tracked, err);
}

enum opening {
	OPEN_PLAIN,
	OPEN_TRACKED,
	OPEN_ON_DISK,
};

static bool set_up(struct sandbox *sandbox, const struct sandbox_settings *settings,
		   const struct tree *tree, enum opening opening, struct error *err)
{
	AUTO(phase) phase = phase_begin(settings->reporter, "materializing sandboxes");

	*sandbox = (struct sandbox){ .settings = settings, .tree = tree };
	if (settings->isolation == ISOLATION_NONE)
		return fail(err, FAULT_SYSTEM, "this step needs a sandbox, and none was prepared");
	if (!prepare_emulator(sandbox, err) ||
	    !choose_scratch(sandbox, opening == OPEN_ON_DISK, err))
		return false;
	sandbox->stamps = &sandbox->dir.stamps;
	sandbox->quota = arena_new(&sandbox->arena, struct shared_quota);
	return make_root(sandbox, opening == OPEN_TRACKED, err) ||
	       fail_within(err, "preparing the sandbox");
}

bool sandbox_open(struct sandbox *sandbox, const struct sandbox_settings *settings,
		  const struct tree *tree, struct error *err)
{
	return set_up(sandbox, settings, tree, OPEN_PLAIN, err);
}

/* Only a uniform sandbox hides the order in which files were made, and reports links. */
bool sandbox_open_tracked(struct sandbox *sandbox, const struct sandbox_settings *settings,
			  const struct tree *tree, struct error *err)
{
	return set_up(sandbox, settings, tree, settings->is_uniform ? OPEN_TRACKED : OPEN_PLAIN,
		      err);
}

bool sandbox_start_over(struct sandbox *sandbox, struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	const struct tree *tree = sandbox->tree;

	if (!streq(err->reason, REASON_OUTGREW_MEMORY))
		return false;
	error_release(err);
	report(settings->reporter, REPORT_NOTE,
	       "its files outgrew the memory; starting over on disk");
	sandbox_scratch_release(&sandbox->dir);
	sandbox_release(sandbox);
	return set_up(sandbox, settings, tree, OPEN_ON_DISK, err);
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

/* What the sandbox covered is still there. Format 1 kept only the recipe's own files. */
static bool restore_covered(const struct sandbox *sandbox, const struct tree *known,
			    struct tree *tree, struct error *err)
{
	const struct strings supplied = STRINGS(SUPPLIED_FOLDERS);
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, known);

	vec_each (item, &entries) {
		const struct tree_entry *entry = *item;
		bool is_kept =
			sandbox->settings->is_uniform || origin_kind(entry->origin) == ORIGIN_FILE;

		vec_each (path, &supplied)
			if ((is_kept ? path_is_within(entry->path, *path)
				     : streq(entry->path, *path)) &&
			    !tree_add(tree, entry, err))
				return false;
	}
	return true;
}

bool sandbox_capture(struct arena *arena, const struct sandbox *sandbox, const struct tree *known,
		     const struct origin *origin, struct tree **out, struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	const struct tracker *tracker = sandbox->dir.tracker;
	const struct folder_scanning scanning = {
		.store = settings->store,
		.jobs = settings->jobs,
		.origin = origin,
		.skipped = STRINGS(SUPPLIED_FOLDERS),
		.known = known ?: sandbox->tree,
		.stamps = &sandbox->dir.stamps,
		.touched = tracker && !known ? tracker_touched(tracker) : NULL,
	};
	AUTO(phase) phase = phase_begin(settings->reporter, "reading sandboxes back");
	struct tree *tree;

	if (!folder_scan(arena, sandbox->root, &scanning, &tree, err) ||
	    (!scanning.touched && !restore_covered(sandbox, scanning.known, tree, err)))
		return false;
	*out = tree;
	return true;
}
