#include "builder/inputs/apt/describe.h"

#include "builder/inputs/apt/install/database.h"
#include "oci/tree/content.h"
#include "sbom/metadata/deb822.h"
#include "sbom/metadata/deb_copyright.h"
#include "sbom/purl.h"

struct description {
	struct arena *scratch;
	struct image_state *state;
	struct pins pins;
	struct catalog installed;
	struct map licenses; /* by the copyright file's digest, which a source's packages share */
};

static const char *os_release_value(struct arena *arena, struct str text, const char *key)
{
	for (struct str line; str_next_line(&text, &line);) {
		if (!str_eat_prefix(&line, key))
			continue;
		str_take(&line, "\"'");
		/* These go into identifiers, which allow little else. */
		return deb822_unfold(arena, str_take(&line, LETTERS DIGITS ".-"));
	}
	return NULL;
}

static bool describe_os(struct image_state *state, struct error *err)
{
	const char *path = tree_follow(state->tree, "/etc/os-release") ? "/etc/os-release"
								       : "/usr/lib/os-release";
	struct inventory *inventory = &state->inventory;
	struct str text;

	if (!tree_read_file(state->arena, state->tree, state->ctx->store, path, &text, err))
		return false;
	if (!text.len)
		return true;
	inventory->os_name = os_release_value(state->arena, text, "ID=");
	inventory->os_version =
		os_release_value(state->arena, text, "VERSION_ID=")
			?: os_release_value(state->arena, text, "VERSION_CODENAME=");
	return true;
}

/* grype finds advisories by "upstream" and "distro". */
static const char *package_purl(struct arena *arena, const struct inventory *inventory,
				const struct deb_package *package)
{
	struct purl purl = { DEB_ECOSYSTEM, inventory->os_name ?: "debian", package->name,
			     package->version };

	strings_pushf(arena, &purl.qualifiers, "arch=%s", package->architecture);
	if (inventory->os_name && inventory->os_version)
		strings_pushf(arena, &purl.qualifiers, "distro=%s-%s", inventory->os_name,
			      inventory->os_version);
	if (!streq(package->source_version, package->version))
		strings_pushf(arena, &purl.qualifiers, "upstream=%s@%s", package->source,
			      package->source_version);
	else if (!streq(package->source, package->name))
		strings_pushf(arena, &purl.qualifiers, "upstream=%s", package->source);
	return purl_format(arena, &purl);
}

static bool find_license(struct description *job, const char *name, const char **out,
			 struct error *err)
{
	const struct image_state *state = job->state;
	const struct tree_entry *file = tree_follow(
		state->tree, arena_printf(job->scratch, "/usr/share/doc/%s/copyright", name));
	AUTO(arena) scratch = { 0 };
	struct str text;

	if (!file || !S_ISREG(file->mode))
		return true;
	struct str key = { (const char *)&file->content.digest, sizeof(struct digest) };

	if ((*out = map_get_str(&job->licenses, key)))
		return true;
	if (!content_read(&scratch, state->ctx->store, file, &text, err))
		return false;
	*out = copyright_license(state->arena, text);
	map_put_str(job->scratch, &job->licenses, key, *out);
	return true;
}

static const char *homepage_of(struct arena *arena, struct str stanza)
{
	const char *url = deb822_unfold(arena, deb822_get(stanza, "Homepage"));

	return url && strstr(url, "://") && !strpbrk(url, " <>") ? url : NULL;
}

static bool describe_package(struct description *job, const struct deb_package *package,
			     struct str stanza, struct component *out, struct error *err)
{
	const struct inventory *inventory = &job->state->inventory;
	const struct pin *pin = pins_find(&job->pins, package->name);
	struct relations needs = deb_package_needs(job->scratch, package);
	struct arena *arena = job->state->arena;

