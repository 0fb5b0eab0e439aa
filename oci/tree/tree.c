#include "oci/tree/tree.h"

#include "base/text/path.h"
#include "base/text/units.h"
#include "oci/tree/tree_state.h"

#include <limits.h>
#include <stdatomic.h>

#define MAX_SYMLINKS 40	    /* as in Linux */
#define SHORT_PATH NAME_MAX /* and so within every limit */

const struct tree_entry tree_root = { .path = "/", .mode = S_IFDIR | 0755 };

struct tree *tree_new(struct arena *arena)
{
	struct tree *tree = arena_new(arena, struct tree);

	tree->arena = arena;
	return tree;
}

struct tree *tree_clone(struct arena *arena, const struct tree *tree)
{
	struct tree *clone = arena_copy(arena, tree, sizeof(*tree));

	clone->arena = arena;
	clone->entries = map_copy(arena, &tree->entries);
	clone->children = map_copy(arena, &tree->children);
	clone->folder_digests = map_copy(arena, &tree->folder_digests);
	return clone;
}

bool tree_budget_spend(struct tree_budget *budget, const struct tree_entry *entry,
		       struct error *err)
{
	budget->names += str_from(entry->path).len + str_from(entry->link).len;
	vec_each (xattr, &entry->xattrs)
		budget->names += sizeof(*xattr) + strlen(xattr->name) + xattr->value.len;
	if (++budget->entries > TREE_MAX_ENTRIES)
		return fail(err, FAULT_INPUT, "there are more than %d entries", TREE_MAX_ENTRIES);
	return budget->names <= TREE_MAX_NAMES ||
	       fail(err, FAULT_INPUT, "names and attributes take more than the limit of %s",
		    size_format(TREE_MAX_NAMES).text);
}

