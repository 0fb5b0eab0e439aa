/* Standard error: progress, warnings, errors and timings. Control characters are spelled out. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"
#include "base/report.h"
#include "cli/timings.h"

#include <pthread.h>

#define CONSOLE_OUTPUT_LINES 8
#define CONSOLE_WIDTH 256

struct console {
	struct reporter reporter;
	bool quiet, verbose;
	const char
		*prefix; /* for notes and warnings, where several builds write at once; or NULL */
	bool is_terminal, uses_color;
	/* Passing lines: the end of a step's output, then the progress. The cursor is on the last.
	 */
	char output[CONSOLE_OUTPUT_LINES][CONSOLE_WIDTH];
	size_t output_count, shown_count;
	pthread_mutex_t mutex;
	struct timings timings;
};

void console_open(struct console *console, bool quiet, bool verbose);
void console_clear_progress(struct console *console);
void console_show_error(struct console *console, const struct error *err);
void console_show_timings(struct console *console);
void console_release(struct console *console);

/* True if @fd is a terminal, and neither NO_COLOR nor TERM says otherwise. */
bool console_wants_color(int fd);
