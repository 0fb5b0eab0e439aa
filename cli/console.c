#include "cli/console.h"

#include "base/text/text.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define DIM "\033[2m"
#define PLAIN "\033[0m"

static bool is_capable_terminal(int fd)
{
	return isatty(fd) && !streq(getenv("TERM"), "dumb");
}

bool console_wants_color(int fd)
{
	return is_capable_terminal(fd) && !str_from(getenv("NO_COLOR")).len;
}

static void erase_passing_lines(struct console *console)
{
	if (console->shown_count)
		fputs("\r\033[K", stderr);
	for (; console->shown_count > 1; console->shown_count--)
		fputs("\033[A\033[K", stderr);
	console->shown_count = 0;
}

void console_clear_progress(struct console *console)
{
	erase_passing_lines(console);
	console->output_count = 0;
}

static void show_line(struct console *console, const char *color, const char *label,
		      const char *text)
{
	AUTO(arena) scratch = { 0 };
	bool colored = console->uses_color && *label;

	console_clear_progress(console);
	fprintf(stderr, "%s%s%s%s\n", colored ? color : "", label, colored ? PLAIN : "",
		text_printable(&scratch, text));
}

/* No line may wrap, or it could not be erased. */
static void show_progress(struct console *console, const char *text)
{
	AUTO(arena) scratch = { 0 };
	struct winsize window = { 0 };

	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	int width = (window.ws_col ?: 80) - 1;

	erase_passing_lines(console);
	for (size_t i = 0; i < console->output_count; i++)
		fprintf(stderr, "%s%.*s%s\n", console->uses_color ? DIM : "", width,
			console->output[i], console->uses_color ? PLAIN : "");
	fprintf(stderr, "\r\033[K%.*s", width, text_printable(&scratch, text));
	console->shown_count = console->output_count + 1;
}

/* Of a line that a tool has drawn over and over, a terminal would show the last. */
static void show_output(struct console *console, const char *text)
{
	AUTO(arena) scratch = { 0 };
	struct str line = str_from(text), overdrawn, rest;

	str_eat_suffix(&line, "\r");
	while (str_cut(line, '\r', &overdrawn, &rest))
		line = rest;
	if (console->output_count == CONSOLE_OUTPUT_LINES)
		memmove(console->output, console->output + 1,
			--console->output_count * CONSOLE_WIDTH);
	char *kept = console->output[console->output_count++];

	snprintf(kept, CONSOLE_WIDTH, "%s", text_printable(&scratch, str_dup(&scratch, line)));
	for (char *tab = kept; (tab = strpbrk(tab, "\t\n"));)
		*tab = ' ';
	show_progress(console, "");
}

static void emit(struct reporter *reporter, enum report_kind kind, const char *text)
{
	struct console *console = (struct console *)reporter;
	AUTO(arena) scratch = { 0 };

	if (console->prefix && kind == REPORT_PROGRESS)
		return;
	if (console->prefix && kind != REPORT_PHASE_BEGIN && kind != REPORT_PHASE_END)
		text = arena_printf(&scratch, "[%s] %s", console->prefix, text);
	pthread_mutex_lock(&console->mutex);
	if (kind == REPORT_PHASE_BEGIN)
		timings_begin(&console->timings, text);
	else if (kind == REPORT_PHASE_END)
		timings_end(&console->timings, text);
	else if (kind == REPORT_WARNING)
		show_line(console, YELLOW, "warning: ", text);
	else if ((kind == REPORT_NOTE && !console->quiet) ||
		 ((kind == REPORT_DETAIL || kind == REPORT_OUTPUT) && console->verbose))
		show_line(console, "", "", text);
	else if (kind == REPORT_PROGRESS && console->is_terminal && !console->quiet)
		show_progress(console, text);
	else if (kind == REPORT_OUTPUT && console->is_terminal && !console->quiet)
		show_output(console, text);
	pthread_mutex_unlock(&console->mutex);
}

void console_open(struct console *console, bool quiet, bool verbose)
{
	*console = (struct console){
		.reporter = { emit },
		.quiet = quiet,
		.verbose = verbose,
		.is_terminal = is_capable_terminal(STDERR_FILENO),
		.uses_color = console_wants_color(STDERR_FILENO),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.timings = timings_start(),
	};
}

void console_show_error(struct console *console, const struct error *err)
{
	AUTO(arena) scratch = { 0 };

	show_line(console, RED, "imgbuild: ", err->message);
	for (struct str rest = str_from(err->detail), line; str_next_line(&rest, &line);)
		show_line(console, DIM, "  | ", str_dup(&scratch, line));
	if (err->hint)
		show_line(console, DIM, "  hint: ", err->hint);
}

void console_show_timings(struct console *console)
{
	console_clear_progress(console);
	timings_print(&console->timings, stderr);
}

void console_release(struct console *console)
{
	console_clear_progress(console);
	timings_release(&console->timings);
}
