#include "builder/layers/claims.h"

#include "base/json/json.h"
#include "base/text/path.h"
#include "sbom/metadata/dpkg_database.h"

#define MAX_RECORD_SIZE (64 * MIB)
#define MODULES "/node_modules/"
/* A hint's size is that of a package's archive, which is about this much smaller than its files. */
#define PACKING_RATIO 3

struct claiming {
	struct arena *arena;
	const struct image_state *state;
	struct map written; /* the steps' entries but for folders, by path */
	struct map hints;   /* by origin */
	struct map sources; /* of Debian packages, by name */
	struct map *claims;
};

static struct layer_hint *hint_for(struct claiming *job, const char *type, struct str name)
{
	const struct origin *origin = origin_of_package(type, str_dup(job->arena, name));
	const char *source = streq(type, "deb") ? map_get(&job->sources, origin->name) : NULL;
	struct layer_hint *hint = map_get(&job->hints, origin->text);

	if (hint)
		return hint;
	hint = arena_new(job->arena, struct layer_hint);
	*hint = (struct layer_hint){ .origin = origin, .source = source ?: origin->name };
	map_put(job->arena, &job->hints, origin->text, hint);
	return hint;
}

static void claim_entry(struct claiming *job, struct layer_hint *hint,
			const struct tree_entry *entry)
{
	if (!entry || claim_of(job->claims, entry))
		return;
	map_put(job->arena, job->claims, entry->hardlink ?: entry->path, hint);
	hint->size += entry->content.size / PACKING_RATIO;
}

/* @path may lead through links. */
static void claim(struct claiming *job, struct layer_hint *hint, const char *path)
{
	const struct tree_entry *entry = map_get(&job->written, path);
	const struct tree_entry *found = entry ? NULL : tree_find(job->state->tree, path);

	claim_entry(job, hint, found ? map_get(&job->written, found->path) : entry);
}

/* NAME.list or NAME:ARCHITECTURE.list */
static void claim_deb(struct claiming *job, const char *path, struct str text)
{
	struct str name = str_from(path_name(path)), line;

	str_eat_suffix(&name, ".list");
	struct layer_hint *hint = hint_for(job, "deb", str_take_until(&name, ":"));
	AUTO(arena) scratch = { 0 };

	while (str_next_line(&text, &line))
		claim(job, hint, str_dup(&scratch, line));
}

/* NAME-VERSION.dist-info/RECORD. A path with a comma is quoted, and stays with its step. */
static void claim_wheel(struct claiming *job, const char *path, struct str text)
{
	AUTO(arena) scratch = { 0 };
	const char *folder = path_parent(&scratch, path), *site = path_parent(&scratch, folder);
	struct str name = str_from(path_name(folder)), line;
	struct layer_hint *hint = hint_for(job, "pypi", str_take_until(&name, "-"));

	while (str_next_line(&text, &line)) {
		const char *listed = str_dup(&scratch, str_take_until(&line, ","));

		claim(job, hint, path_tidy(&scratch, path_join(&scratch, site, listed)));
	}
}

static void claim_conda(struct claiming *job, const char *path, struct str text)
{
	AUTO(arena) scratch = { 0 };
	const char *prefix = path_parent(&scratch, path_parent(&scratch, path));
	AUTO(error) malformed = { 0 };
	AUTO_JSON record = NULL;

	if (!json_parse(text, &record, &malformed) || !json_text(record, "name"))
		return;
	struct layer_hint *hint = hint_for(job, "conda", str_from(json_text(record, "name")));

	json_each (file, json_get(record, "files"))
		if (cJSON_IsString(file))
			claim(job, hint, path_join(&scratch, prefix, file->valuestring));
}

/* A package takes with it all that is nested in it, and a scope counts as one package. */
static void claim_module(struct claiming *job, const struct tree_entry *entry)
{
	const char *modules = strstr(entry->path, MODULES);
	struct str name, rest;

	if (modules && str_cut(str_from(modules + strlen(MODULES)), '/', &name, &rest))
		claim_entry(job, hint_for(job, "npm", name), entry);
}

static const struct record_kind {
	const char *suffix, *pattern;
	void (*claim_listed)(struct claiming *job, const char *path, struct str text);
} record_kinds[] = {
	{ ".list", DPKG_FOLDER "/info/*", claim_deb },
	{ ".dist-info/RECORD", "/**", claim_wheel },
	{ ".json", "/**/conda-meta/*", claim_conda },
};

static bool read_record(struct claiming *job, const struct tree_entry *entry, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(record_kinds); i++) {
		const struct record_kind *kind = &record_kinds[i];
		AUTO(arena) scratch = { 0 };
		struct str text;

		if (!ends_with(entry->path, kind->suffix) ||
		    !path_matches(kind->pattern, entry->path))
			continue;
		if (!content_read(&scratch, job->state->ctx->store, entry, &text, err))
			return false;
		kind->claim_listed(job, entry->path, text);
	}
	return true;
}

bool claims_find(struct arena *arena, const struct image_state *state,
		 const struct entries *entries, struct map *out, struct error *err)
{
	struct claiming job = { .arena = arena, .state = state, .claims = out };
	AUTO(arena) scratch = { 0 };
	struct entries written = { 0 };

	*out = (struct map){ 0 };
	if (!state->format->splits_every_package_type)
		return true;
	vec_each (component, &state->inventory.components)
		if (streq(component->ecosystem, "deb"))
			map_put(arena, &job.sources, component->name, component->source_name);
	vec_each (entry, entries) {
		if (origin_kind((*entry)->origin) != ORIGIN_RUN || S_ISDIR((*entry)->mode))
			continue;
		map_put(&scratch, &job.written, (*entry)->path, *entry);
		vec_push(&scratch, &written, *entry);
	}
	vec_each (entry, &written)
		if (S_ISREG((*entry)->mode) && (*entry)->content.size <= MAX_RECORD_SIZE &&
		    !read_record(&job, *entry, err))
			return false;
	vec_each (entry, &written)
		claim_module(&job, *entry);
	return true;
}

const struct layer_hint *claim_of(const struct map *claims, const struct tree_entry *entry)
{
	return map_get(claims, entry->hardlink ?: entry->path);
}
