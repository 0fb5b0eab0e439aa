#include "cli/report/verdict.h"

#include "base/text/text.h"

#include <stdio.h>
#include <unistd.h>

#define MOST_ITEMS_SHOWN 40

static void print_marked(struct app *app, bool is_good, const char *mark, const char *text)
{
	const char *color = is_good ? "\033[32m" : "\033[1;31m";
	bool has_color = console_wants_color(STDOUT_FILENO);

	printf("%s%s%s%s\n", has_color ? color : "", mark, has_color ? "\033[0m" : "",
	       text_printable(&app->arena, text));
}

static void show_check(struct app *app, const struct check *check, int width)
{
	size_t shown = app->verbose || check->items.len <= MOST_ITEMS_SHOWN ? check->items.len
									    : MOST_ITEMS_SHOWN;

	print_marked(app, check->passed, check->passed ? "ok  " : "FAIL",
		     arena_printf(&app->arena, "  %-*s  %s", width, check_title(&app->arena, check),
				  check->detail));
	for (size_t i = 0; i < shown; i++)
		app_print(app, "        %s", check->items.items[i]);
	if (shown < check->items.len)
		app_print(app, "        and %zu more; --verbose lists all",
			  check->items.len - shown);
}

void verdict_show(struct app *app, const struct verdict *verdict)
{
	bool accepted = verdict_accepted(verdict);
	size_t width = 0;

	app->status = accepted ? 0 : FAULT_REJECTED;
	console_clear_progress(&app->console);
	vec_each (warning, &verdict->warnings)
		report(app->reporter, REPORT_WARNING, "%s", *warning);
	if (app->json) {
		app_print_json(app, verdict_to_json(verdict));
		return;
	}
	vec_each (check, &verdict->checks)
		if (strlen(check_title(&app->arena, check)) > width)
			width = strlen(check_title(&app->arena, check));
	vec_each (check, &verdict->checks)
		if (!check->passed || !app->quiet)
			show_check(app, check, (int)width);
	print_marked(app, accepted, accepted ? "accepted" : "rejected",
		     digest_is_set(&verdict->digest)
			     ? arena_printf(&app->arena, " %s", digest_name(&verdict->digest).text)
			     : "");
}
