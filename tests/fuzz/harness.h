/*
 * What fuzz targets share. A target defines fuzz(); corpus/NAME holds the inputs of fuzz_NAME.c.
 *
 * An input may have several parts, each after a line "== NAME". Parts and lines are handed out as
 * copies of exactly their size, so that reading past one is seen.
 */
#pragma once

#include "base/memory/vec.h"
#include "base/store/store.h"

#include "oci/tree/tree.h"
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

void fuzz(struct arena *arena, struct str input, struct error *err);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

/* For a call that must succeed. */
static inline void require(bool result, const struct error *err)
{
	if (result)
		return;
	fprintf(stderr, "unexpected error: %s\n", err->message ?: "(none was set)");
	abort();
}

/* Passes @result on, after checking that a refusal blames the input and says why. */
static inline bool accepted(bool result, struct error *err)
{
	require(result || err->fault == FAULT_INPUT || err->fault == FAULT_REJECTED, err);
	assert(result || *err->message);
	error_release(err);
	return result;
}

/* "" when there are no more. */
const char *take_line(struct arena *arena, struct str *rest);

struct part {
	const char *name;
	struct str content;
};

struct parts {
	VEC_OF(struct part);
};

struct parts parts_of(struct arena *arena, struct str input);

/* Both are empty at first, and last for one input. */
const struct store *scratch_store(void);
const char *scratch_file(struct arena *arena, const char *name, struct str content);

/*
 * A tar with a member for each part, since mutating a real one mostly breaks a checksum. A name
 * may be "FOLDER/", "SYMLINK -> TARGET" or "HARDLINK => TARGET".
 */
struct str tar_of(struct arena *arena, struct parts parts);
struct blob stored(struct str bytes);

/* Puts @part at @path, unless no tree could hold that. */
void add_file(struct tree *tree, const char *path, const struct part *part);