static const struct tree_entry *lookup(const struct tree *tree, struct str path)
{
	return path.len > 1 ? map_get_str(&tree->entries, path) : &tree_root;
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
		if (walked->len >= PATH_MAX)
			return "its links lead to a path that is too long";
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

static struct path_list *prepend(struct arena *arena, const char *path,
				 const struct path_list *list)
{
	struct path_list *longer = arena_new(arena, struct path_list);

	*longer = (struct path_list){ .path = path, .next = list };
	return longer;
}

void tree_set(struct tree *tree, const char *path, const struct tree_entry *entry)
{
	static _Atomic uint64_t last_version;
	struct arena *arena = tree->arena;
	const struct str whole = str_from(path);
	const struct tree_entry *old = map_swap(arena, &tree->entries, whole, entry);
	struct edit *edit = arena_new(arena, struct edit);
	struct str folder = parent_of(whole);

	*edit = (struct edit){
		.path = path, .entry = entry, .version = ++last_version, .earlier = tree->edits
	};
	tree->edits = edit;
	tree->size += (entry ? entry->content.size : 0) - (old ? old->content.size : 0);
	if (entry && !old) {
		struct path_list *child = prepend(arena, path, NULL);

		child->next = map_swap(arena, &tree->children, folder, child);
	}
	if (entry && entry->hardlink && !(old && old->hardlink))
		tree->linked = prepend(arena, path, tree->linked);
	for (; map_get_str(&tree->folder_digests, folder); folder = parent_of(folder))
		map_put_str(arena, &tree->folder_digests, folder, NULL);
}

static void insert(struct tree *tree, const struct tree_entry *entry)
{
	struct arena *arena = tree->arena;
	struct tree_entry *copy = arena_new(arena, struct tree_entry);

	*copy = *entry;
	copy->has_owner_name = false;
	copy->link = arena_strdup(arena, entry->link);
	copy->hardlink = arena_strdup(arena, entry->hardlink);
	copy->xattrs = xattrs_copy(arena, &entry->xattrs);
	if (S_ISLNK(entry->mode))
		copy->mode = S_IFLNK | 0777;
	tree_set(tree, copy->path, copy);
}

/* Nothing is at @entry's path, which is real and lies in the tree's arena. */
static bool insert_new(struct tree *tree, const struct tree_entry *entry, struct error *err)
{
	const struct str folder = parent_of(str_from(entry->path));

	if (!lookup(tree, folder) &&
	    !insert_new(tree,
			&(struct tree_entry){ .path = str_dup(tree->arena, folder),
					      .origin = entry->origin,
					      .mode = S_IFDIR | 0755 },
			err))
		return false;
	if (!tree_budget_spend(&tree->budget, entry, err))
		return false;
	insert(tree, entry);
	return true;
}

bool tree_add(struct tree *tree, const struct tree_entry *entry, struct error *err)
{
	const char *path;

	if (!locate(tree->arena, tree, entry->path, &path, err))
		return false;
	if (S_ISLNK(entry->mode) && (!entry->link || !*entry->link))
		return fail(err, FAULT_INPUT, "the link %s has no target", path);
	if (S_ISLNK(entry->mode) && strlen(entry->link) >= PATH_MAX)
		return fail(err, FAULT_INPUT, "the target of the link %s is longer than %d bytes",
			    path, PATH_MAX - 1);
	const struct tree_entry *old = lookup(tree, str_from(path));

	if (old && S_ISDIR(old->mode) && !S_ISDIR(entry->mode))
		return fail(err, FAULT_INPUT, "cannot create %s: a folder is already there", path);
	if (old && S_ISDIR(entry->mode)) {
		const struct tree_entry *target = tree_follow(tree, path);

		if (old == &tree_root || (target && target != old && S_ISDIR(target->mode)))
			return true;
	}
	struct tree_entry located = *entry;

	located.path = path;
	if (!old)
		return insert_new(tree, &located, err);
	insert(tree, &located);
	return true;
}

/* Whether tree_add() would store @entry just as it is, in a place that is free. */
static bool fits_as_it_is(const struct tree *tree, const struct tree_entry *entry)
{
	const struct str path = str_from(entry->path), folder = parent_of(path);
	const struct str name = str_skip(path, folder.len + 1);

	/* Only a normal path names a folder of the tree, so that leaves the last name to check. */
	if (!path.len || *path.ptr != '/' || folder.len == 1 || path.len > SHORT_PATH ||
	    !name.len || *name.ptr == '.' || entry->has_owner_name)
		return false;
	if (S_ISLNK(entry->mode) && (entry->mode != (S_IFLNK | 0777) || !entry->link ||
				     !*entry->link || strlen(entry->link) > SHORT_PATH))
		return false;
	const struct tree_entry *parent = lookup(tree, folder);

	return parent && S_ISDIR(parent->mode) && !lookup(tree, path);
}

bool tree_adopt(struct tree *tree, const struct tree_entry *entry, struct error *err)
{
	if (!fits_as_it_is(tree, entry))
		return tree_add(tree, entry, err);
	if (!tree_budget_spend(&tree->budget, entry, err))
		return false;
	tree_set(tree, entry->path, entry);
	return true;
}

static void erase(struct tree *tree, const char *path)
{
	const struct tree_entry *entry = map_get(&tree->entries, path);

	if (!entry)
		return;
	tree_set(tree, entry->path, NULL);
	if (S_ISDIR(entry->mode))
		tree_empty(tree, entry);
}

void tree_empty(struct tree *tree, const struct tree_entry *folder)
{
	const char *key = folder == &tree_root ? "" : folder->path;

	for (const struct path_list *child = map_get(&tree->children, key); child;
	     child = child->next)
		erase(tree, child->path);
	map_put(tree->arena, &tree->children, key, NULL);
}

bool tree_remove(struct tree *tree, const char *path)
{
	const struct tree_entry *top = tree_find(tree, path);

	if (!top || top == &tree_root)
		return false;
	erase(tree, top->path);
	return true;
}

bool tree_entry_is_hard_link(const struct tree_entry *entry)
{
	return entry->hardlink && !streq(entry->hardlink, entry->path);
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

uint64_t tree_size(const struct tree *tree)
{
	return tree->size;
}

uint64_t tree_version(const struct tree *tree)
{
	return tree->edits ? tree->edits->version : 0;
}
