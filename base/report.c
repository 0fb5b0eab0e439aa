#include "base/report.h"

#include "base/memory/arena.h"

void report(struct reporter *reporter, enum report_kind kind, const char *fmt, ...)
{
	AUTO(arena) scratch = { 0 };
	va_list args;

	if (!reporter)
		return;
	va_start(args, fmt);
	reporter->emit(reporter, kind, arena_vprintf(&scratch, fmt, args));
	va_end(args);
}

struct phase phase_begin(struct reporter *reporter, const char *name)
{
	if (reporter)
		reporter->emit(reporter, REPORT_PHASE_BEGIN, name);
	return (struct phase){ .reporter = reporter, .name = name };
}

void phase_release(struct phase *phase)
{
	if (phase->reporter)
		phase->reporter->emit(phase->reporter, REPORT_PHASE_END, phase->name);
	phase->reporter = NULL;
}
