/* A comparison as people read it, put together once and then written in one of three formats. */
#pragma once

#include "audit/comparison.h"
#include "cli/report/table.h"

/* A headline figure. */
struct tile {
	const char *value, *label;
	enum tone tone;
};

struct bar {
	const char *label;
	int64_t growth;
};

struct page {
	const char *title;
	struct table sides;
	struct strings alarms, notes;
	VEC(struct tile) tiles;
	VEC(struct bar) bars; /* the largest changes of size, largest first */
	VEC(struct table) tables;
};

struct page page_of_comparison(struct arena *arena, const struct comparison *comparison);

typedef void page_printer(struct app *app, const struct page *page);
page_printer page_print_text, page_print_markdown, page_print_html;
