#include "builder/inputs/python/target.h"

static bool fail_for_named(const struct tree *tree, const char *named, struct error *err)
{
	fail(err, FAULT_INPUT, "[python] interpreter: %s %s", named,
	     tree_follow(tree, named) ? "is not a CPython 3" : "is not in the image");
	return fail_hint(err, "name one that a table other than [[run]] puts there, or leave "
			      "\"interpreter\" out for the first python3 on PATH");
}

static bool find(struct arena *arena, const struct image_state *state,
		 const struct provided *provided, const struct program_search *search,
		 const char *named, struct python_target *out, struct error *err)
{
	struct provided_program python;

	if (!provided_python(arena, search, named, &python, err))
		return false;
	if (!python.path)
		return named ? fail_for_named(state->tree, named, err)
			     : python_fail_without_interpreter(err);
	*out = (struct python_target){
		.platform = state->platform,
		.executable = python.path,
		.version = python.version,
		.series = arena_printf(arena, "3.%u", python.minor),
		.minor = python.minor,
		.glibc_minor = provided->glibc_minor,
		.has_musl = provided->libc == LIBC_MUSL,
	};
	return true;
}

bool python_target_foresee(const struct resolution *resolution, const char *path,
			   struct python_target *out, struct error *err)
{
	const struct program_search search =
		image_state_search(resolution->state, path, &resolution->provided.promises);

	return find(resolution->arena, resolution->state, &resolution->provided, &search, NULL, out,
		    err);
}

bool python_target_of(struct arena *arena, const struct image_state *state, const char *named,
		      struct python_target *out, struct error *err)
{
	struct provided provided;

	if (!image_state_provides(state, &provided, err))
		return false;
	const struct program_search search = image_state_search(state, NULL, &provided.promises);

	if (!find(arena, state, &provided, &search, named, out, err))
		return false;
	return tree_follow(state->tree, out->executable) ||
	       fail(err, FAULT_INPUT, "[python] needs %s, and the image lacks it", out->executable);
}

bool python_fail_without_interpreter(struct error *err)
{
	fail(err, FAULT_INPUT, "[python] needs an interpreter, and the image has none");
	return fail_hint(err, "add \"python3\" to the packages of [apt] or \"python\" to those of "
			      "[conda], start from a [base] that has it on PATH, or name one from "
			      "[[file]] or [[download]] as \"interpreter\"");
}

const char *python_target_text(struct arena *arena, const struct python_target *target)
{
	return arena_printf(arena, "Python %s on %s%s", target->version, target->platform->name,
			    target->glibc_minor
				    ? arena_printf(arena, " with glibc 2.%u", target->glibc_minor)
			    : target->has_musl ? " with musl"
					       : "");
}
