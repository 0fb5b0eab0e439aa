#include "builder/inputs/python/import/wanted.h"

#include "sbom/versions/pep440.h"

struct python_requirements python_requirements_applicable(struct arena *arena,
							  const struct python_requirements *list,
							  const struct marker_scope *scope)
{
	struct python_requirements kept = { 0 };

	vec_each (requirement, list)
		if (python_marker_holds(requirement->marker, scope))
			vec_push(arena, &kept, *requirement);
	return kept;
}

bool python_requirements_contradict(const struct python_requirements *list, const struct pin *pin)
{
	vec_each (requirement, list)
		if (streq(requirement->name, pin->name) &&
		    !pep440_satisfies(pin->version, requirement->specifiers))
			return true;
	return false;
}

const struct python_release *python_releases_find(const struct python_releases *releases,
						  const char *name)
{
	vec_each (release, releases)
		if (streq(release->name, name))
			return release;
	return NULL;
}

bool python_release_allows_hash(const struct python_release *release, const struct digest *digest)
{
	return !release->hashes.len || strings_contain(&release->hashes, digest_hex(digest).text);
}

/* As for pip, a file in which everything has a version and a hash is complete as it stands. */
static bool take_as_lock(struct arena *arena, struct python_wanted *wanted)
{
	struct python_releases releases = { 0 };

	vec_each (requirement, &wanted->requirements) {
		const char *version = python_requirement_exact(requirement);

		if (!version || !requirement->hashes.len ||
		    python_releases_find(&releases, requirement->name))
			return false;
		vec_push(arena, &releases,
			 { .name = requirement->name,
			   .version = version,
			   .hashes = requirement->hashes });
	}
	wanted->locked = releases;
	wanted->requirements.len = 0;
	return releases.len > 0;
}

static void add_requirements(struct arena *arena, const struct python_requirements *list,
			     const struct marker_scope *scope, struct python_wanted *wanted)
{
	vec_each (requirement, list)
		if (python_marker_holds(requirement->marker, scope))
			vec_push(arena,
				 requirement->url ? &wanted->from_urls : &wanted->requirements,
				 *requirement);
}

static bool read_document(struct python_import *import, struct error *err)
{
	const struct toml *document = import->settings->document;

	if (toml_get(document, "lock-version"))
		return import_pylock(import, err);
	return toml_get(document, "version") ? import_uv_lock(import, err)
					     : import_poetry_lock(import, err);
}

bool python_wanted_read(struct arena *arena, const struct python_settings *settings,
			const struct python_target *target, struct python_wanted *out,
			struct error *err)
{
	struct python_import import = { .arena = arena, .settings = settings, .target = target };
	const struct marker_scope scope = { .target = target };

	if (settings->document && !read_document(&import, err))
		return false;
	*out = (struct python_wanted){
		.constraints =
			python_requirements_applicable(arena, &settings->constraints, &scope),
		.from_urls = import.from_urls,
		.locked = import.releases,
		.paths = settings->document ? import.paths : settings->paths,
	};
	add_requirements(arena, &settings->requirements, &scope, out);
	out->has_lock = settings->document || (!out->constraints.len && take_as_lock(arena, out));
	const size_t locked_urls = out->has_lock ? out->from_urls.len : 0;

	add_requirements(arena, &settings->packages, &scope, out);
	out->is_open =
		out->requirements.len || out->from_urls.len > locked_urls || settings->projects.len;
	return true;
}

void python_wanted_attach_hashes(struct arena *arena, const struct python_wanted *wanted,
				 struct python_releases *releases)
{
	const struct python_requirements *lists[] = { &wanted->requirements, &wanted->constraints };

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		vec_each (release, releases)
			vec_each (requirement, lists[i])
				if (streq(requirement->name, release->name))
					strings_extend(arena, &release->hashes,
						       &requirement->hashes);
}
