#include "builder/inputs/copy_into.h"

#include "base/text/path.h"

const char *graft_strip(const char *path, uint64_t count)
{
	for (; path && count; count--)
		path = strchr(path + 1, '/');
	return streq(path, "/") ? NULL : path;
}

static uint32_t mode_of(const struct graft *graft, uint32_t mode)
{
	if (S_ISREG(mode) && graft->file_mode != GRAFT_KEEP_MODE)
		return S_IFREG | graft->file_mode;
	return mode & (S_IFMT | (S_ISDIR(mode) && (mode & S_ISVTX) ? 01777 : 0755));
}

/* The archive's own links are followed like any others, so say when one leads elsewhere. */
static void warn_of_surprises(const struct assembly *assembly, const struct graft *graft,
			      const struct tree_entry *placed, uint32_t packed_mode)
{
	const struct tree_entry *folder = tree_follow(assembly->tree, graft->folder),
				*real = tree_find(assembly->tree, placed->path);
	struct reporter *reporter = assembly->workshop->reporter;

	if (folder && real && !S_ISDIR(real->mode) && !path_is_within(real->path, folder->path))
		report(reporter, REPORT_WARNING, "%s: %s lands at %s in the image, through a link",
		       graft->origin, placed->path, real->path);
	if (S_ISREG(packed_mode) && (packed_mode & ~placed->mode & (S_ISUID | S_ISGID)))
		report(reporter, REPORT_WARNING, "%s: %s loses its setuid or setgid bit",
		       graft->origin, placed->path);
}

bool graft_add(struct assembly *assembly, const struct graft *graft, const char *path,
	       const struct tree_entry *entry, struct error *err)
{
	struct tree_entry placed = *entry;

	placed.path = path_join(assembly->arena, graft->folder, path + 1);
	placed.origin = graft->origin;
	placed.mode = mode_of(graft, entry->mode);
	placed.uid = graft->owner.uid;
	placed.gid = graft->owner.gid;
	placed.xattrs = (struct xattrs){ 0 };
	if (entry->hardlink) /* two copies of one archive share no file */
		placed.hardlink = path_join(assembly->arena, graft->folder, entry->hardlink + 1);
	if (S_ISDIR(entry->mode)) {
		const struct tree_entry *old = tree_follow(assembly->tree, placed.path);

		if (old && S_ISDIR(old->mode) && !streq(old->origin, graft->origin))
			return true;
	}
	if (!tree_add(assembly->tree, &placed, err))
		return fail_within(err, "entry \"%s\"", entry->path + 1);
	warn_of_surprises(assembly, graft, &placed, entry->mode);
	return true;
}

bool graft_add_folder(struct assembly *assembly, const struct graft *graft, struct error *err)
{
	const struct tree_entry *old = tree_follow(assembly->tree, graft->folder);

	if (old)
		return S_ISDIR(old->mode) ||
		       fail(err, FAULT_INPUT, "%s is a file, not a folder", graft->folder);
	return tree_add(assembly->tree,
			&(struct tree_entry){ graft->folder, graft->origin, S_IFDIR | 0755,
					      graft->owner.uid, graft->owner.gid },
			err);
}

bool graft_set_owner(const struct assembly *assembly, struct graft *graft, const char *owner,
		     struct error *err)
{
	return !owner || accounts_resolve(assembly->arena, assembly->tree,
					  assembly->workshop->store, owner, &graft->owner, err);
}
