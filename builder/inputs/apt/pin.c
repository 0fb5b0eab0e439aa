#include "builder/inputs/apt/pin.h"

bool deb_package_from_pin(const struct pin *pin, struct deb_package *out, struct error *err)
{
	*out = (struct deb_package){
		.name = pin->name,
		.version = pin->version,
		.architecture = pin_get(pin, "architecture"),
		.source = pin_get(pin, "source"),
		.source_version = pin_get(pin, "source_version"),
		.essential = streq(pin_get(pin, "essential"), "yes"),
		.mirror = pin->mirror,
		.suite = pin_get(pin, "suite"),
		.path = pin->path,
		.file = pin->file,
		.is_pinned = true,
	};
	for (size_t i = 0; i < ARRAY_LEN(deb_relation_fields); i++)
		*deb_package_relations(out, i) = pin_get(pin, deb_relation_fields[i].attribute);
	if (deb_package_complete(out, err))
		return true;
	fail_within(err, "in the lock");
	return fail_hint(err, "restore the lock from version control");
}

struct pin deb_package_to_pin(struct arena *arena, const struct deb_package *package)
{
	struct pin pin = {
		.ecosystem = DEB_ECOSYSTEM,
		.name = arena_strdup(arena, package->name),
		.version = arena_strdup(arena, package->version),
		.mirror = arena_strdup(arena, package->mirror),
		.path = arena_strdup(arena, package->path),
		.file = package->file,
	};

	pin_set(arena, &pin, "architecture", package->architecture);
	pin_set(arena, &pin, "suite", package->suite);
	pin_set(arena, &pin, "essential", package->essential ? "yes" : NULL);
	if (!streq(package->source, package->name))
		pin_set(arena, &pin, "source", package->source);
	if (!streq(package->source_version, package->version))
		pin_set(arena, &pin, "source_version", package->source_version);
	for (size_t i = 0; i < ARRAY_LEN(deb_relation_fields); i++)
		pin_set(arena, &pin, deb_relation_fields[i].attribute,
			*deb_package_relations(package, i));
	return pin;
}

void deb_pins_distribution(struct arena *arena, const struct pins *pins, const char *suite,
			   struct linux_distribution *out)
{
	struct str name, version;

	vec_each (pin, pins) {
		if (!str_cut(str_from(pin_get(pin, PIN_DISTRIBUTION)), '-', &name, &version))
			continue;
		*out = (struct linux_distribution){ .name = str_dup(arena, name),
						    .version = str_dup(arena, version) };
		return;
	}
	distribution_of_code_name(str_from(suite), out);
}
