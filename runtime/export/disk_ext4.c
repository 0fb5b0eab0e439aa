/* ext4: mke2fs fills the filesystem, and debugfs takes out what it copied from the host. */
#include "runtime/export/disk_format.h"

#include "base/text/path.h"
#include "base/text/text.h"
#include "base/text/units.h"

#include <inttypes.h>
#include <sys/param.h>

#define BLOCK_SIZE (4 * KIB)
#define INODE_SIZE 256
#define RESERVED_INODES 11 /* the last is lost+found */
#define BYTES_PER_INODE (16 * KIB)
#define LONGEST_INLINE_LINK 59
#define SLACK (16 * MIB) /* mke2fs drops a last block group that is too small to use */
#define FEATURES                                                                             \
	"none,sparse_super,large_file,filetype,dir_index,ext_attr,extent,huge_file,flex_bg," \
	"metadata_csum,64bit,dir_nlink,extra_isize"

struct needs {
	uint64_t inodes, bytes;
};

/* An upper bound on the room that an inode's data takes. */
static uint64_t data_size(const struct tree_entry *entry)
{
	bool takes_a_block =
		S_ISDIR(entry->mode) || (entry->link && strlen(entry->link) > LONGEST_INLINE_LINK);

	return roundup(entry->content.size, BLOCK_SIZE) + (takes_a_block ? BLOCK_SIZE : 0) +
	       (entry->xattrs.len ? BLOCK_SIZE : 0);
}

static struct needs measure(const struct disk_job *job)
{
	struct needs needs = { .inodes = RESERVED_INODES };

	vec_each (item, &job->entries) {
		const struct tree_entry *entry = *item;

		needs.bytes += 2 * (strlen(path_name(entry->path)) + 12); /* its folder's record */
		if ((entry->hardlink && !streq(entry->hardlink, entry->path)) ||
		    streq(entry->path, "/lost+found"))
			continue;
		needs.inodes++;
		needs.bytes += INODE_SIZE + data_size(entry);
	}
	needs.bytes = roundup(needs.bytes + needs.bytes / 32 + SLACK, MIB);
	return needs;
}

/* Every choice is spelled out, since the defaults come from the host's settings and kernel. */
static bool fill(const struct disk_job *job, struct needs needs, struct error *err)
{
	struct arena *arena = job->arena;
	uint64_t asked = job->settings->size, size = asked ?: needs.bytes;

	if (size < needs.bytes) {
		fail(err, FAULT_INPUT, "the image does not fit in %s", size_format(size).text);
		return fail_hint(err, "give --size %" PRIu64 "MiB or more", needs.bytes / MIB);
	}
	uint64_t spare_inodes = (size - needs.bytes + SLACK) / BYTES_PER_INODE;
	/* Only a disk that was given room to write in has use for a journal. */
	const char *features = asked ? FEATURES ",has_journal" : FEATURES;
	const char *extended = arena_printf(
		arena, "hash_seed=%s,nodiscard,lazy_itable_init=1,lazy_journal_init=1", job->uuid);
	const char *inodes = arena_printf(arena, "%" PRIu64, needs.inodes + spare_inodes),
		   *blocks = arena_printf(arena, "%" PRIu64, size / BLOCK_SIZE);

	return disk_run(job,
			STRINGS("mke2fs", "-q", "-T", "default", "-O", features, "-E", extended,
				"-U", job->uuid, "-m", "0", "-b", "4096", "-I", "256", "-N", inodes,
				"-d", DISK_ROOT, DISK_FILE, blocks),
			NULL, err);
}

/* mke2fs numbers inodes without gaps, which spares us quoting any path. */
static void write_corrections(const struct disk_job *job, uint64_t inodes, struct buf *script)
{
	for (uint64_t inode = RESERVED_INODES; inode <= inodes; inode++)
		buf_printf(script, "sif <%" PRIu64 "> atime @%d\nsif <%" PRIu64 "> ctime @%d\n",
			   inode, TREE_MTIME, inode, TREE_MTIME);
	if (!tree_find(job->tree, "/lost+found"))
		buf_puts(script, "rmdir lost+found\n");
}

static bool correct(const struct disk_job *job, uint64_t inodes, struct str *banner,
		    struct error *err)
{
	struct process debugfs = disk_process(job, STRINGS("debugfs", "-w", "-f", "-", DISK_FILE));
	struct process_result result;
	struct str complaints;
	AUTO(buf) script = { 0 };

	write_corrections(job, inodes, &script);
	debugfs.input = buf_str(&script);
	if (!process_run(job->arena, &debugfs, &result, err))
		return false;
	/* It exits with zero even when a command fails. */
	str_cut(result.errors, '\n', banner, &complaints);
	if (result.status == 0 && !complaints.len)
		return true;
	fail(err, FAULT_SYSTEM, "debugfs could not finish the disk");
	error_set_detail(err, "%.*s", STR_ARG(text_last_lines(result.errors, 10)));
	return false;
}

static bool make_ext4(const struct disk_job *job, struct str *banner, struct error *err)
{
	struct needs needs = measure(job);

	return fill(job, needs, err) && correct(job, needs.inodes, banner, err);
}

const struct disk_format disk_ext4 = { .program = "mke2fs",
				       .package = "e2fsprogs",
				       .make = make_ext4 };
