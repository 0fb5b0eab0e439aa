#include "base/text/pattern_table.h"

#include "base/text/path.h"

#include <pthread.h>

static const char *const *row_at(const void *rows, size_t row_size, size_t number)
{
	return (const void *)((const char *)rows + number * row_size);
}

/* Reads @pattern by @step from @first, up to a star. Past that, no byte has a fixed place. */
static void fill_columns(struct pattern_column *columns, uint64_t bit, struct str pattern,
			 size_t first, int step)
{
	bool is_fixed = true;

	for (size_t i = 0, at = first; i < PATTERN_TABLE_REACH; i++, at += step) {
		is_fixed = is_fixed && at < pattern.len && pattern.ptr[at] != '*';
		if (is_fixed && pattern.ptr[at] != '?')
			columns[i].takes[(unsigned char)pattern.ptr[at]] |= bit;
		else
			columns[i].takes_any |= bit;
	}
}

static struct str longest_literal(struct str pattern)
{
	struct str longest = str_from("");

	while (pattern.len) {
		const struct str part = str_take_until(&pattern, "*?");

		longest = part.len > longest.len ? part : longest;
		str_take(&pattern, "*?");
	}
	return longest;
}

static void fill(struct pattern_index *index, const void *rows, size_t count, size_t row_size)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	for (size_t i = 0; i < count && !index->is_filled; i++) {
		const struct str pattern = str_from(*row_at(rows, row_size, i));

		fill_columns(index->from_start, UINT64_C(1) << i, pattern, 0, 1);
		fill_columns(index->from_end, UINT64_C(1) << i, pattern, pattern.len - 1, -1);
		index->longest_literals[i] = longest_literal(pattern);
	}
	index->is_filled = true;
	pthread_mutex_unlock(&mutex);
}

static uint64_t rows_taking(const struct pattern_column *column, unsigned char byte)
{
	return column->takes_any | column->takes[byte];
}

const void *pattern_index_find(struct pattern_index *index, const void *rows, size_t count,
			       size_t row_size, const char *path)
{
	const size_t len = strlen(path);
	uint64_t left = len ? UINT64_MAX : 0;

	if (!index->is_filled)
		fill(index, rows, count, row_size);
	for (size_t i = 0; left && i < len && i < PATTERN_TABLE_REACH; i++)
		left &= rows_taking(&index->from_start[i], path[i]) &
			rows_taking(&index->from_end[i], path[len - 1 - i]);
	for (; left; left &= left - 1) {
		const size_t number = __builtin_ctzll(left);
		const struct str literal = index->longest_literals[number];
		const char *const *row = row_at(rows, row_size, number);

		if (memmem(path, len, literal.ptr, literal.len) && path_matches(*row, path))
			return row;
	}
	return NULL;
}
