/*
 * An image's filesystem, held in memory.
 *
 * Owners, modes and links are plain data, so editing a tree needs no privileges and ignores the
 * umask. Contents stay in the store. Symlinks among a path's parents resolve inside the tree, as
 * they will when the container runs. A tree lives as long as its arena; several threads may
 * read one, but not while any edits it.
 */
#pragma once

#include "base/digest.h"
#include "base/io/archive.h"
#include "oci/tree/origin.h"

#include <sys/stat.h>

/* Every mtime in an image: 1980-01-02 UTC, which zip files can still hold. */
#define TREE_MTIME 315619200

struct tree_entry {
	const char *path; /* "/usr/bin/env" */
	const struct origin *origin;
	uint32_t mode; /* with the type: regular, folder, symlink or FIFO */
	uint32_t uid, gid;
	struct xattrs xattrs; /* sorted */
	const char *link;     /* a symlink's target */
	bool has_owner_name;  /* only from unpack(): the archive names an owner other than root */

	/* Regular files only. */
	struct blob content;
	struct digest source; /* the stored blob that holds the content, at this offset */
	uint64_t offset;
	const char *hardlink; /* shared by the names of one file, within one origin; else NULL */
};

struct entries {
	VEC_OF(const struct tree_entry *);
};

#define TREE_MAX_ENTRIES 2000000
#define TREE_MAX_NAMES (256 * MIB)

/* Bounds the memory that the entries of one tree or archive take. Start it zeroed. */
struct tree_budget {
	uint64_t entries;
	uint64_t names; /* bytes of paths, link targets and xattrs */
};

/* Fails with FAULT_INPUT past either limit. */
MUST_CHECK bool tree_budget_spend(struct tree_budget *budget, const struct tree_entry *entry,
				  struct error *err);

struct tree;

/* "/", which is the same in every tree. */
extern const struct tree_entry tree_root;

struct tree *tree_new(struct arena *arena);
struct tree *tree_clone(struct arena *arena, const struct tree *tree);

/*
 * Copies @entry in, creating missing parents as 0755. It replaces a file or link. A folder
 * replaces another's metadata, and leaves a symlink to a folder in place.
 *
 * Fails with FAULT_INPUT on a ".." component, a symlink loop, a parent that is a file, a file in
 * a folder's place, a ".wh." name, which runtimes would take for a deletion, or a full tree.
 */
MUST_CHECK bool tree_add(struct tree *tree, const struct tree_entry *entry, struct error *err);

/*
 * The same, but as a rule it keeps @entry itself, which with all that it points to must never
 * change, and last as long as the tree.
 */
MUST_CHECK bool tree_adopt(struct tree *tree, const struct tree_entry *entry, struct error *err);

/* Removes an entry with everything beneath it. False if there is none. */
bool tree_remove(struct tree *tree, const char *path);
/* Removes everything beneath a folder of the tree. */
void tree_empty(struct tree *tree, const struct tree_entry *folder);
/* Removes each entry that matches one of @patterns (see path_matches()), and counts them. */
size_t tree_remove_matching(struct tree *tree, const struct strings *patterns);

/* NULL if there is no such entry. Only tree_follow() follows a final symlink. */
const struct tree_entry *tree_find(const struct tree *tree, const char *path);
const struct tree_entry *tree_follow(const struct tree *tree, const char *path);
/* Where tree_add() would put @path, or NULL if it would fail. */
const char *tree_locate(struct arena *arena, const struct tree *tree, const char *path);

/*
 * Every entry but the root, sorted by path. Here `hardlink` is the first path of the file's
 * names, and NULL if it has only one.
 */
struct entries tree_list(struct arena *arena, const struct tree *tree);
/* The same for the real, sorted @paths, which must include tree_linked_paths(). */
struct entries tree_list_some(struct arena *arena, const struct tree *tree,
			      const struct strings *paths);
/* Every path that has a `hardlink`, and some that once had. Sorted. */
struct strings tree_linked_paths(struct arena *arena, const struct tree *tree);
/* What lies at or beneath the real @paths, sorted, with `hardlink` as it was added. */
struct entries tree_list_subtrees(struct arena *arena, const struct tree *tree,
				  const struct strings *paths);
/* Keeps the order, so that later lists need sort only later edits. It costs a pointer an entry. */
void tree_sort(struct tree *tree);
/* Sets `hardlink` in the tree itself as in that list, so that entries of such lists can join it. */
void tree_name_hard_links(struct tree *tree);
/* True for the second and later names of a file in such a list, which are written as links. */
bool tree_entry_is_hard_link(const struct tree_entry *entry);
void entries_sort(struct entries *entries); /* by path */
/*
 * Sets *@place to where @path is in the sorted list, or would be. It looks first just after the
 * old *@place, since paths tend to come in order.
 */
bool entries_find(const struct entries *entries, const char *path, size_t *place);

/* True if nothing that a container can see differs, hard links aside. */
bool tree_entry_same(const struct tree_entry *a, const struct tree_entry *b);
/* Adds all that a container can see of @entry to a cache key. */
void tree_entry_hash(struct hasher *hasher, const struct tree_entry *entry);
/* Covers every entry and its origin. It keeps what it has worked out, so no thread may read beside
 * it. */
struct digest tree_digest(struct tree *tree);
/* Covers every entry of a tree_list() and its origin. It is the faster for a tree hashed once. */
struct digest entries_digest(const struct entries *entries);
/* The bytes in its files. */
uint64_t tree_size(const struct tree *tree);

/* A number that each edit changes. A clone starts with that of its original. */
uint64_t tree_version(const struct tree *tree);
/*
 * The paths that were written or removed since the tree, or what it was cloned from, had @version.
 * They are sorted. False if it never had, or after more than @most edits.
 */
bool tree_edits_since(struct arena *arena, const struct tree *tree, uint64_t version, size_t most,
		      struct strings *out);
