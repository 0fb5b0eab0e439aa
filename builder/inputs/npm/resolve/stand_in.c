#include "builder/inputs/npm/resolve/stand_in.h"

#include "base/io/file.h"
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/mirrored_url.h"
#include "builder/inputs/npm/tarball.h"

#define SCHEME "file:"

const char *npm_stand_in_range(struct arena *arena, const struct npm_requirement *wanted)
{
	return wanted->repository ? arena_printf(arena, SCHEME "git/%s", wanted->name)
				  : wanted->range;
}

static bool pin_repository(const struct resolution *resolution,
			   const struct npm_requirement *wanted, struct pin *out, struct error *err)
{
	const struct pins others = lock_select(resolution->arena, resolution->lock, "npm", NULL);
	const struct pins *lists[] = { &resolution->old, &others };
	bool is_tag;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		vec_each (pin, lists[i]) {
			bool may_move =
				lists[i] != &others && resolution_may_move(resolution, pin->name);

			if (may_move || !pin_get(pin, "commit") ||
			    !streq(pin_get(pin, "from"), wanted->repository) ||
			    !streq(pin_get(pin, "ref"), wanted->ref))
				continue;
			*out = *pin;
			return artifact_get(resolution->ctx, pin, err);
		}
	}
	*out = (struct pin){ 0 };
	return mirrored_url_pin_commit(resolution->arena, resolution->fetcher, wanted->repository,
				       wanted->ref, out, &is_tag, err);
}

static bool write_stand_in(const struct resolution *resolution,
			   const struct npm_requirement *wanted, const char *project,
			   struct strings *sources, struct error *err)
{
	struct arena *arena = resolution->arena;
	const char *range = npm_stand_in_range(arena, wanted);
	const char *folder = path_join(arena, project, range + strlen(SCHEME));
	AUTO(npm_tarball) tarball = { 0 };
	struct pin pin;

	if (!pin_repository(resolution, wanted, &pin, err) ||
	    !npm_tarball_read(resolution->ctx->store, &pin, &tarball, err))
		return false;
	/* Some versions of npm run "prepare" whatever they are told. */
	while (json_get(tarball.manifest, "scripts"))
		cJSON_DeleteItemFromObjectCaseSensitive(tarball.manifest, "scripts");
	strings_pushf(arena, sources, "%s=git+%s#%s", range, wanted->repository,
		      pin_get(&pin, "commit"));
	return folder_create(folder, err) &&
	       file_create(path_join(arena, folder, "package.json"),
			   json_print(arena, tarball.manifest), 0644, err);
}

bool npm_stand_ins_write(const struct npm_config *config, const struct resolution *resolution,
			 const char *project, struct strings *sources, struct error *err)
{
	vec_each (wanted, &config->packages)
		if (wanted->repository &&
		    !write_stand_in(resolution, wanted, project, sources, err))
			return fail_within(err, "package \"%s\"", wanted->name);
	return true;
}

bool npm_stand_ins_undo(struct arena *arena, const struct strings *sources, struct str *lock,
			struct error *err)
{
	AUTO_JSON document = NULL;

	if (!sources->len)
		return true;
	if (!json_parse(*lock, &document, err))
		return false;
	json_each (entry, json_get(document, "packages")) {
		const char *source = pairs_get(sources, json_text(entry, "resolved") ?: "");

		if (source)
			cJSON_ReplaceItemInObjectCaseSensitive((cJSON *)entry, "resolved",
							       json_string(source));
	}
	*lock = json_print(arena, document);
	return true;
}
