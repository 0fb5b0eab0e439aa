/* Tables of plain text, which each output format escapes in its own way. */
#pragma once

#include "cli/app.h"

enum tone {
	TONE_PLAIN,
	TONE_GOOD,
	TONE_CAUTION,
	TONE_BAD,
	TONE_ALARM,
	TONE_HEADING, /* a row of one cell, above the rows of a group */
};

struct row {
	enum tone tone;
	struct strings cells; /* never NULL; missing ones are empty */
};

struct table {
	const char *title, *summary; /* either may be NULL */
	struct strings columns;	     /* their names; none for a table without a header */
	unsigned numeric;	     /* a bit for each column that is aligned to the right */
	bool keeps_aligned;	     /* however long a cell is */
	VEC(struct row) rows;
};

/* Copies the list, but not its strings. NULL cells become empty. */
void table_add(struct arena *arena, struct table *table, enum tone tone,
	       const struct strings *cells);
void table_name_columns(struct arena *arena, struct table *table, const struct strings *names);
const char *row_cell(const struct row *row, size_t column);
size_t table_column_count(const struct table *table);
/* False if every cell of it is empty. Such a column is not shown. */
bool table_uses_column(const struct table *table, size_t column);

/* To standard output, aligned, and in colour on a terminal. */
void table_print(struct app *app, const struct table *table);
void print_in_tone(struct app *app, enum tone tone, const char *line);

/* Cells that several tables need. */
const char *cell_size(struct arena *arena, uint64_t bytes);
const char *cell_growth(struct arena *arena, int64_t bytes); /* "+1.2 MiB"; NULL for zero */
const char *cell_digest(struct arena *arena, const struct digest *digest); /* shortened */
const char *cell_day(struct arena *arena, int64_t seconds);
