#include "runtime/export/disk_format.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "oci/folder/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/xattr.h>

struct process disk_process(const struct disk_job *job, struct strings argv)
{
	struct strings *env = arena_new(job->arena, struct strings);

	strings_push(job->arena, env, "LC_ALL=C");
	strings_pushf(job->arena, env, "SOURCE_DATE_EPOCH=%d", TREE_MTIME);
	strings_pushf(job->arena, env, "E2FSPROGS_FAKE_TIME=%d", TREE_MTIME);
	strings_push(job->arena, env, "MKE2FS_CONFIG=/dev/null");
	return (struct process){
		.argv = argv,
		.env = env,
		.folder = job->folder,
		.install_hint =
			arena_printf(job->arena, "install the package %s", job->format->package),
	};
}

bool disk_run(const struct disk_job *job, struct strings argv, struct str *output,
	      struct error *err)
{
	const struct process process = disk_process(job, argv);

	return process_check(job->arena, &process, FAULT_SYSTEM, output, err);
}

/* mkfs.erofs skips these names, in any folder, and says nothing. */
static bool check_lost_and_found(const struct disk_job *job, struct error *err)
{
	vec_each (entry, &job->entries) {
		const char *path = (*entry)->path;

		if (!strstr(path, "/lost+found"))
			continue;
		if (!S_ISDIR((*entry)->mode)) {
			fail(err, FAULT_INPUT, "mkfs.erofs would leave out %s", path);
			return fail_hint(err, "rename or remove it, or export to squashfs or ext4");
		}
		report(job->settings->reporter, REPORT_WARNING,
		       "mkfs.erofs leaves out the folder %s", path);
	}
	return true;
}

/* Some versions cut the longest names short, and then miss the file. */
static bool blame_longest_name(const struct disk_job *job, struct error *err)
{
	vec_each (entry, &job->entries) {
		if (strlen(path_name((*entry)->path)) < NAME_MAX)
			continue;
		fail(err, FAULT_INPUT, "this mkfs.erofs cannot take a name of %d bytes: %s",
		     NAME_MAX, (*entry)->path);
		return fail_hint(err, "rename or remove it, or export to squashfs or ext4");
	}
	return false;
}

static bool make_erofs(const struct disk_job *job, struct str *banner, struct error *err)
{
	if (!check_lost_and_found(job, err))
		return false;
	return disk_run(job,
			STRINGS("mkfs.erofs", "-zlz4", "-U", job->uuid, "-T",
				arena_printf(job->arena, "%d", TREE_MTIME), DISK_FILE, DISK_ROOT),
			banner, err) ||
	       blame_longest_name(job, err);
}

static void warn_of_acls(const struct disk_job *job)
{
	vec_each (entry, &job->entries)
		vec_each (xattr, &(*entry)->xattrs)
			if (starts_with(xattr->name, "system."))
				report(job->settings->reporter, REPORT_WARNING,
				       "squashfs cannot hold %s of %s; erofs and ext4 can",
				       xattr->name, (*entry)->path);
}

static bool make_squashfs(const struct disk_job *job, struct str *banner, struct error *err)
{
	warn_of_acls(job);
	return disk_run(job, STRINGS("mksquashfs", "-version"), banner, err) &&
	       disk_run(job,
			STRINGS("mksquashfs", DISK_ROOT, DISK_FILE, "-comp", "zstd",
				"-Xcompression-level", "9", "-noappend", "-exit-on-error", "-quiet",
				"-no-progress", "-processors",
				arena_printf(job->arena, "%u", job->settings->jobs)),
			NULL, err);
}

const struct disk_format disk_erofs = { .program = "mkfs.erofs",
					.package = "erofs-utils",
					.make = make_erofs };
const struct disk_format disk_squashfs = { .program = "mksquashfs",
					   .package = "squashfs-tools",
					   .make = make_squashfs };

/* The version is the first word that starts with a digit. */
static const char *name_maker(struct arena *arena, const char *program, struct str banner)
{
	for (struct str word; str_next_word(&banner, &word);)
		if (strchr(DIGITS, *word.ptr))
			return arena_printf(arena, "%s %.*s", program, STR_ARG(word));
	return program;
}

static bool materialize_root(const struct disk_job *job, struct error *err)
{
	const struct materialize_options writing = { .store = job->settings->store,
						     .jobs = job->settings->jobs };
	const char *root = path_join(job->arena, job->folder, DISK_ROOT);

	/* The tree may hold setuid programs, which other users of the host must not reach. */
	if (chmod(job->folder, 0700) != 0)
		return fail_errno(err, "cannot protect %s", job->folder);
	/* An ACL that the cache hands down would enter the disk. */
	removexattr(job->folder, "system.posix_acl_default");
	return folder_create(root, err) &&
	       folder_materialize(job->arena, root, job->tree, &writing, NULL, err);
}

static bool stream_disk(const struct disk_job *job, struct sink sink, struct error *err)
{
	AUTO_FD disk = open(path_join(job->arena, job->folder, DISK_FILE), O_RDONLY | O_CLOEXEC);
	struct stat info;

	if (disk < 0 || fstat(disk, &info) != 0)
		return fail_errno(err, "cannot read what %s wrote", job->format->program);
	return fd_stream(disk, 0, info.st_size, sink, err);
}

/* The tools reach each file by its whole path on the host. */
static bool blame_longest_path(const struct disk_job *job, struct error *err)
{
	const size_t room = PATH_MAX - strlen(job->folder) - sizeof("/" DISK_ROOT);

	vec_each (entry, &job->entries) {
		if (strlen((*entry)->path) < room)
			continue;
		fail(err, FAULT_INPUT, "%s cannot take a path as long as %s", job->format->program,
		     (*entry)->path);
		return fail_hint(err, "shorten or remove it");
	}
	return false;
}

bool disk_write(struct arena *arena, const struct disk_format *format, const struct tree *tree,
		const struct disk_settings *settings, struct sink sink, const char **maker,
		struct error *err)
{
	AUTO(phase) phase = phase_begin(settings->reporter, "disk");
	struct disk_job job = {
		.arena = arena,
		.format = format,
		.settings = settings,
		.tree = tree,
		.entries = tree_list(arena, tree),
		.uuid = arena_strdup(arena, digest_uuid(settings->seed).text),
	};
	struct str banner;

	report(settings->reporter, REPORT_PROGRESS, "making the disk with %s", format->program);
	if (!store_scratch_folder(arena, settings->store, &job.folder, err) ||
	    !materialize_root(&job, err))
		return false;
	if (!format->make(&job, &banner, err))
		return blame_longest_path(&job, err);
	*maker = name_maker(arena, format->program, banner);
	return stream_disk(&job, sink, err);
}
