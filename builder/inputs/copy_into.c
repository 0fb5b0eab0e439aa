#include "builder/inputs/copy_into.h"

#include "base/text/path.h"

const char *path_strip_components(const char *path, uint64_t count)
{
	for (; path && count; count--)
		path = strchr(path + 1, '/');
	return streq(path, "/") ? NULL : path;
}

static uint32_t mode_of(const struct copy_target *target, uint32_t mode)
{
	if (S_ISREG(mode) && target->file_mode != COPY_KEEP_MODE)
		return S_IFREG | target->file_mode;
	return mode & (S_IFMT | (S_ISDIR(mode) && (mode & S_ISVTX) ? 01777 : 0755));
}

/* The archive's own links are followed like any others, so say when one leads elsewhere. */
static void warn_of_surprises(const struct image_state *state, const struct copy_target *target,
			      const struct tree_entry *placed, uint32_t packed_mode)
{
	const struct tree_entry *folder = tree_follow(state->tree, target->folder),
				*real = tree_find(state->tree, placed->path);
	struct reporter *reporter = state->ctx->reporter;

	if (folder && real && !S_ISDIR(real->mode) && !path_is_within(real->path, folder->path))
		report(reporter, REPORT_WARNING, "%s: %s lands at %s in the image, through a link",
		       target->origin->text, placed->path, real->path);
	if (S_ISREG(packed_mode) && (packed_mode & ~placed->mode & (S_ISUID | S_ISGID)))
		report(reporter, REPORT_WARNING, "%s: %s loses its setuid or setgid bit",
		       target->origin->text, placed->path);
}

bool copy_into(struct image_state *state, const struct copy_target *target, const char *path,
	       const struct tree_entry *entry, struct error *err)
{
	struct tree_entry placed = *entry;

	placed.path = path_join(state->arena, target->folder, path + 1);
	placed.origin = target->origin;
	placed.mode = mode_of(target, entry->mode);
	placed.uid = target->owner.uid;
	placed.gid = target->owner.gid;
	placed.xattrs = (struct xattrs){ 0 };
	if (entry->hardlink) /* two copies of one archive share no file */
		placed.hardlink = path_join(state->arena, target->folder, entry->hardlink + 1);
	if (S_ISDIR(entry->mode)) {
		const struct tree_entry *old = tree_follow(state->tree, placed.path);

		if (old && S_ISDIR(old->mode) && old->origin != target->origin)
			return true;
	}
	if (!tree_add(state->tree, &placed, err))
		return fail_within(err, "entry \"%s\"", entry->path + 1);
	warn_of_surprises(state, target, &placed, entry->mode);
	return true;
}

bool copy_target_create(struct image_state *state, const struct copy_target *target,
			struct error *err)
{
	const struct tree_entry *old = tree_follow(state->tree, target->folder);

	if (old)
		return S_ISDIR(old->mode) ||
		       fail(err, FAULT_INPUT, "%s is a file, not a folder", target->folder);
	return tree_add(state->tree,
			&(struct tree_entry){ target->folder, target->origin, S_IFDIR | 0755,
					      target->owner.uid, target->owner.gid },
			err);
}

bool copy_target_set_owner(const struct image_state *state, struct copy_target *target,
			   const char *owner, struct error *err)
{
	return !owner || accounts_resolve(state->arena, state->tree, state->ctx->store, owner,
					  &target->owner, err);
}
