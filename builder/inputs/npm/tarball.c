#include "builder/inputs/npm/tarball.h"

#include "base/text/path.h"
#include "builder/inputs/copy_into.h"
#include "builder/inputs/mirrored_url.h"
#include "builder/inputs/npm/repository.h"
#include "builder/inputs/npm/resolve/registry.h"
#include "oci/tree/unpack.h"
#include "sbom/metadata/npm.h"
#include "sbom/versions/semver.h"

#define MAX_UNPACKED_SIZE (4 * GIB)

/*
 * npm drops the first folder, whatever its name, and writes neither links nor empty folders. It
 * renames .gitignore, unless the .npmignore that it would become came earlier.
 */
static void keep_files(struct npm_tarball *tarball, const struct entries *entries, bool is_commit)
{
	struct arena *arena = &tarball->arena;
	struct map npmignores = { 0 };

	vec_each (item, entries) {
		const struct tree_entry *entry = *item;
		const char *path = is_commit ? entry->path : path_strip_components(entry->path, 1);

		if (!path || !S_ISREG(entry->mode) || tree_entry_is_hard_link(entry))
			continue;
		if (ends_with(path, "/.npmignore")) {
			map_add(arena, &npmignores, path);
		} else if (ends_with(path, "/.gitignore") && !is_commit) {
			path = path_join(arena, path_parent(arena, path), ".npmignore");
			if (map_get(&npmignores, path))
				continue;
		}
		struct tree_entry *file = arena_new(arena, struct tree_entry);

		*file = (struct tree_entry){ path, .mode = S_IFREG | 0644 | (entry->mode & 0111),
					     .content = entry->content, .source = entry->source,
					     .offset = entry->offset };
		vec_push(arena, &tarball->files, file);
	}
}

bool npm_read_manifest(const struct store *store, const struct tree_entry *file, cJSON **out,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str text;

	return content_read(&scratch, store, file, &text, err) &&
	       npm_manifest_parse(text, out, err);
}

static bool read_manifest(const struct store *store, struct npm_tarball *tarball, struct error *err)
{
	const struct tree_entry *last = NULL;

	vec_each (file, &tarball->files)
		if (streq((*file)->path, "/package.json"))
			last = *file;
	return last ? npm_read_manifest(store, last, &tarball->manifest, err)
		    : fail(err, FAULT_INPUT, "has no package.json");
}

bool npm_tarball_read(const struct store *store, const struct pin *pin, struct npm_tarball *out,
		      struct error *err)
{
	const struct unpack_source source = { pin->file.digest, .size = pin->file.size,
					      .max_size = MAX_UNPACKED_SIZE };
	const bool is_commit = pin_get(pin, "commit");
	struct unpacked archive;

	if (!is_commit &&
	    !npm_integrity_check(store, &pin->file, pin_get(pin, "integrity") ?: "", err))
		return fail_within(err, "%s", pin->path);
	if (!unpack(&out->arena, store, &source, &archive, err))
		return fail_within(err, "%s", pin->path);
	keep_files(out, &archive.entries, is_commit);
	if (!read_manifest(store, out, err))
		return fail_within(err, "%s", pin->path);
	return !is_commit || (mirrored_url_check_commit(pin, &archive.entries, err) &&
			      npm_repository_pack(store, out->manifest, &out->files, err));
}

bool npm_tarball_check(const struct npm_tarball *tarball, const struct pin *pin, struct error *err)
{
	const char *name = json_text(tarball->manifest, "name") ?: "nameless",
		   *version = json_text(tarball->manifest, "version") ?: "without a version";

	return (streq(name, pin->name) &&
		semver_compare(version, pin_get(pin, PIN_OWN_VERSION) ?: pin->version) == 0) ||
	       fail(err, FAULT_REJECTED, "%s: is %s %s by its own package.json, not %s %s",
		    pin->path, name, version, pin->name, pin->version);
}

bool npm_tarball_open(const struct store *store, const struct pin *pin, struct npm_tarball *out,
		      struct error *err)
{
	return npm_tarball_read(store, pin, out, err) && npm_tarball_check(out, pin, err);
}

void npm_tarball_release(struct npm_tarball *tarball)
{
	json_release(&tarball->manifest);
	arena_release(&tarball->arena);
}

struct strings npm_pin_locations(struct arena *arena, const struct pin *pin)
{
	struct strings locations = { 0 };

	for (struct str rest = str_from(pin_get(pin, "locations")), word;
	     str_next_word(&rest, &word);)
		strings_push(arena, &locations, str_dup(arena, word));
	return locations;
}
