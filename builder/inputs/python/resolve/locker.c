#include "builder/inputs/python/resolve/locker.h"

#include "builder/inputs/python/direct_url.h"
#include "builder/inputs/python/pins.h"

void python_locker_release(struct python_locker *locker)
{
	arena_adopt(locker->arena, &locker->indexes.arena);
}

struct python_problem python_locker_problem(const struct python_locker *locker,
					    const struct python_requirements *requirements,
					    const char *build_for)
{
	struct pins old = python_pins_for(locker->arena, locker->old, build_for);
	struct python_problem problem = { .requirements = *requirements,
					  .wheels_only = build_for != NULL };

	vec_each (pin, &old) {
		if (resolution_may_move(locker->resolution, pin->name))
			problem.is_updating = true;
		else if (!python_requirements_contradict(requirements, pin) &&
			 !pin_get(pin, PIN_FROM))
			vec_push(locker->arena, &problem.kept, *pin);
	}
	return problem;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct python_release *)a)->name,
		      ((const struct python_release *)b)->name);
}

static bool pin_requirements(struct python_locker *locker, const struct python_requirements *all,
			     struct wheel_source *source, struct error *err)
{
	const struct python_target *target = locker->builder->target;
	const struct python_requirements wanted = python_requirements_applicable(
		locker->arena, all, &(struct marker_scope){ .target = target });
	const struct python_problem problem =
		python_locker_problem(locker, &wanted, wheel_source_name(source));
	struct python_releases releases;

	if (!python_solve(&locker->solver, &problem, &releases, err))
		return false;
	/* In the lock's order, which is part of a build's cache key. */
	vec_sort(&releases, by_name);
	return python_pin_releases(locker->arena, &locker->indexes, target, &releases,
				   &problem.kept, &source->requirements, err);
}

bool python_locker_pin_backend(struct python_locker *locker, struct wheel_source *source,
			       struct error *err)
{
	struct arena *arena = locker->arena;
	struct sdist sdist;

	if (!wheel_source_read(arena, locker->builder, source, &sdist, err))
		return false;
	struct python_requirements *needed = &sdist.build_requirements;

	python_requirements_extend(arena, needed, &locker->builder->settings->build_packages);
	const size_t declared = needed->len;

	if (!pin_requirements(locker, needed, source, err))
		return false;
	if (source->project || pin_get(source->pin, PIN_FROM)) {
		struct python_requirements more = { 0 };

		if (!wheel_ask_backend(locker->builder, source, &more, err))
			return false;
		python_requirements_extend(arena, needed, &more);
	}
	if (needed->len > declared && !pin_requirements(locker, needed, source, err))
		return false;
	vec_each (pin, &source->requirements) {
		pin_set(arena, pin, PIN_BUILD_FOR, wheel_source_name(source));
		vec_push(arena, &locker->pins, *pin);
	}
	return true;
}
