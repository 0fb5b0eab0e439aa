#include "audit/lock_inventory.h"

#include "base/text/path.h"
#include "builder/inputs/apt/pin.h"
#include "builder/inputs/python/build/wheel_build.h"
#include "sbom/packages/table.h"

/* A base image's blobs and the tools that build an sdist are pinned, but are not packages. */
static bool is_package(const struct pin *pin)
{
	return !pin_get(pin, PIN_BUILD_FOR) && !streq(pin->ecosystem, RECORDING) &&
	       !(streq(pin->ecosystem, "base") && strchr(pin->name, '#'));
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

/* That of the [apt] of @stage, since stages may be of different releases. */
static struct linux_distribution locked_distribution(struct arena *arena, const struct lock *lock,
						     const char *stage)
{
	const struct lock *own = lock_of_stage(arena, lock, stage);
	const char *suite = locked_suite(arena, own);
	struct linux_distribution os = { .name = suite ? "debian" : NULL, .version = suite };

	deb_pins_distribution(arena, &own->pins, suite, &os);
	return os;
}

/* Named as the SBOM of the built image names it. */
static struct component component_of_pin(struct arena *arena, const struct pin *pin)
{
	struct component component = { .ecosystem = pin->ecosystem,
				       .name = pin->name,
				       .version = pin->version,
				       .artifact = pin->file };

	if (streq(pin->ecosystem, "base")) {
		component.ecosystem = "oci";
		component.name = path_name(pin->name);
		component.version = arena_strdup(arena, digest_name(&pin->file.digest).text);
	} else if (streq(pin->ecosystem, "download") || streq(pin->ecosystem, "git")) {
		component.ecosystem = "generic";
	}
	component.purl = plain_purl(arena, &component);
	return component;
}

static struct component component_of_apt_pin(struct arena *arena, const struct pin *pin,
					     const struct linux_distribution *os)
{
	struct purl purl = { .type = DEB_ECOSYSTEM,
			     .namespace = os->name ?: "debian",
			     .name = pin->name,
			     .version = pin->version };

	if (os->name && os->version)
		strings_pushf(arena, &purl.qualifiers, "distro=%s-%s", os->name, os->version);
	purl_normalize(arena, &purl);
	return (struct component){
		.ecosystem = DEB_ECOSYSTEM,
		.name = pin->name,
		.version = pin->version,
		.purl = purl_format(arena, &purl),
		.source_name = pin_get(pin, "source") ?: pin->name,
		.source_version = pin_get(pin, "source_version") ?: pin->version,
		.artifact = pin->file,
	};
}

/*
 * Only [apt]'s pins name a release. Of a .deb that a step took, the lock knows neither that nor
 * the source package, so a scan cannot match it.
 */
struct inventory lock_inventory(struct arena *arena, const struct lock *lock,
				const struct platform *platform)
{
	struct inventory inventory = { .architecture = platform ? platform->architecture : NULL,
				       .format = "lock" };
	const struct pin *previous = NULL;
	struct linux_distribution os = { 0 };

	vec_each (pin, &lock->pins) {
		if (!is_package(pin) || !platforms_contain(&pin->platforms, platform))
			continue;
		if (!streq(pin->ecosystem, DEB_ECOSYSTEM) || pin_is_recorded(pin)) {
			vec_push(arena, &inventory.components, component_of_pin(arena, pin));
			continue;
		}
		if (!previous || !streq(previous->stage, pin->stage))
			os = locked_distribution(arena, lock, pin->stage);
		vec_push(arena, &inventory.components, component_of_apt_pin(arena, pin, &os));
		previous = pin;
	}
	inventory_settle(arena, &inventory);
	return inventory;
}
