/* [apt]: Debian packages. */
#include "builder/inputs/apt/install/batches.h"
#include "builder/inputs/apt/install/install.h"
#include "builder/inputs/apt/pin.h"
#include "builder/inputs/apt/resolve/resolve.h"
#include "builder/inputs/apt/sources.h"
#include "builder/installed.h"
#include "sbom/metadata/dpkg_database.h"

static bool needs_sandbox(const void *config)
{
	return ((const struct apt_config *)config)->scripts;
}

static bool request(struct arena *arena, const void *config, const struct promises *promises UNUSED,
		    struct strings *lines, struct error *err UNUSED)
{
	apt_config_request(arena, config, lines);
	return true;
}

static bool read_pins(const struct image_state *state, struct catalog *out, struct error *err)
{
	struct pins pins = image_state_pins(state, DEB_ECOSYSTEM);

	vec_each (pin, &pins) {
		struct deb_package *package = arena_new(state->arena, struct deb_package);

		if (!deb_package_from_pin(pin, package, err))
			return false;
		if (catalog_named(out, package->name).len)
			return fail(err, FAULT_INPUT, "the lock pins \"%s\" twice", package->name);
		if (!streq(package->architecture, "all") &&
		    !streq(package->architecture, state->platform->architecture))
			return fail(err, FAULT_INPUT, "the lock gives %s \"%s\" for %s",
				    state->platform->name, package->name, package->architecture);
		catalog_add(state->arena, out, package);
	}
	return true;
}

static void hint_layers(struct image_state *state, const struct catalog *pinned)
{
	AUTO(arena) scratch = { 0 };
	struct deb_packages essential = batches_essential(&scratch, pinned);
	struct map is_essential = { 0 };

	vec_each (package, &essential)
		map_add(&scratch, &is_essential, (*package)->name);
	vec_each (package, &pinned->all)
		vec_push(state->arena, &state->layer_hints,
			 { origin_of_package(DEB_ECOSYSTEM, (*package)->name),
			   map_get(&is_essential, (*package)->name) ? NULL : (*package)->source,
			   (*package)->file.size });
}

/* With scripts = false no dpkg would notice that a pin was cut out of the lock. */
static bool check_delivered(const struct image_state *state, const struct apt_config *config,
			    const struct catalog *pinned, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct catalog available = { 0 };

	if (!dpkg_read_installed(&scratch, state->tree, state->ctx->store, &available, err))
		return false;
	vec_each (package, &pinned->all)
		catalog_add(&scratch, &available, *package);
	vec_each (requirement, &config->packages) {
		if (catalog_satisfying(&scratch, &available, &requirement->relation).len)
			continue;
		toml_fail(requirement->node, err, "the lock has no pin for \"%s\"",
			  requirement->node->string);
		return fail_hint(
			err, "the lock was edited: restore it, or run `imgbuild lock %s --update`",
			state->plan->path);
	}
	return true;
}

/* dpkg's database says what is installed; the lock and the recipe add the files and the reasons. */
static bool describe(struct image_state *state, const struct apt_config *config,
		     const struct catalog *pinned, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct catalog installed = { 0 };
	struct strings requested = { 0 };
	struct pins locked = image_state_pins(state, DEB_ECOSYSTEM);

	if (!state->inventory.os.name) /* an os-release in the image overrules this */
		deb_pins_distribution(state->arena, &locked, config->sources.items[0].suite,
				      &state->inventory.os);
	if (!installed_update(state, err) ||
	    !dpkg_read_installed(&scratch, state->tree, state->ctx->store, &installed, err))
		return false;
	vec_each (requirement, &config->packages) {
		struct deb_packages found = catalog_satisfying(
			&scratch, &installed,
			&(struct relation){ .name = requirement->relation.name });

		if (found.len)
			strings_push(&scratch, &requested, found.items[0]->name);
	}
	vec_each (component, &state->inventory.components) {
		struct deb_packages pins = catalog_named(pinned, component->name);

		if (!streq(component->ecosystem, DEB_ECOSYSTEM))
			continue;
		component->requested |= strings_contain(&requested, component->name);
		if (pins.len && streq(pins.items[0]->version, component->version))
			component->artifact = pins.items[0]->file;
	}
	return true;
}

static bool apply(const void *table, struct image_state *state, struct error *err)
{
	const struct apt_config *config = table;

	struct catalog pinned = { 0 };

	if (!apt_check_architectures(config, state->platform, err))
		return false;
	if (!read_pins(state, &pinned, err) || !check_delivered(state, config, &pinned, err) ||
	    !apt_install(state, config, &pinned, err) || !describe(state, config, &pinned, err))
		return false;
	if (state->format->writes_apt_sources && !apt_write_sources(state, config, &pinned, err))
		return false;
	hint_layers(state, &pinned);
	if (!state->inventory.os.name)
		report(state->ctx->reporter, REPORT_WARNING,
		       "the image has no os-release, so scanners cannot tell its release; add "
		       "base-files to [apt]");
	return true;
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	vec_each (source, &((const struct apt_config *)config)->sources)
		if (!source->is_implied)
			strings_push(arena, names, source->mirror);
}

static const char *release_of(struct arena *arena, const struct pin *pin)
{
	struct str version = str_from(pin ? pin->version : NULL);

	return pin ? str_dup(arena, str_take(&version, DIGITS ".")) : NULL;
}

/* That of the default interpreter, if there are several. */
static const struct pin *python_pin(struct arena *arena, const struct pins *pins)
{
	const struct pin *usual = pins_find(pins, "python3-minimal");

	vec_each (pin, pins) {
		struct str minor = str_from(pin->name);

		if (!str_eat_prefix(&minor, "python3.") || !str_eat_suffix(&minor, "-minimal"))
			continue;
		const char *series = arena_printf(arena, "3.%.*s.", STR_ARG(minor));

		if (consists_of(series, DIGITS ".") &&
		    (!usual ||
		     starts_with(arena_printf(arena, "%s.", release_of(arena, usual)), series)))
			return pin;
	}
	return usual;
}

static void promise(struct arena *arena, const struct pins *pins, struct promises *promises)
{
	promises->python = release_of(arena, python_pin(arena, pins));
	promises->node = release_of(arena, pins_find(pins, "nodejs"));
	promises->glibc = release_of(arena, pins_find(pins, "libc6"));
}

static const struct operation_type apt_operation = {
	.name = "apt",
	.needs_sandbox = needs_sandbox,
	.apply = apply,
	.ecosystem = DEB_ECOSYSTEM,
	.resolves_on = RESOLVES_ON_BASE,
	.has_security_suite = true,
	.list_mirrors = list_mirrors,
	.request = request,
	.resolve = apt_resolve,
	.verify = apt_verify,
	.promise = promise,
};

bool apt_parse(const struct table_scope *scope, const struct toml *table, struct error *err)
{
	struct apt_config *config = arena_new(scope->arena, struct apt_config);

	scope_add(scope, &apt_operation, config, table);
	scope_note_new_keys(scope, table, STRINGS("recommends", "sources"));
	if (!apt_config_parse(scope->arena, table, config, err))
		return false;
	if (config->scripts && !config->essential && config->packages.len &&
	    !toml_get(scope->tables, "base"))
		return apt_fail_without_dpkg(config, false, err);
	return true;
}
