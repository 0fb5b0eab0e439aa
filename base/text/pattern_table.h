/* Finding which row of a fixed table a path matches, for each of a tree's many paths. */
#pragma once

#include "base/text/str.h"

#include <limits.h>
#include <stdatomic.h>

#define PATTERN_TABLE_REACH 16 /* bytes at either end of a path */
#define PATTERN_TABLE_MOST_ROWS 64

/* For one byte of a path, a bit for each row. */
struct pattern_column {
	uint64_t takes_any;
	uint64_t takes[UCHAR_MAX + 1];
};

/* Which rows a path can still match. A zeroed one is filled on its first use. */
struct pattern_index {
	atomic_bool is_filled;
	struct pattern_column from_start[PATTERN_TABLE_REACH], from_end[PATTERN_TABLE_REACH];
	struct str longest_literals[PATTERN_TABLE_MOST_ROWS];
};

/*
 * The first of the array @rows that the normal @path matches, or NULL. Each row starts with an
 * absolute pattern for path_matches(), whose only wildcards are "*" and "?". Thread-safe.
 */
#define pattern_table_find(rows, path)                                                      \
	({                                                                                  \
		static struct pattern_index index_;                                         \
		_Static_assert(ARRAY_LEN(rows) <= PATTERN_TABLE_MOST_ROWS, "too many");     \
		(const typeof(*(rows)) *)pattern_index_find(&index_, rows, ARRAY_LEN(rows), \
							    sizeof(*(rows)), path);         \
	})

const void *pattern_index_find(struct pattern_index *index, const void *rows, size_t count,
			       size_t row_size, const char *path);
