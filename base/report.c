#include "base/report.h"

#include "base/memory/arena.h"
#include "base/text/units.h"

void report(struct reporter *reporter, enum report_kind kind, const char *fmt, ...)
{
	AUTO(arena) scratch = { 0 };
	va_list args;

	if (!reporter)
		return;
	va_start(args, fmt);
	reporter->emit(reporter, kind, arena_vprintf(&scratch, fmt, args), 0);
	va_end(args);
}

struct phase phase_begin(struct reporter *reporter, const char *name)
{
	return (struct phase){ reporter, name, monotonic_seconds() };
}

void phase_release(struct phase *phase)
{
	if (phase->reporter)
		phase->reporter->emit(phase->reporter, REPORT_TIMING, phase->name,
				      monotonic_seconds() - phase->started);
	phase->reporter = NULL;
}
