/* A crate's file in a sparse index: a line of JSON for each version. */
#include "base/json/json.h"
#include "base/text/path.h"
#include "builder/inputs/step/indexes/formats.h"
#include "sbom/versions/semver.h"

#define MAX_VERSIONS 10000

struct release {
	struct str line;
	const char *version;
	bool was_taken, can_be_chosen;
};

struct releases {
	VEC_OF(struct release);
};

bool is_cargo_index_url(struct arena *arena, const char *url)
{
	const char *name = path_name(url);
	size_t len = strlen(name);

	if (!len || !consists_of(name, LETTERS DIGITS "-_"))
		return false;
	if (len < 3)
		return ends_with(url, arena_printf(arena, "/%zu/%s", len, name));
	if (len == 3)
		return ends_with(url, arena_printf(arena, "/3/%c/%s", *name, name));
	return ends_with(url, arena_printf(arena, "/%.2s/%.2s/%s", name, name + 2, name));
}

/* Cargo resolves for every platform and feature, and downloads only what it builds. */
static bool is_newest_of_series(const struct releases *all, const struct release *release)
{
	vec_each (other, all)
		if (other->can_be_chosen && same_release_series(release->version, other->version) &&
		    semver_compare(other->version, release->version) > 0)
			return false;
	return release->can_be_chosen;
}

bool cut_cargo_entries(const struct index *index, struct buf *out)
{
	struct releases all = { 0 };

	for (struct str rest = index->text, line; str_next_line(&rest, &line);) {
		AUTO(error) ignored = { 0 };
		AUTO_JSON entry = NULL;

		if (!line.len)
			continue;
		if (all.len == MAX_VERSIONS || !json_parse(line, &entry, &ignored))
			return false;
		const char *name = json_text(entry, "name"), *version = json_text(entry, "vers");

		if (!name || !version)
			return false;
		const char *key = arena_printf(index->arena, "cargo/%s@%s", name, version);

		vec_push(index->arena, &all,
			 { .line = line,
			   .version = arena_strdup(index->arena, version),
			   .was_taken = map_get(&index->taken->packages, key),
			   .can_be_chosen = !cJSON_IsTrue(json_get(entry, "yanked")) &&
					    version[strcspn(version, "-+")] != '-' });
	}
	vec_each (release, &all)
		if (release->was_taken || is_newest_of_series(&all, release))
			buf_printf(out, "%.*s\n", STR_ARG(release->line));
	return true;
}
