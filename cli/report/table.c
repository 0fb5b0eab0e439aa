#include "cli/report/table.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <stdio.h>
#include <unistd.h>

/* A longer cell pushes its own row aside, rather than widening all the others. */
#define WIDEST_COLUMN 60

void table_add(struct arena *arena, struct table *table, enum tone tone,
	       const struct strings *cells)
{
	struct row row = { .tone = tone };

	vec_each (cell, cells)
		strings_push(arena, &row.cells, *cell ?: "");
	vec_push(arena, &table->rows, row);
}

void table_name_columns(struct arena *arena, struct table *table, const struct strings *names)
{
	strings_extend(arena, &table->columns, names);
}

const char *row_cell(const struct row *row, size_t column)
{
	return column < row->cells.len ? row->cells.items[column] : "";
}

size_t table_column_count(const struct table *table)
{
	size_t count = table->columns.len;

	vec_each (row, &table->rows)
		count = row->cells.len > count ? row->cells.len : count;
	return count;
}

bool table_uses_column(const struct table *table, size_t column)
{
	vec_each (row, &table->rows)
		if (row->tone != TONE_HEADING && *row_cell(row, column))
			return true;
	return false;
}

static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

/* Zero for a column that is not shown. */
static size_t column_width(const struct table *table, size_t column)
{
	size_t widest = column < table->columns.len ? width_of(table->columns.items[column]) : 1;

	vec_each (row, &table->rows) {
		AUTO(arena) scratch = { 0 };
		size_t width = width_of(text_printable(&scratch, row_cell(row, column)));

		if (row->tone != TONE_HEADING && width > widest &&
		    (width <= WIDEST_COLUMN || table->keeps_aligned))
			widest = width;
	}
	return table_uses_column(table, column) ? widest : 0;
}

static void print_colored(struct app *app, const char *color, const char *line)
{
	AUTO(arena) scratch = { 0 };

	console_clear_progress(&app->console);
	if (color)
		printf("\033[%sm%s\033[0m\n", color, text_printable(&scratch, line));
	else
		puts(text_printable(&scratch, line));
}

static const char *tone_color(enum tone tone)
{
	static const char *const colors[] = { [TONE_GOOD] = "32",
					      [TONE_CAUTION] = "33",
					      [TONE_BAD] = "31",
					      [TONE_ALARM] = "1;31",
					      [TONE_HEADING] = "1" };

	return colors[tone];
}

void print_in_tone(struct app *app, enum tone tone, const char *line)
{
	print_colored(app, console_wants_color(STDOUT_FILENO) ? tone_color(tone) : NULL, line);
}

static void print_row(struct app *app, const struct table *table, const size_t *widths,
		      const struct row *row, const char *color)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) line = { 0 };

	for (size_t column = 0; column < row->cells.len; column++) {
		const char *cell = text_printable(&scratch, row->cells.items[column]);
		int padding = widths[column] > width_of(cell) ? widths[column] - width_of(cell) : 0;
		bool to_right = table->numeric >> column & 1;

		if (widths[column] || row->tone == TONE_HEADING)
			buf_printf(&line, "  %*s%s%*s", to_right ? padding : 0, "", cell,
				   to_right ? 0 : padding, "");
	}
	while (line.len && line.data[line.len - 1] == ' ')
		buf_truncate(&line, line.len - 1);
	print_colored(app, color, buf_str(&line).ptr);
}

void table_print(struct app *app, const struct table *table)
{
	AUTO(arena) scratch = { 0 };
	size_t count = table_column_count(table), *widths = arena_array(&scratch, size_t, count);
	bool colored = console_wants_color(STDOUT_FILENO);

	for (size_t column = 0; column < count; column++)
		widths[column] = column_width(table, column);
	if (table->title) {
		putchar('\n');
		print_in_tone(app, TONE_HEADING,
			      table->summary ? arena_printf(&scratch, "%s: %s", table->title,
							    table->summary)
					     : table->title);
	}
	if (table->columns.len && table->rows.len)
		print_row(app, table, widths, &(struct row){ .cells = table->columns },
			  colored ? "2" : NULL);
	vec_each (row, &table->rows)
		print_row(app, table, widths, row, colored ? tone_color(row->tone) : NULL);
}

const char *cell_size(struct arena *arena, uint64_t bytes)
{
	return arena_strdup(arena, size_format(bytes).text);
}

const char *cell_growth(struct arena *arena, int64_t bytes)
{
	return bytes ? arena_printf(arena, "%c%s", bytes < 0 ? '-' : '+',
				    size_format(llabs(bytes)).text)
		     : NULL;
}

const char *cell_digest(struct arena *arena, const struct digest *digest)
{
	return digest_is_set(digest) ? arena_printf(arena, "sha256:%.12s", digest_hex(digest).text)
				     : NULL;
}

const char *cell_day(struct arena *arena, int64_t seconds)
{
	return arena_printf(arena, "%.10s", time_format(seconds).text);
}
