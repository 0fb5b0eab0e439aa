/*
 * How the library tells a person what is happening. The command line decides what to show.
 * Every function takes a NULL reporter and may be called from any thread.
 */
#pragma once

#include "base/macros.h"

enum report_kind {
	REPORT_DETAIL, /* wanted only with --verbose */
	REPORT_NOTE,   /* one line that stays */
	REPORT_WARNING,
	REPORT_PROGRESS, /* passing; the next line replaces it */
	REPORT_OUTPUT,	 /* a line of a step's, which stays only with --verbose */
	REPORT_PHASE_BEGIN,
	REPORT_PHASE_END,
};

struct reporter {
	void (*emit)(struct reporter *self, enum report_kind kind, const char *text);
};

void report(struct reporter *reporter, enum report_kind kind, const char *fmt, ...) PRINTF(3, 4);

/* Times the rest of the scope: `AUTO(phase) phase = phase_begin(reporter, "layers");` */
struct phase {
	struct reporter *reporter;
	const char *name;
};

struct phase phase_begin(struct reporter *reporter, const char *name);
void phase_release(struct phase *phase);