	*out = (struct component){
		.ecosystem = DEB_ECOSYSTEM,
		.name = package->name,
		.version = package->version,
		.purl = package_purl(arena, inventory, package),
		.source_name = package->source,
		.source_version = package->source_version,
		.supplier = deb822_unfold(arena, deb822_get(stanza, "Maintainer")),
		.homepage = homepage_of(arena, stanza),
		.summary =
			deb822_unfold(arena, deb822_first_line(deb822_get(stanza, "Description"))),
		.artifact = pin && streq(pin->version, package->version)
				    ? pin->file
				    : (struct blob){ .size = 0 },
		.origin = origin_of_package(DEB_ECOSYSTEM, package->name),
	};
	vec_each (need, &needs) {
		const struct deb_package *provider =
			catalog_first_satisfying(job->scratch, &job->installed, need);

		if (provider)
			strings_push(arena, &out->depends_on,
				     arena_strdup(arena,
						  package_purl(job->scratch, inventory, provider)));
	}
	return find_license(job, package->name, &out->license, err);
}

static void drop_debian_components(struct inventory *inventory)
{
	size_t kept = 0;

	vec_each (component, &inventory->components)
		if (!streq(component->ecosystem, DEB_ECOSYSTEM))
			inventory->components.items[kept++] = *component;
	inventory->components.len = kept;
}

bool apt_describe(struct image_state *state, const struct strings *requested, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct description job = { &scratch, state, image_state_pins(state, DEB_ECOSYSTEM) };
	struct strings stanzas = { 0 }, wanted = { 0 };

	if (!describe_os(state, err) ||
	    !database_read_stanzas(&scratch, state->tree, state->ctx->store, &stanzas, err) ||
	    !database_parse_installed(state->arena, &stanzas, &job.installed, err))
		return false;
	vec_each (name, requested ?: &(struct strings){ 0 }) {
		struct deb_packages found =
			catalog_satisfying(&scratch, &job.installed, &(struct relation){ *name });

		if (found.len)
			strings_push(&scratch, &wanted, found.items[0]->name);
	}
	drop_debian_components(&state->inventory);
	for (size_t i = 0; i < stanzas.len; i++) {
		struct component component;

		if (!describe_package(&job, job.installed.all.items[i], str_from(stanzas.items[i]),
				      &component, err))
			return false;
		component.requested = strings_contain(&wanted, component.name);
		vec_push(state->arena, &state->inventory.components, component);
	}
	return true;
}

/* The origins that still have a file, apart from the settings that `dpkg --remove` leaves. */
static struct map origins_with_files(struct arena *arena, const struct tree *tree)
{
	struct entries entries = tree_list(arena, tree);
	struct map origins = { 0 };

	vec_each (entry, &entries)
		if (S_ISREG((*entry)->mode) && !starts_with((*entry)->path, "/etc/"))
			map_add(arena, &origins, (*entry)->origin->text);
	return origins;
}

static void carry_over(struct image_state *state, const struct component *old,
		       const struct map *with_files)
{
	vec_each (component, &state->inventory.components) {
		if (component->origin != old->origin)
			continue;
		component->requested = old->requested;
		if (streq(component->version, old->version))
			component->license = old->license;
		return;
	}
	if (map_get(with_files, old->origin->text))
		vec_push(state->arena, &state->inventory.components, *old);
}

bool apt_describe_changes(struct image_state *state, const struct tree *before, struct error *err)
{
	const struct tree_entry *was = tree_follow(before, DPKG_FOLDER "/status"),
				*is = tree_follow(state->tree, DPKG_FOLDER "/status");
	AUTO(arena) scratch = { 0 };
	VEC(struct component) known = { 0 };

	if (!is || (was && tree_entry_same(was, is)))
		return true;
	vec_each (component, &state->inventory.components)
		if (streq(component->ecosystem, DEB_ECOSYSTEM))
			vec_push(&scratch, &known, *component);
	if (!apt_describe(state, NULL, err))
		return false;
	struct map with_files = origins_with_files(&scratch, state->tree);

	vec_each (old, &known)
		carry_over(state, old, &with_files);
	return true;
}
