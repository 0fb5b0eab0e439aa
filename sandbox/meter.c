#include "sandbox/meter.h"

#include <inttypes.h>
#include <sys/resource.h>

void meter_waive(struct meter *meter, enum limit limit, const char *fmt, ...)
{
	va_list args;

	if (!limits_get(&meter->limits, limit))
		return;
	limits_set(&meter->limits, limit, 0);
	va_start(args, fmt);
	meter->waived[limit] = arena_vprintf(&meter->arena, fmt, args);
	va_end(args);
}

void meter_open(struct meter *meter, const struct limits *limits, unsigned own_processes)
{
	struct rlimit files;

	*meter = (struct meter){ .limits = *limits };
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		uint64_t value = limits_get(limits, limit);
		AUTO(error) err = { 0 };

		if (value && cgroup_handles(limit) &&
		    !cgroup_limit(&meter->cgroup, limit,
				  value + (limit == LIMIT_PROCESSES ? own_processes : 0), &err))
			meter_waive(meter, limit, "%s", err.message);
	}
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && limits->open_files > files.rlim_max)
		meter_waive(meter, LIMIT_OPEN_FILES, "it allows only %" PRIu64,
			    (uint64_t)files.rlim_max);
	meter->started = monotonic_seconds();
}

const char *meter_warning(struct arena *arena, const struct meter *meter,
			  const struct limits *wanted, enum limit limit)
{
	if (!meter->waived[limit])
		return NULL;
	return arena_printf(arena, "cannot enforce %s = %s on this machine: %s", limit_name(limit),
			    limits_format(wanted, limit).text, meter->waived[limit]);
}

uint64_t meter_elapsed_milliseconds(const struct meter *meter)
{
	return (uint64_t)((monotonic_seconds() - meter->started) * 1000);
}

static bool exceeds(uint64_t used, uint64_t limit)
{
	return limit && used > limit;
}

/* Causes come before what they lead to: a command that cannot fork may well flood or spin. */
enum limit meter_verdict(const struct meter *meter)
{
	enum limit full = quota_exceeded(&meter->quota);

	if (cgroup_memory_kills(&meter->cgroup))
		return LIMIT_MEMORY;
	if (meter->refused_forks || cgroup_refused_forks(&meter->cgroup))
		return LIMIT_PROCESSES;
	if (full != LIMIT_NONE)
		return full;
	if (exceeds(meter->printed, meter->limits.output))
		return LIMIT_OUTPUT;
	return exceeds(cgroup_cpu_milliseconds(&meter->cgroup), meter->limits.cpu_time)
		       ? LIMIT_CPU_TIME
		       : LIMIT_NONE;
}

enum limit meter_poll(struct meter *meter)
{
	double now = monotonic_seconds();

	if ((now - meter->polled) * 1000 < METER_INTERVAL_MS / 2.0 &&
	    !exceeds(meter->printed, meter->limits.output))
		return LIMIT_NONE;
	meter->polled = now;
	enum limit hit = meter_verdict(meter);

	return hit == LIMIT_NONE &&
			       exceeds(meter_elapsed_milliseconds(meter), meter->limits.timeout)
		       ? LIMIT_TIMEOUT
		       : hit;
}

void meter_release(struct meter *meter)
{
	cgroup_release(&meter->cgroup);
	arena_release(&meter->arena);
}
