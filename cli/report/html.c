/* One page that needs nothing else. Its policy lets only its own style and script take effect. */
#include "base/text/encoding.h"
#include "base/text/text.h"
#include "cli/report/page.h"

#include <stdio.h>

static const char style[] =
	":root{color-scheme:light dark;--ink:#1f2328;--faint:#59636e;--paper:#fff;--card:#f6f8fa;"
	"--line:#d1d9e0;--good:#1a7f37;--caution:#9a6700;--bad:#cf222e;--grew:#bc4c00;--shrank:#"
	"0969da}\n"
	"@media(prefers-color-scheme:dark){:root{--ink:#f0f6fc;--faint:#9198a1;--paper:#0d1117;"
	"--card:#151b23;--line:#3d444d;--good:#3fb950;--caution:#d29922;--bad:#f85149;--grew:#"
	"db6d28;"
	"--shrank:#4493f8}}\n"
	"body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
	"max-width:72rem;margin:2rem auto;padding:0 1rem}\n"
	"h1{font-size:1.5rem;overflow-wrap:anywhere}h2{font-size:1.1rem;margin:2rem 0 .5rem}\n"
	"h2 small,.note,.tile span,thead th{color:var(--faint);font-weight:400}\n"
	"section{overflow-x:auto}table{border-collapse:collapse;width:100%}\n"
	"th,td{text-align:left;vertical-align:top;padding:.3rem .6rem;border-bottom:1px solid "
	"var(--line)}\n"
	"td:not(:last-child){white-space:nowrap}.number{text-align:right;white-space:nowrap}\n"
	".heading th{background:var(--card)}\n"
	".good>:first-child{color:var(--good)}.caution>:first-child{color:var(--caution)}\n"
	".bad>:first-child,.alarm>:first-child{color:var(--bad)}tr.alarm{font-weight:600}\n"
	"p.alarm{border:2px solid var(--bad);border-radius:6px;padding:.6rem 1rem;color:var(--bad);"
	"font-weight:600;overflow-wrap:anywhere}\n"
	".tiles{display:flex;flex-wrap:wrap;gap:.75rem;margin:1.5rem 0}\n"
	".tile{background:var(--card);border:1px solid var(--line);border-radius:6px;padding:.6rem "
	"1rem}\n"
	".tile b{display:block;font-size:1.5rem}\n"
	"#chart td{border:0;padding:.15rem .6rem;vertical-align:middle}#chart "
	"td:last-child{width:100%}\n"
	"svg{display:block;width:100%;min-width:6rem;height:14px}\n"
	".grew{fill:var(--grew)}.shrank{fill:var(--shrank)}\n"
	"input{font:inherit;box-sizing:border-box;width:100%;margin-top:2rem;padding:.5rem .75rem;"
	"border:1px solid var(--line);border-radius:6px}\n";

static const char script[] =
	"const filter = document.getElementById('filter');\n"
	"filter.addEventListener('input', () => {\n"
	"  const words = filter.value.toLowerCase().split(/\\s+/);\n"
	"  for (const group of document.querySelectorAll('main tbody')) {\n"
	"    const heading = group.querySelector('.heading');\n"
	"    const rows = [...group.rows].filter(row => row !== heading);\n"
	"    for (const row of rows) {\n"
	"      const cells = [...(heading?.cells ?? []), ...row.cells];\n"
	"      const text = cells.map(cell => cell.textContent).join(' ').toLowerCase();\n"
	"      row.hidden = !words.every(word => text.includes(word));\n"
	"    }\n"
	"    if (heading) heading.hidden = rows.every(row => row.hidden);\n"
	"  }\n"
	"});\n";

static const char *const tone_classes[] = {
	[TONE_PLAIN] = "plain", [TONE_GOOD] = "good",	[TONE_CAUTION] = "caution",
	[TONE_BAD] = "bad",	[TONE_ALARM] = "alarm", [TONE_HEADING] = "heading",
};

/* Text from outside only ever goes between tags, never into an attribute. */
static void put_text(const char *before, const char *text, const char *after)
{
	AUTO(arena) scratch = { 0 };

	fputs(before, stdout);
	for (const char *at = text_printable(&scratch, text); *at; at++) {
		if (*at == '<' || *at == '>' || *at == '&')
			fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", stdout);
		else
			putchar(*at);
	}
	fputs(after, stdout);
}

static const char *policy_hash(struct arena *arena, const char *text)
{
	struct digest digest = digest_of(str_from(text));

	return base64_encode(arena,
			     (struct str){ (const char *)digest.bytes, sizeof(digest.bytes) });
}

