/* Reading tar, zip and compressed streams, over libarchive. No external program is ever run. */
#pragma once

#include "base/io/xattr.h"
#include "base/memory/buf.h"
#include "base/memory/vec.h"

/* A range of an open file. */
struct extent {
	int fd;
	uint64_t offset, size;
};

/* For the owner of its descriptor. */
void extent_release(struct extent *extent);

/* Fails with FAULT_INPUT and REASON_EXPANSION. */
#define REASON_EXPANSION "expansion"
bool archive_fail_expansion(uint64_t max_size, struct error *err);

/*
 * Streams @source into @sink, undoing gzip, xz, zstd, bzip2, lzma or lz4 if it finds one.
 * Fails with FAULT_INPUT on damage, or on more than @max_size bytes of output.
 */
MUST_CHECK bool decompress(struct extent source, uint64_t max_size, struct sink sink,
			   struct error *err);

bool archive_is_zip(struct extent source);

/* Valid until the next member is read. Names are the archive's own bytes, unchecked. */
struct archive_member {
	const char *path;
	const char *symlink, *hardlink; /* targets, or NULL */
	const char *user, *group;	/* or NULL */
	uint32_t mode;			/* with the type; a hard link's is regular */
	int64_t uid, gid;
	uint64_t size; /* as the header claims */
	struct xattrs xattrs;
	bool is_sparse;
	uint64_t data_offset; /* within the source; meaningful for a tar only */
};

struct archive_reader {
	struct archive_state *state;
};

/* Opens a zip or an uncompressed tar. */
MUST_CHECK bool archive_open(struct archive_reader *reader, struct extent source,
			     struct error *err);
/* Sets *@member to NULL at the end. */
MUST_CHECK bool archive_next(struct archive_reader *reader, const struct archive_member **member,
			     struct error *err);
/* Streams the current member. Fails with FAULT_INPUT past @max_size. */
MUST_CHECK bool archive_stream(struct archive_reader *reader, uint64_t max_size, struct sink sink,
			       struct error *err);
void archive_reader_release(struct archive_reader *reader);
