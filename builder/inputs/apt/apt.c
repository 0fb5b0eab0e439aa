/* [apt]: Debian packages. */
#include "builder/inputs/apt/describe.h"
#include "builder/inputs/apt/install/batches.h"
#include "builder/inputs/apt/install/database.h"
#include "builder/inputs/apt/install/install.h"
#include "builder/inputs/apt/pin.h"
#include "builder/inputs/apt/resolve/resolve.h"

static bool parse(struct arena *arena, const struct recipe *recipe UNUSED, const struct toml *table,
		  const void **config, struct error *err)
{
	struct apt_config *parsed = arena_new(arena, struct apt_config);

	*config = parsed;
	return apt_config_parse(arena, table, parsed, err);
}

static bool needs_sandbox(const void *config)
{
	return ((const struct apt_config *)config)->scripts;
}

static bool request(struct arena *arena, const void *config, const struct lock *lock UNUSED,
		    struct strings *lines, struct error *err UNUSED)
{
	apt_config_request(arena, config, lines);
	return true;
}

static bool read_pins(const struct assembly *assembly, struct catalog *out, struct error *err)
{
	struct pins pins = assembly_pins(assembly, DEB_ECOSYSTEM);

	vec_each (pin, &pins) {
		struct deb_package *package = arena_new(assembly->arena, struct deb_package);

		if (!deb_package_from_pin(pin, package, err))
			return false;
		if (catalog_named(out, package->name).len)
			return fail(err, FAULT_INPUT, "the lock pins \"%s\" twice", package->name);
		if (!streq(package->architecture, "all") &&
		    !streq(package->architecture, assembly->platform->architecture))
			return fail(err, FAULT_INPUT, "the lock gives %s \"%s\" for %s",
				    assembly->platform->name, package->name, package->architecture);
		catalog_add(assembly->arena, out, package);
	}
	return true;
}

static void hint_layers(struct assembly *assembly, const struct catalog *pinned)
{
	AUTO(arena) scratch = { 0 };
	struct deb_packages essential = waves_essential(&scratch, pinned);
	struct map is_essential = { 0 };

	vec_each (package, &essential)
		map_add(&scratch, &is_essential, (*package)->name);
	vec_each (package, &pinned->all)
		vec_push(assembly->arena, &assembly->layer_hints,
			 { arena_printf(assembly->arena, "deb:%s", (*package)->name),
			   map_get(&is_essential, (*package)->name) ? NULL : (*package)->source,
			   (*package)->file.size });
}

/* With scripts = false no dpkg would notice that a pin was cut out of the lock. */
static bool check_delivered(const struct assembly *assembly, const struct apt_config *config,
			    const struct catalog *pinned, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct catalog available = { 0 };

	if (!database_read_installed(&scratch, assembly->tree, assembly->workshop->store,
				     &available, err))
		return false;
	vec_each (package, &pinned->all)
		catalog_add(&scratch, &available, *package);
	vec_each (wish, &config->packages) {
		if (catalog_satisfying(&scratch, &available, &wish->relation).len)
			continue;
		toml_fail(wish->node, err, "the lock has no pin for \"%s\"", wish->node->string);
		return fail_hint(
			err, "the lock was edited: restore it, or run `imgbuild lock %s --update`",
			assembly->recipe->path);
	}
	return true;
}

static bool apply(const void *table, struct assembly *assembly, struct error *err)
{
	const struct apt_config *config = table;
	struct strings requested = { 0 };
	struct catalog pinned = { 0 };

	vec_each (wish, &config->packages)
		strings_push(assembly->arena, &requested, wish->relation.name);
	if (!read_pins(assembly, &pinned, err) ||
	    !check_delivered(assembly, config, &pinned, err) ||
	    !apt_install(assembly, config, &pinned, err) ||
	    !apt_describe(assembly, &requested, err))
		return false;
	hint_layers(assembly, &pinned);
	if (!assembly->inventory.os_name)
		report(assembly->workshop->reporter, REPORT_WARNING,
		       "the image has no os-release, so scanners cannot tell its release; add "
		       "base-files to [apt]");
	return true;
}

const struct input apt_input = {
	.key = "apt",
	.parse = parse,
	.needs_sandbox = needs_sandbox,
	.apply = apply,
	.ecosystem = DEB_ECOSYSTEM,
	.has_security_suite = true,
	.request = request,
	.resolve = apt_resolve,
	.verify = apt_verify,
};
