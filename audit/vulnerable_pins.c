#include "audit/vulnerable_pins.h"

#include "audit/lock_inventory.h"

bool vulnerable_pins(struct arena *arena, const struct lock *lock,
		     const struct scan_options *options, struct strings *names, struct error *err)
{
	vec_each (platform, &lock->platforms) {
		const struct inventory inventory = lock_inventory(arena, lock, *platform);
		struct scan_result result;

		if (!scan_run(arena, options, (const struct inventory *[]){ &inventory }, 1,
			      &result, err))
			return false;
		vec_each (finding, &result.findings)
			if ((finding->fixed || finding->rated_by == RATED_AS_MALWARE) &&
			    pins_find(&lock->pins, finding->package))
				strings_push(arena, names, finding->package);
	}
	strings_sort_unique(names);
	return true;
}