static void put_head(struct arena *arena, const struct page *page)
{
	printf("<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	       "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	       "style-src 'sha256-%s'; script-src 'sha256-%s'\">\n",
	       policy_hash(arena, style), policy_hash(arena, script));
	put_text("<title>", page->title, "</title>\n");
	printf("<style>%s</style>\n</head>\n", style);
}

static void put_row(const struct table *table, const struct row *row, const bool *shown,
		    size_t count, const char *tag)
{
	printf("<tr class=\"%s\">", tone_classes[row->tone]);
	for (size_t column = 0; column < count; column++) {
		if (!shown[column])
			continue;
		printf("<%s%s>", tag, table->numeric >> column & 1 ? " class=\"number\"" : "");
		put_text("", row_cell(row, column), "");
		printf("</%s>", tag);
	}
	puts("</tr>");
}

static void put_rows(struct arena *arena, const struct table *table)
{
	size_t count = table_column_count(table), shown_count = 0;
	bool *shown = arena_array(arena, bool, count);

	for (size_t column = 0; column < count; column++)
		shown_count += shown[column] = table_uses_column(table, column);
	puts("<table>");
	if (table->columns.len) {
		puts("<thead>");
		put_row(table, &(struct row){ .cells = table->columns }, shown, count, "th");
		puts("</thead>");
	}
	puts("<tbody>");
	vec_each (row, &table->rows) {
		if (row->tone != TONE_HEADING) {
			put_row(table, row, shown, count, "td");
			continue;
		}
		printf("</tbody><tbody><tr class=\"heading\"><th colspan=\"%zu\">", shown_count);
		put_text("", row_cell(row, 0), "</th></tr>\n");
	}
	puts("</tbody>\n</table>");
}

static void put_table(struct arena *arena, const struct table *table)
{
	puts("<section>");
	if (table->title) {
		put_text("<h2>", table->title, " ");
		put_text("<small>", table->summary, "</small></h2>\n");
	}
	if (table->rows.len)
		put_rows(arena, table);
	puts("</section>");
}

/* Bars run left from a common zero for what shrank, and right for what grew. */
static void put_chart(struct arena *arena, const struct page *page)
{
	double least = 0, most = 0;

	vec_each (bar, &page->bars) {
		least = bar->growth < least ? bar->growth : least;
		most = bar->growth > most ? bar->growth : most;
	}
	puts("<section id=\"chart\">\n<h2>Size <small>the largest changes</small></h2>\n<table>");
	vec_each (bar, &page->bars) {
		double percent = 100 / (most - least), width = llabs(bar->growth) * percent;
		double start = ((bar->growth < 0 ? bar->growth : 0) - least) * percent;

		put_text("<tr><td>", bar->label, "</td>");
		put_text("<td class=\"number\">", cell_growth(arena, bar->growth), "</td>");
		printf("<td><svg aria-hidden=\"true\"><rect class=\"%s\" x=\"%.2f%%\" "
		       "width=\"%.2f%%\" "
		       "height=\"14\" rx=\"2\"/></svg></td></tr>\n",
		       bar->growth < 0 ? "shrank" : "grew", start, width < 0.2 ? 0.2 : width);
	}
	puts("</table>\n</section>");
}

static void put_summary(struct arena *arena, const struct page *page)
{
	put_text("<h1>", page->title, "</h1>\n");
	put_table(arena, &page->sides);
	vec_each (alarm, &page->alarms)
		put_text("<p class=\"alarm\" role=\"alert\">", *alarm, "</p>\n");
	puts("<div class=\"tiles\">");
	vec_each (tile, &page->tiles) {
		printf("<div class=\"tile %s\">", tone_classes[tile->tone]);
		put_text("<b>", tile->value, "</b>");
		put_text("<span>", tile->label, "</span></div>\n");
	}
	puts("</div>");
	vec_each (note, &page->notes)
		put_text("<div class=\"note\">", *note, "</div>\n");
	if (page->bars.len)
		put_chart(arena, page);
}

void page_print_html(struct app *app, const struct page *page)
{
	console_clear_progress(&app->console);
	put_head(&app->arena, page);
	puts("<body>\n<header>");
	put_summary(&app->arena, page);
	puts("</header>\n<main>\n<input id=\"filter\" type=\"search\" aria-label=\"Filter\" "
	     "placeholder=\"Filter by package, version, advisory or path\">");
	vec_each (table, &page->tables)
		put_table(&app->arena, table);
	printf("</main>\n<script>%s</script>\n</body>\n</html>\n", script);
}
