/* Installed packages as components of the SBOM, from their own package.json files. */
#include "base/text/path.h"
#include "builder/inputs/npm/install/install.h"
#include "builder/inputs/npm/names.h"
#include "sbom/licenses/license.h"
#include "sbom/metadata/npm.h"
#include "sbom/purl.h"

static const char *purl_of(struct arena *arena, const struct npm_package *package)
{
	const struct purl purl = { "npm",
				   *package->name == '@' ? path_parent(arena, package->name) : NULL,
				   path_name(package->name), package->version };

	return purl_format(arena, &purl);
}

/* Many fields are either a string or an object that has it under @key. */
static const char *text_or_member(const cJSON *value, const char *key)
{
	return value && cJSON_IsString(value) ? value->valuestring : json_text(value, key);
}

/* The old "licenses" list offers a choice. */
static const char *license_of(struct arena *arena, const cJSON *manifest)
{
	const cJSON *stated = json_get(manifest, "license") ?: json_get(manifest, "licenses");
	struct strings choices = { 0 };

	if (!cJSON_IsArray(stated))
		return license_expression(arena, str_from(text_or_member(stated, "type")));
	json_each (item, stated) {
		const char *choice =
			license_expression(arena, str_from(text_or_member(item, "type")));

		if (choice)
			strings_push(arena, &choices, choice);
	}
	return choices.len ? strings_join(arena, &choices, " OR ") : NULL;
}

/* A person is "Name <address> (url)", or an object of those. */
static const char *supplier_of(struct arena *arena, const cJSON *manifest)
{
	const cJSON *person =
		json_get(manifest, "author") ?: json_first(json_get(manifest, "maintainers"));
	struct str text = str_from(text_or_member(person, "name"));
	struct str name = str_trim(str_take_until(&text, "(\n"));
	const char *address = json_text(person, "email");

	if (address)
		return arena_printf(arena, "%.*s <%s>", STR_ARG(name), address);
	return name.len ? str_dup(arena, name) : NULL;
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

void npm_describe(const struct npm_install *install)
{
	struct arena *arena = install->state->arena;

	vec_each (item, &install->packages) {
		const struct npm_package *package = *item;
		const cJSON *manifest = package->manifest;
		struct component component = {
			"npm",
			package->name,
			package->version,
			purl_of(arena, package),
			.supplier = supplier_of(arena, manifest),
			.homepage = arena_strdup(arena, json_text(manifest, "homepage")),
			.summary = arena_strdup(arena, json_text(manifest, "description")),
			.license = license_of(arena, manifest),
			.origin = package->origin,
			.depends_on = edges_of(install, package),
			.requested = package->is_requested,
		};

		if (package->pin)
			component.artifact = package->pin->file;
		vec_each (other, &install->packages)
			if ((*other)->bundler == package)
				strings_push(arena, &component.depends_on, purl_of(arena, *other));
		vec_push(arena, &install->state->inventory.components, component);
	}
}
