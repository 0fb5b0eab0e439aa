#include "builder/inputs/script_list.h"

#include "base/text/suggest.h"

struct strings script_list_pinned_names(struct arena *arena, const struct lock *lock,
					const char *ecosystem)
{
	const struct pins pins = lock_select(arena, lock, ecosystem, NULL);
	struct strings names = { 0 };

	vec_each (pin, &pins)
		strings_push(arena, &names, pin->name);
	strings_sort_unique(&names);
	return names;
}

static bool fail_unknown(const struct toml *table, const char *name, const struct strings *known,
			 struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *near = suggest(&scratch, name, known);

	toml_fail(toml_get(table, "scripts"), err,
		  "\"scripts\" lists \"%s\", which is not installed", name);
	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(err, "list packages by their own names, without a version");
}

bool script_list_check(const struct toml *table, const struct strings *listed,
		       const struct strings *known, struct error *err)
{
	vec_each (name, listed)
		if (!strings_contain(known, *name))
			return fail_unknown(table, *name, known, err);
	return true;
}
