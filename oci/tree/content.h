/* The bytes of a tree's files, which lie in the store. */
#pragma once

#include "base/store/store.h"
#include "oci/tree/tree.h"

/* For reading in place. Start @out as `AUTO(extent) bytes = { .fd = -1 };`. Not for an empty file.
 */
MUST_CHECK bool content_open(const struct store *store, const struct tree_entry *file,
			     struct extent *out, struct error *err);
MUST_CHECK bool content_stream(const struct store *store, const struct tree_entry *file,
			       struct sink sink, struct error *err);
MUST_CHECK bool content_copy(const struct store *store, const struct tree_entry *file, int to,
			     struct error *err);

/* For copying many files, most of which lie in the same blob as the one before. Start it zeroed. */
struct content_copier {
	bool is_open;
	struct digest blob;
	int fd;
};

MUST_CHECK bool content_copier_copy(struct content_copier *copier, const struct store *store,
				    const struct tree_entry *file, int to, struct error *err);
void content_copier_release(struct content_copier *copier);

/* NUL-terminated. Fails with FAULT_INPUT past 256 MiB. */
MUST_CHECK bool content_read(struct arena *arena, const struct store *store,
			     const struct tree_entry *file, struct str *out, struct error *err);
/* Stores @bytes and makes them the content of @file. */
MUST_CHECK bool content_set(const struct store *store, struct tree_entry *file, struct str bytes,
			    struct error *err);

/* The blobs that hold the contents of @entries, once each. */
struct digests content_sources(struct arena *arena, const struct entries *entries);
/* Fetches those that are deferred, several at once, ahead of work that will read them all. */
MUST_CHECK bool content_prefetch(const struct store *store, const struct entries *entries,
				 struct error *err);
/* Says that a build reads @file for what it says, as content_read() does by itself. */
void content_note_read(const struct store *store, const struct tree_entry *file);

/* Reads the file at @path, following links. One that is not there reads as empty. */
MUST_CHECK bool tree_read_file(struct arena *arena, const struct tree *tree,
			       const struct store *store, const char *path, struct str *out,
			       struct error *err);
/* Writes the file at @path. An existing one keeps its mode and owner; a new one gets @mode. */
MUST_CHECK bool tree_write_file(struct tree *tree, const struct store *store, const char *path,
				uint32_t mode, const struct origin *origin, struct str bytes,
				struct error *err);

/*
 * Gathers the contents of many files in one blob, which spares the store an inode for each.
 * Start it as `AUTO(pack) pack = { .writer.store = store };`.
 */
struct pack {
	struct store_writer writer;
	struct hasher current;
	uint64_t start;
	struct arena arena;
	VEC(struct tree_entry *) files;
};

/* Write one file's bytes to the sink, then end it. @file must stay put until the commit. */
struct sink pack_sink(struct pack *pack);
void pack_end_file(struct pack *pack, struct tree_entry *file);
/* Stores the blob and sets `source` in every file. Only then may they be added to a tree. */
MUST_CHECK bool pack_commit(struct pack *pack, struct error *err);
void pack_release(struct pack *pack);
