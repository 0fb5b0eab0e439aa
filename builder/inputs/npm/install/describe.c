/* Installed packages as components of the SBOM, from their own package.json files. */
#include "base/text/path.h"
#include "builder/inputs/npm/install/install.h"
#include "builder/inputs/npm/names.h"
#include "sbom/metadata/npm.h"
#include "sbom/purl.h"

static const char *purl_of(struct arena *arena, const struct npm_package *package)
{
	const struct purl purl = { "npm",
				   *package->name == '@' ? path_parent(arena, package->name) : NULL,
				   path_name(package->name), package->version };

	return purl_format(arena, &purl);
}

static struct strings edges_of(const struct npm_install *install, const struct npm_package *package)
{
	struct arena *arena = install->state->arena;
	struct npm_dependencies dependencies =
		npm_manifest_dependencies(arena, package->manifest, false);
	struct strings purls = { 0 };

	vec_each (dependency, &dependencies) {
		const struct npm_package *needed =
			npm_locate(&install->by_location, package->location, dependency->name);

		if (needed)
			strings_push(arena, &purls, purl_of(arena, needed));
		else if (!dependency->is_optional)
			report(install->state->ctx->reporter, REPORT_WARNING,
			       "%s %s needs %s, which is not in the lock", package->name,
			       package->version, dependency->name);
	}
	return purls;
}

static void warn_of_irregular(const struct npm_install *install, const struct npm_package *package)
{
	struct reporter *reporter = install->state->ctx->reporter;
	const char *own_version = pin_get(package->pin, PIN_OWN_VERSION);

	if (own_version)
		report(reporter, REPORT_WARNING, "%s %s calls itself %s in its own package.json",
		       package->name, package->version, own_version);
	if (pin_get(package->pin, "commit") &&
	    json_text(json_get(package->manifest, "scripts"), "prepare"))
		report(reporter, REPORT_WARNING,
		       "%s comes from git, and its \"prepare\" script is not run; if it must be "
		       "built, "
		       "publish it to the mirror",
		       package->name);
}

void npm_describe(const struct npm_install *install)
{
	struct arena *arena = install->state->arena;

	vec_each (item, &install->packages) {
		const struct npm_package *package = *item;
		struct component component = {
			"npm",
			package->name,
			package->version,
			purl_of(arena, package),
			.origin = package->origin,
			.depends_on = edges_of(install, package),
			.requested = package->is_requested,
		};

		npm_manifest_describe(arena, package->manifest, &component);
		if (package->pin) {
			component.artifact = package->pin->file;
			warn_of_irregular(install, package);
		}
		vec_each (other, &install->packages)
			if ((*other)->bundler == package)
				strings_push(arena, &component.depends_on, purl_of(arena, *other));
		vec_push(arena, &install->state->inventory.components, component);
	}
}
