/* GitHub-flavoured Markdown, for a pull request. */
#include "base/text/text.h"
#include "cli/report/page.h"

#include <stdio.h>

/* A longer table is folded away, so that the summary stays on the first screen. */
#define LONGEST_OPEN_TABLE 30

/*
 * Markup gets a backslash or an entity. Forges also make links and mentions out of plain text,
 * after undoing such escapes; an empty comment splits the text, and so stops that.
 */
static void put_text(const char *text)
{
	AUTO(arena) scratch = { 0 };
	const char *start = text_printable(&scratch, text);

	for (const char *at = start; *at; at++) {
		if (*at == '<' || *at == '>' || *at == '&')
			fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", stdout);
		else
			printf("%s%c", strchr("\\`*_[]|~$#!", *at) ? "\\" : "", *at);
		if (*at == '@' || starts_with(at, "://") || starts_with(at, "ww."))
			fputs("<!-- -->", stdout);
	}
}

static void put_line(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	put_text(text);
	fputs(after, stdout);
}

static void put_row(const struct row *row, const bool *shown, size_t count)
{
	for (size_t column = 0; column < count; column++) {
		const char *cell = row_cell(row, column);
		bool bold = *cell && column == 0 &&
			    (row->tone == TONE_ALARM || row->tone == TONE_HEADING);

		if (shown[column])
			put_line(bold ? "| **" : "| ", cell, bold ? "** " : " ");
	}
	puts("|");
}

static void put_rows(const struct table *table)
{
	AUTO(arena) scratch = { 0 };
	size_t count = table_column_count(table);
	bool *shown = arena_array(&scratch, bool, count);

	for (size_t column = 0; column < count; column++)
		shown[column] = table_uses_column(table, column);
	put_row(&(struct row){ .cells = table->columns }, shown, count);
	for (size_t column = 0; column < count; column++)
		if (shown[column])
			fputs(table->numeric >> column & 1 ? "|--:" : "|---", stdout);
	puts("|");
	vec_each (row, &table->rows)
		put_row(row, shown, count);
}

static void put_table(const struct table *table)
{
	bool folded = table->rows.len > LONGEST_OPEN_TABLE;

	put_line("\n### ", table->title, ": ");
	put_line("", table->summary, "\n");
	if (!table->rows.len)
		return;
	puts(folded ? "\n<details><summary>Show all</summary>\n" : "");
	put_rows(table);
	if (folded)
		puts("\n</details>");
}

static void put_side(const struct row *side)
{
	put_line("- ", row_cell(side, 0), "");
	put_line(" **", row_cell(side, 1), "**");
	for (size_t column = 2; column < side->cells.len; column++)
		if (*row_cell(side, column))
			put_line(", ", row_cell(side, column), "");
	putchar('\n');
}

void page_print_markdown(struct app *app, const struct page *page)
{
	console_clear_progress(&app->console);
	put_line("## ", page->title, "\n\n");
	vec_each (side, &page->sides.rows)
		put_side(side);
	vec_each (alarm, &page->alarms)
		put_line("\n> [!CAUTION]\n> **", *alarm, "**\n");
	vec_each (table, &page->tables)
		put_table(table);
	vec_each (note, &page->notes)
		put_line("\n", *note, "\n");
}
