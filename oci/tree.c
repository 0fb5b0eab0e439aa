#include "oci/tree.h"

#include "base/map.h"
#include "base/path.h"

#define MAX_SYMLINKS 40 /* as in Linux */

struct tree {
	struct arena *arena;
	struct map entries; /* by path; an entry never changes once added, so clones share them */
	const char *last_origin;
};

static const struct tree_entry root_entry = { .path = "/", .origin = "", .mode = S_IFDIR | 0755 };

struct tree *tree_new(struct arena *arena)
{
	struct tree *tree = arena_new(arena, struct tree);

	tree->arena = arena;
	return tree;
}

struct tree *tree_clone(struct arena *arena, const struct tree *tree)
{
	struct tree *clone = tree_new(arena);

	clone->entries = tree->entries;
	clone->entries.slots =
		arena_copy(arena, tree->entries.slots, tree->entries.cap * sizeof(struct map_slot));
	return clone;
}

static const struct tree_entry *lookup(const struct tree *tree, struct str path)
{
	return path.len > 1 ? map_get_str(&tree->entries, path) : &root_entry;
}

static struct str parent_of(struct str path)
{
	const char *slash = path.len ? memrchr(path.ptr, '/', path.len) : NULL;

	return (struct str){ path.ptr, slash ? slash - path.ptr : 0 };
}

/* Appends @rest to the real path in @walked. Returns what went wrong, or NULL. */
static const char *walk(const struct tree *tree, struct buf *walked, struct str rest,
			bool follow_last, int *links_left)
{
	for (struct str name; str_next(&rest, '/', &name);) {
		if (!name.len || str_is(name, "."))
			continue;
		if (str_is(name, "..")) {
			buf_truncate(walked, parent_of(buf_str(walked)).len);
			continue;
		}
		const struct tree_entry *parent = lookup(tree, buf_str(walked));
		size_t parent_len = walked->len;

		if (parent && !S_ISDIR(parent->mode))
			return "one of its parents is a file";
		buf_putc(walked, '/');
		buf_put_str(walked, name);
		const struct tree_entry *entry = lookup(tree, buf_str(walked));

		if (!entry || !S_ISLNK(entry->mode) || (!rest.len && !follow_last))
			continue;
		if (--*links_left < 0)
			return "its symbolic links form a loop";
		buf_truncate(walked, *entry->link == '/' ? 0 : parent_len);
		const char *problem = walk(tree, walked, str_from(entry->link), true, links_left);

		if (problem)
			return problem;
	}
	return NULL;
}

static const struct tree_entry *find(const struct tree *tree, const char *path, bool follow_last)
{
	const struct tree_entry *entry = map_get(&tree->entries, path);
	AUTO(buf) walked = { 0 };

	if (entry && !(follow_last && S_ISLNK(entry->mode)))
		return entry;
	if (walk(tree, &walked, str_from(path), follow_last, &(int){ MAX_SYMLINKS }))
		return NULL;
	return lookup(tree, buf_str(&walked));
}

const struct tree_entry *tree_find(const struct tree *tree, const char *path)
{
	return find(tree, path, false);
}

const struct tree_entry *tree_follow(const struct tree *tree, const char *path)
{
	return find(tree, path, true);
}

static bool locate(struct arena *arena, const struct tree *tree, const char *path, const char **out,
		   struct error *err)
{
	AUTO(buf) walked = { 0 };

	if (!path_normalize(arena, path, out, err))
		return false;
	const struct tree_entry *parent = lookup(tree, parent_of(str_from(*out)));

	if (!parent || !S_ISDIR(parent->mode)) {
		const char *problem =
			walk(tree, &walked, str_from(*out), false, &(int){ MAX_SYMLINKS });

		if (problem)
			return fail(err, FAULT_INPUT, "cannot create %s: %s", *out, problem);
		if (!path_normalize(arena, buf_str(&walked).ptr, out, err))
			return false;
	}
	if (strstr(*out, "/.wh."))
		return fail(err, FAULT_INPUT,
			    "%s is a whiteout name, which runtimes take for a deletion", *out);
	return true;
}

const char *tree_locate(struct arena *arena, const struct tree *tree, const char *path)
{
	AUTO(error) ignored = { 0 };

	return locate(arena, tree, path, &path, &ignored) ? path : NULL;
}

static void insert(struct tree *tree, const char *path, const struct tree_entry *entry)
{
	struct arena *arena = tree->arena;
	struct tree_entry *copy = arena_new(arena, struct tree_entry);

	if (!streq(tree->last_origin, entry->origin ?: ""))
		tree->last_origin = arena_strdup(arena, entry->origin ?: "");
	*copy = *entry;
	copy->path = path;
	copy->origin = tree->last_origin;
	copy->link = arena_strdup(arena, entry->link);
	copy->hardlink = arena_strdup(arena, entry->hardlink);
	copy->xattrs = xattrs_copy(arena, &entry->xattrs);
	if (S_ISLNK(entry->mode))
		copy->mode = S_IFLNK | 0777;
	map_put(arena, &tree->entries, path, copy);
}

bool tree_add(struct tree *tree, const struct tree_entry *entry, struct error *err)
{
	const char *path;

	if (!locate(tree->arena, tree, entry->path, &path, err))
		return false;
	if (S_ISLNK(entry->mode) && (!entry->link || !*entry->link))
		return fail(err, FAULT_INPUT, "the link %s has no target", path);
	const struct tree_entry *old = lookup(tree, str_from(path));

	if (old && S_ISDIR(old->mode) && !S_ISDIR(entry->mode))
		return fail(err, FAULT_INPUT, "cannot create %s: a folder is already there", path);
	if (old && S_ISDIR(entry->mode)) {
		const struct tree_entry *target = tree_follow(tree, path);

		if (old == &root_entry || (target && target != old && S_ISDIR(target->mode)))
			return true;
	}
	insert(tree, path, entry);
	for (struct str up = parent_of(str_from(path)); !lookup(tree, up); up = parent_of(up))
		insert(tree, str_dup(tree->arena, up),
		       &(struct tree_entry){ .origin = entry->origin, .mode = S_IFDIR | 0755 });
	return true;
}

