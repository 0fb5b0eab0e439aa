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
	const struct entries *entries;
	size_t place;	    /* among them, of the last path that was listed */
	struct map hints;   /* by origin */
	struct map sources; /* of Debian packages, by name */
	struct claims claims;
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

static bool is_steps_own(const struct tree_entry *entry)
{
	return origin_kind(entry->origin) == ORIGIN_RUN && !S_ISDIR(entry->mode);
}

static const struct layer_hint **claim_on_first_name(const struct claiming *job, size_t place)
{
	const char *first_name = job->entries->items[place]->hardlink;
	size_t first = place;

	return &job->claims.items[first_name && entries_find(job->entries, first_name, &first)
					  ? first
					  : place];
}

static void claim_entry(struct claiming *job, struct layer_hint *hint, size_t place)
{
	const struct tree_entry *entry = job->entries->items[place];
	const struct layer_hint **claim = claim_on_first_name(job, place);

	if (*claim || !is_steps_own(entry))
		return;
	*claim = hint;
	hint->size += entry->content.size / PACKING_RATIO;
}

/* @path may lead through links. */
static void claim(struct claiming *job, struct layer_hint *hint, const char *path)
{
	if (!entries_find(job->entries, path, &job->place)) {
		const struct tree_entry *found = tree_find(job->state->tree, path);

		if (!found || !is_steps_own(found) ||
		    !entries_find(job->entries, found->path, &job->place))
			return;
	}
	claim_entry(job, hint, job->place);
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
static void claim_module(struct claiming *job, size_t place)
{
	const char *modules = strstr(job->entries->items[place]->path, MODULES);
	struct str name, rest;

	if (modules && str_cut(str_from(modules + strlen(MODULES)), '/', &name, &rest))
		claim_entry(job, hint_for(job, "npm", name), place);
}

static const struct record_kind {
	const char *ending, *pattern;
	void (*claim_listed)(struct claiming *job, const char *path, struct str text);
} record_kinds[] = {
	{ ".list", DPKG_FOLDER "/info/*", claim_deb },
	{ "RECORD", "/**/*.dist-info/RECORD", claim_wheel },
	{ ".json", "/**/conda-meta/*", claim_conda },
};

static bool read_record(struct claiming *job, const struct tree_entry *entry, struct error *err)
{
	const char *name = path_name(entry->path), *ending = strrchr(name, '.') ?: name;

	for (size_t i = 0; i < ARRAY_LEN(record_kinds); i++) {
		const struct record_kind *kind = &record_kinds[i];

		if (strcmp(ending, kind->ending) != 0 || !path_matches(kind->pattern, entry->path))
			continue;
		AUTO(arena) scratch = { 0 };
		struct str text;

		if (!content_read(&scratch, job->state->ctx->store, entry, &text, err))
			return false;
		kind->claim_listed(job, entry->path, text);
	}
	return true;
}

bool claims_find(struct arena *arena, const struct image_state *state,
		 const struct entries *entries, struct claims *out, struct error *err)
{
	out->items = arena_array(arena, const struct layer_hint *, entries->len);
	struct claiming job = {
		.arena = arena, .state = state, .entries = entries, .claims = *out
	};

	if (!state->format->splits_every_package_type)
		return true;
	vec_each (component, &state->inventory.components)
		if (streq(component->ecosystem, "deb"))
			map_put(arena, &job.sources, component->name, component->source_name);
	vec_each (entry, entries)
		if (is_steps_own(*entry) && S_ISREG((*entry)->mode) &&
		    (*entry)->content.size <= MAX_RECORD_SIZE && !read_record(&job, *entry, err))
			return false;
	for (size_t i = 0; i < entries->len; i++)
		if (!out->items[i] && is_steps_own(entries->items[i]))
			claim_module(&job, i);
	for (size_t i = 0; i < entries->len; i++)
		out->items[i] = *claim_on_first_name(&job, i);
	return true;
}
