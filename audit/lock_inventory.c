#include "audit/lock_inventory.h"

#include "base/text/path.h"
#include "builder/inputs/apt/pin.h"
#include "builder/inputs/python/resolve/resolve.h"
#include "sbom/packages/table.h"

/* A base image's blobs and the tools that build an sdist are pinned, but are not packages. */
static bool is_package(const struct pin *pin)
{
	return !pin_get(pin, PIN_BUILD_FOR) && !streq(pin->ecosystem, RECORDING) &&
	       !(streq(pin->ecosystem, "base") && strchr(pin->name, '#'));
}

/* Named as the SBOM of the built image names it. */
static struct component component_of_pin(struct arena *arena, const struct pin *pin)
{
	struct component component = { pin->ecosystem, pin->name, pin->version,
				       .artifact = pin->file };

	if (streq(pin->ecosystem, "deb")) {
		component.source_name = pin_get(pin, "source") ?: pin->name;
		component.source_version = pin_get(pin, "source_version") ?: pin->version;
	} else if (streq(pin->ecosystem, "base")) {
		component.ecosystem = "oci";
		component.name = path_name(pin->name);
		component.version = arena_strdup(arena, digest_name(&pin->file.digest).text);
	} else if (streq(pin->ecosystem, "download") || streq(pin->ecosystem, "git")) {
		component.ecosystem = "generic";
	}
	component.purl = plain_purl(arena, &component);
	return component;
}

static const char *locked_suite(struct arena *arena, const struct lock *lock)
{
	const struct request *request = lock_request(lock, "apt");

	if (!request)
		return NULL;
	vec_each (line, &request->lines) {
		struct str rest = str_from(*line);

		if (str_eat_prefix(&rest, "suite "))
			return str_dup(arena, str_take_until(&rest, " "));
	}
	return NULL;
}

struct inventory lock_inventory(struct arena *arena, const struct lock *lock,
				const struct platform *platform)
{
	const char *suite = locked_suite(arena, lock);
	struct inventory inventory = { .architecture = platform ? platform->architecture : NULL,
				       .os.name = suite ? "debian" : NULL,
				       .os.version = suite,
				       .format = "lock" };

	deb_pins_distribution(arena, &lock->pins, suite, &inventory.os);
	vec_each (pin, &lock->pins)
		if (is_package(pin) && platforms_contain(&pin->platforms, platform))
			vec_push(arena, &inventory.components, component_of_pin(arena, pin));
	inventory_settle(arena, &inventory);
	return inventory;
}
