#include "builder/inputs/python/target.h"

bool python_target_of(struct arena *arena, const struct provided *provided,
		      const struct platform *platform, struct python_target *out, struct error *err)
{
	if (!provided->python)
		return python_fail_without_interpreter(err);
	*out = (struct python_target){
		.platform = platform,
		.executable = provided->python,
		.version = provided->python_version,
		.series = arena_printf(arena, "3.%u", provided->python_minor),
		.minor = provided->python_minor,
		.glibc_minor = provided->glibc_minor,
		.has_musl = provided->libc == LIBC_MUSL,
	};
	return true;
}

bool python_fail_without_interpreter(struct error *err)
{
	fail(err, FAULT_INPUT, "[python] needs an interpreter, and the image has none");
	return fail_hint(err, "add \"python3\" to the packages of [apt], or start from a "
			      "[base] that has it in /usr/local/bin or /usr/bin");
}

const char *python_target_text(struct arena *arena, const struct python_target *target)
{
	return arena_printf(arena, "Python %s on %s%s", target->version, target->platform->name,
			    target->glibc_minor
				    ? arena_printf(arena, " with glibc 2.%u", target->glibc_minor)
			    : target->has_musl ? " with musl"
					       : "");
}
