/* What differs between two locks. */
#include "builder/lock/lock.h"

#include "base/memory/map.h"

static const char *package_key(struct arena *arena, const struct pin *pin)
{
	return arena_printf(arena, "%s %s %s", pin->stage ?: "", pin->ecosystem, pin->name);
}

/* The pins of @lock whose file @other lacks, one for each version. */
static struct pins only_in(struct arena *arena, const struct lock *lock, const struct lock *other)
{
	struct map seen = { 0 };
	struct pins only = { 0 };

	vec_each (pin, &other->pins)
		map_add(arena, &seen,
			arena_printf(arena, "%s %s", package_key(arena, pin),
				     digest_hex(&pin->file.digest).text));
	vec_each (pin, &lock->pins)
		if (!streq(pin->ecosystem, RECORDING) &&
		    !map_get(&seen, arena_printf(arena, "%s %s", package_key(arena, pin),
						 digest_hex(&pin->file.digest).text)) &&
		    map_add(arena, &seen,
			    arena_printf(arena, "%s@%s", package_key(arena, pin), pin->version)))
			vec_push(arena, &only, *pin);
	return only;
}

struct pin_changes lock_changes(struct arena *arena, const struct lock *old, const struct lock *new)
{
	struct pins gone = only_in(arena, old, new), come = only_in(arena, new, old);
	struct pin_changes changes = { 0 };

	for (size_t i = 0, j = 0; i < gone.len || j < come.len;) {
		int order = i == gone.len   ? 1
			    : j == come.len ? -1
					    : strcmp(package_key(arena, &gone.items[i]),
						     package_key(arena, &come.items[j]));

		vec_push(
			arena, &changes,
			{ order <= 0 ? &gone.items[i] : NULL, order >= 0 ? &come.items[j] : NULL });
		i += order <= 0;
		j += order >= 0;
	}
	return changes;
}

const struct pin *pin_change_subject(const struct pin_change *change)
{
	return change->to ?: change->from;
}
