/*
 * The content store: everything downloaded or derived, shared by concurrent builds.
 *
 *	blobs/HEX	bytes named by their SHA-256, read-only
 *	records/HEX	the result of some work, named by a hash of what it depends on
 *	roots/HEX/	an image unpacked to be run, locked while it runs; its mtime is its last use
 *	max-size, size	how much it may hold, and about how much it does; see quota.h
 *	claims		an empty file; see claim.h
 *	work/NAME/	one running process's temporary files, locked while it lives
 *
 * Files arrive by rename, so none is ever half written. Anything here can be made again: a
 * damaged file is dropped when noticed, and looks absent. All functions are thread-safe.
 */
#pragma once

#include "base/digest.h"
#include "base/io/temporary.h"
#include "base/store/deferred.h"

#include <time.h>

#define STORE_ROOTS "roots"
/* An empty file in each work folder, as old as the process. */
#define STORE_STARTED "started"

struct store {
	struct arena arena;
	const char *path;      /* absolute */
	const char *work_path; /* this process's folder, removed on release */
	int blobs, records;
	struct temporary work;
	_Atomic uint64_t *added_size; /* by this process */
	_Atomic bool *lacks_reflinks; /* as far as this process has seen */
	struct deferred_blobs *deferred;
	struct store_remote *remote; /* or NULL; see remote.h */
};

MUST_CHECK bool store_open(struct store *store, const char *path, struct error *err);
void store_release(struct store *store);
/* Whether the open @folder is some store's. */
bool store_is_at(int folder);
/*
 * In a child after fork(): leaves the work folder to the parent, and takes one of its own. Call it
 * after changing mount namespaces, since no link can be made from one to another.
 */
MUST_CHECK bool store_reopen(struct store *store, struct error *err);

/* A fresh, empty folder that lasts at most as long as the store is open. */
MUST_CHECK bool store_scratch_folder(struct arena *arena, const struct store *store,
				     const char **path, struct error *err);
/* An empty file without a name, open for reading and writing. */
MUST_CHECK bool store_scratch_file(const struct store *store, int *fd, struct error *err);

/*
 * True if the blob is here and whole; no garbage collection then takes it while the store is open.
 * It is hashed again only if its size or mtime changed, or the machine was restarted.
 */
bool store_has(const struct store *store, const struct digest *digest);

/* These read all of it, drop it if it is damaged, and do not count as a use. */
enum store_health {
	STORE_WHOLE,
	STORE_ABSENT,
	STORE_DAMAGED,
	STORE_DAMAGED_UNSEEN, /* so that store_has() would have vouched for it */
};

enum store_health store_check_blob(const struct store *store, const struct digest *digest);
enum store_health store_check_record(const struct store *store, const struct digest *key);

/* Removes a file of `blobs` or `records`, unless it has been used at or after @time. */
bool store_evict(int folder, const char *name, struct timespec time);

/* These expect a blob that was just written, deferred, or vouched for by store_has(). */
MUST_CHECK bool store_open_blob(const struct store *store, const struct digest *digest, int *fd,
				struct error *err);
MUST_CHECK bool store_blob_size(const struct store *store, const struct digest *digest,
				uint64_t *size, struct error *err);
MUST_CHECK bool store_read(struct arena *arena, const struct store *store,
			   const struct digest *digest, uint64_t max_size, struct str *out,
			   struct error *err);
MUST_CHECK bool store_stream(const struct store *store, const struct blob *blob, struct sink sink,
			     struct error *err);
/* Creates @path as a reflink of the blob, or else a copy, or a hard link if it is large. */
MUST_CHECK bool store_export(const struct store *store, const struct blob *blob, const char *path,
			     struct error *err);

/* Writes one blob. Start it as `AUTO(store_writer) writer = { .store = store };`. */
struct store_writer {
	const struct store *store;
	uint64_t size; /* so far */
	struct hasher hasher;
	char name[24]; /* empty until the file exists */
	int fd;
};

MUST_CHECK bool store_write(struct store_writer *writer, const void *bytes, size_t len,
			    struct error *err);
struct sink store_sink(struct store_writer *writer);
/* With @expected, other content is FAULT_REJECTED and is not kept. */
MUST_CHECK bool store_commit(struct store_writer *writer, const struct digest *expected,
			     struct blob *out, struct error *err);
/* Discards unfinished work and leaves the writer ready to start over. */
void store_writer_release(struct store_writer *writer);

MUST_CHECK bool store_put(const struct store *store, struct str bytes, struct blob *out,
			  struct error *err);

/* Remembers the result of some work. A loader must still check each blob that it names. */
MUST_CHECK bool store_save_record(const struct store *store, const struct digest *key,
				  struct str body, struct error *err);
bool store_load_record(struct arena *arena, const struct store *store, const struct digest *key,
		       struct str *body);

/* The same, for work whose whole result is one blob. Loading checks the blob too. */
MUST_CHECK bool store_save_result(const struct store *store, const struct digest *key,
				  const struct blob *result, struct error *err);
bool store_load_result(const struct store *store, const struct digest *key, struct blob *result);
