#include "oci/tree/diff.h"

struct file_changes tree_diff(struct arena *arena, const struct tree *from, const struct tree *to)
{
	struct entries old = tree_list(arena, from), new = tree_list(arena, to);
	struct file_changes changes = { 0 };

	for (size_t i = 0, j = 0; i < old.len || j < new.len;) {
		int order = i == old.len   ? 1
			    : j == new.len ? -1
					   : strcmp(old.items[i]->path, new.items[j]->path);

		if (order < 0)
			vec_push(arena, &changes, { old.items[i]->path, .from = old.items[i] });
		else if (order > 0)
			vec_push(arena, &changes, { new.items[j]->path, .to = new.items[j] });
		else if (!tree_entry_same(old.items[i], new.items[j]))
			vec_push(arena, &changes,
				 { old.items[i]->path, old.items[i], new.items[j] });
		i += order <= 0;
		j += order >= 0;
	}
	return changes;
}

static const char *type_name(uint32_t mode)
{
	return S_ISDIR(mode)	? "folder"
	       : S_ISLNK(mode)	? "link"
	       : S_ISREG(mode)	? "file"
	       : S_ISFIFO(mode) ? "pipe"
				: "device";
}

const char *file_change_text(struct arena *arena, const struct file_change *change)
{
	const struct tree_entry *from = change->from, *to = change->to;
	struct strings parts = { 0 };

	if (!from || !to)
		return to ? "added" : "removed";
	if ((from->mode ^ to->mode) & S_IFMT)
		return arena_printf(arena, "%s -> %s", type_name(from->mode), type_name(to->mode));
	if (!digest_eq(&from->content.digest, &to->content.digest))
		strings_push(arena, &parts, "content");
	if (!streq(from->link, to->link))
		strings_pushf(arena, &parts, "target %s -> %s", from->link, to->link);
	if (from->mode != to->mode)
		strings_pushf(arena, &parts, "mode %04o -> %04o", from->mode & 07777,
			      to->mode & 07777);
	if (from->uid != to->uid || from->gid != to->gid)
		strings_pushf(arena, &parts, "owner %u:%u -> %u:%u", from->uid, from->gid, to->uid,
			      to->gid);
	if (!tree_entry_same(&(struct tree_entry){ .xattrs = from->xattrs },
			     &(struct tree_entry){ .xattrs = to->xattrs }))
		strings_push(arena, &parts, "xattrs");
	return strings_join(arena, &parts, ", ");
}