/* Drops whatever has lost a parent. */
static void remove_orphans(struct tree *tree)
{
	const struct tree_entry *entry;

	for (size_t cursor = 0; (entry = map_next(&tree->entries, &cursor));) {
		struct str up = parent_of(str_from(entry->path));

		while (up.len && lookup(tree, up))
			up = parent_of(up);
		if (up.len)
			tree->entries.slots[cursor - 1].value = NULL;
	}
}

bool tree_remove(struct tree *tree, const char *path)
{
	const struct tree_entry *top = tree_find(tree, path), *entry;

	if (!top || top == &root_entry)
		return false;
	map_put(tree->arena, &tree->entries, top->path, NULL);
	for (size_t cursor = 0; S_ISDIR(top->mode) && (entry = map_next(&tree->entries, &cursor));)
		if (path_is_within(entry->path, top->path))
			tree->entries.slots[cursor - 1].value = NULL;
	return true;
}

size_t tree_remove_matching(struct tree *tree, const struct strings *patterns)
{
	const struct tree_entry *entry;
	bool took_folder = false;
	size_t count = 0;

	vec_each (pattern, patterns) {
		size_t plain_len = strcspn(*pattern, "*?[\\");

		for (size_t cursor = 0; (entry = map_next(&tree->entries, &cursor));) {
			if (strncmp(entry->path, *pattern, plain_len) != 0 ||
			    !path_matches(*pattern, entry->path))
				continue;
			tree->entries.slots[cursor - 1].value = NULL;
			took_folder |= S_ISDIR(entry->mode);
			count++;
		}
	}
	if (took_folder)
		remove_orphans(tree);
	return count;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(const struct tree_entry *const *)a)->path,
		      (*(const struct tree_entry *const *)b)->path);
}

/* Names whose content or owner was edited apart are no longer one file. */
static const char *inode_key(struct arena *arena, const struct tree_entry *entry)
{
	return arena_printf(arena, "%s %o %u %u %s\n%s", digest_hex(&entry->content.digest).text,
			    entry->mode, entry->uid, entry->gid, entry->origin, entry->hardlink);
}

static void settle_hardlinks(struct arena *arena, struct entries *list)
{
	AUTO(arena) scratch = { 0 };
	struct map first_names = { 0 };

	vec_each (item, list) {
		if (!(*item)->hardlink)
			continue;
		struct tree_entry *copy = arena_copy(arena, *item, sizeof(**item));
		const char *key = inode_key(&scratch, copy);
		struct tree_entry *first = map_get(&first_names, key);

		copy->hardlink = NULL;
		if (first)
			copy->hardlink = first->hardlink = first->path;
		else
			map_put(&scratch, &first_names, key, copy);
		*item = copy;
	}
}

struct entries tree_list(struct arena *arena, const struct tree *tree)
{
	struct entries list = { .cap = tree->entries.used };
	const struct tree_entry *entry;

	list.items = arena_array(arena, const struct tree_entry *, list.cap);
	for (size_t cursor = 0; (entry = map_next(&tree->entries, &cursor));)
		list.items[list.len++] = entry;
	vec_sort(&list, compare_paths);
	settle_hardlinks(arena, &list);
	return list;
}

bool tree_entry_same(const struct tree_entry *a, const struct tree_entry *b)
{
	if (a->mode != b->mode || a->uid != b->uid || a->gid != b->gid ||
	    !streq(a->link, b->link) || !digest_eq(&a->content.digest, &b->content.digest) ||
	    a->xattrs.len != b->xattrs.len)
		return false;
	for (size_t i = 0; i < a->xattrs.len; i++)
		if (!streq(a->xattrs.items[i].name, b->xattrs.items[i].name) ||
		    !str_eq(a->xattrs.items[i].value, b->xattrs.items[i].value))
			return false;
	return true;
}

void tree_entry_hash(struct hasher *hasher, const struct tree_entry *entry)
{
	const uint32_t numbers[] = { entry->mode, entry->uid, entry->gid, entry->xattrs.len };

	hasher_add_text(hasher, entry->path);
	hasher_update(hasher, numbers, sizeof(numbers));
	hasher_add_text(hasher, S_ISLNK(entry->mode) ? entry->link : entry->hardlink);
	hasher_add_digest(hasher, &entry->content.digest);
	vec_each (xattr, &entry->xattrs) {
		hasher_add_text(hasher, xattr->name);
		hasher_add_uint(hasher, xattr->value.len);
		hasher_update(hasher, xattr->value.ptr, xattr->value.len);
	}
}

struct digest tree_digest(const struct tree *tree)
{
	AUTO(arena) scratch = { 0 };
	AUTO(hasher) hasher = { 0 };
	struct entries list = tree_list(&scratch, tree);

	vec_each (entry, &list) {
		tree_entry_hash(&hasher, *entry);
		hasher_add_text(&hasher, (*entry)->origin);
	}
	return hasher_finish(&hasher);
}

uint64_t tree_size(const struct tree *tree)
{
	const struct tree_entry *entry;
	uint64_t size = 0;

	for (size_t cursor = 0; (entry = map_next(&tree->entries, &cursor));)
		size += entry->content.size;
	return size;
}
