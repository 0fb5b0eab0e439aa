#include "builder/recipe/extends.h"

#include "base/memory/map.h"
#include "builder/dockerfile/dockerfile.h"
#include "sbom/metadata/python.h"

enum merging {
	LATER_WINS,
	ADDS_UP,
	ADDS_PACKAGES, /* and the later of two that name one package wins */
};

static const struct {
	const char *table, *key;
	enum merging merging;
} lists[] = {
	{ "apt", "packages", ADDS_PACKAGES },
	{ "apt", "exclude", ADDS_UP },
	{ "apt", "debconf", ADDS_UP },
	{ "conda", "packages", ADDS_PACKAGES },
	{ "conda", "scripts", ADDS_UP },
	{ "python", "packages", ADDS_PACKAGES },
	{ "python", "build_packages", ADDS_PACKAGES },
	{ "npm", "packages", ADDS_PACKAGES },
	{ "npm", "scripts", ADDS_UP },
	{ "image", "ports", ADDS_UP },
	{ "image", "remove", ADDS_UP },
	{ "image", "allow_secrets", ADDS_UP },
};

struct reading {
	struct arena *arena;
	const struct source_reader *reader;
	struct source_files *files;
	struct strings open_identities, open_paths; /* the files that lead to the one being read */
	struct toml merged;
};

const char *requested_name(struct arena *arena, const char *request)
{
	struct str text = str_trim(str_from(request)), rest = str_skip(text, 1);

	str_take_until(&rest, "@=<>!~[;(: ");
	return arena_copy(arena, text.ptr, text.len - rest.len);
}

bool recipe_fail_cycle(const struct toml *node, const char *what, const struct strings *chain,
		       size_t first, struct error *err)
{
	const struct strings cycle = { .items = chain->items + first, .len = chain->len - first };
	AUTO(arena) scratch = { 0 };

	toml_fail(node, err, "%s form a cycle: %s -> %s", what,
		  strings_join(&scratch, &cycle, " -> "), cycle.items[0]);
	return fail_hint(err, "move what they share to one that needs neither");
}

const struct source_file *recipe_file_of(const struct source_files *files, const struct toml *node)
{
	vec_each (file, files)
		if (streq(file->path, node->file))
			return file;
	return files->items;
}

static struct toml *copy_items(struct arena *arena, const struct toml *node, size_t more)
{
	struct toml *items = arena_array(arena, struct toml, node->len + more);

	for (size_t i = 0; i < node->len; i++)
		items[i] = node->items[i];
	return items;
}

static enum merging merging_of(const char *table, const struct toml *earlier,
			       const struct toml *later)
{
	const struct toml *item = earlier->len ? earlier->items : later->len ? later->items : NULL;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		if (streq(lists[i].table, table) && streq(lists[i].key, later->key))
			return lists[i].merging;
	return item && item->type == TOML_TABLE ? ADDS_UP : LATER_WINS;
}

static const char *package_of(struct arena *arena, const char *table, const struct toml *item)
{
	const char *name = requested_name(arena, item->string ?: "");

	return streq(table, "python") ? python_name(arena, str_from(name)) : name;
}

static struct toml merge_lists(struct arena *arena, const char *table, const struct toml *earlier,
			       const struct toml *later)
{
	enum merging merging = merging_of(table, earlier, later);
	struct toml merged = *later;
	struct map named = { 0 };

	if (merging == LATER_WINS)
		return merged;
	vec_each (item, later)
		if (merging == ADDS_PACKAGES && item->string)
			map_add(arena, &named, package_of(arena, table, item));
	merged.items = arena_array(arena, struct toml, earlier->len + later->len);
	merged.len = 0;
	vec_each (item, earlier)
		if (!item->string || !map_get(&named, package_of(arena, table, item)))
			merged.items[merged.len++] = *item;
	vec_each (item, later)
		merged.items[merged.len++] = *item;
	return merged;
}

/* So that either form of `env` merges with the other. A malformed list is left for its reader. */
static struct toml environment_as_table(struct arena *arena, const struct toml *env)
{
	struct toml table = *env;
	struct str name, value;

	if (env->type != TOML_ARRAY)
		return table;
	table.type = TOML_TABLE;
	table.items = copy_items(arena, env, 0);
	vec_each (item, &table) {
		if (!str_cut(str_from(item->string), '=', &name, &value))
			return *env;
		item->key = str_dup(arena, name);
		item->string = value.ptr;
	}
	return table;
}

/* A later [base] that starts from another kind of thing takes nothing of where the earlier did. */
static bool is_superseded(const struct toml *later, const char *key)
{
	bool names_own = toml_get(later, "stage") || toml_get(later, "recipe");

	if (!streq(later->key, "base") || streq(key, "flatten"))
		return false;
	return names_own ||
	       (toml_get(later, "image") && (streq(key, "stage") || streq(key, "recipe")));
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct toml *)a)->key, ((const struct toml *)b)->key);
}

static struct toml merge(struct arena *arena, const char *table, struct toml earlier,
			 struct toml later);

static struct toml merge_tables(struct arena *arena, const struct toml *earlier,
				const struct toml *later)
{
	struct toml merged = *later;
	struct map members = { 0 };

	merged.items = copy_items(arena, later, earlier->len);
	vec_each (member, &merged)
		map_put(arena, &members, member->key, member);
	vec_each (member, earlier) {
		struct toml *own = map_get(&members, member->key);

		if (own)
			*own = merge(arena, later->key, *member, *own);
		else if (!is_superseded(later, member->key))
			merged.items[merged.len++] = *member;
	}
	vec_sort(&merged, compare_keys);
	return merged;
}

/* @table is the key of the table that holds both. */
static struct toml merge(struct arena *arena, const char *table, struct toml earlier,
			 struct toml later)
{
	if (streq(table, "image") && streq(later.key, "env")) {
		earlier = environment_as_table(arena, &earlier);
		later = environment_as_table(arena, &later);
	}
	if (earlier.type == TOML_TABLE && later.type == TOML_TABLE)
		return merge_tables(arena, &earlier, &later);
	if (earlier.type == TOML_ARRAY && later.type == TOML_ARRAY)
		return merge_lists(arena, table, &earlier, &later);
	return later;
}

bool recipe_read_named(struct arena *arena, const struct source_reader *reader,
		       const struct source_file *holder, const struct toml *value,
		       struct source_file *out, struct error *err)
{
	if (!source_read_named(arena, reader, holder, value, out, err))
		return false;
	if (!dockerfile_is_named(out->path))
		return true;
	toml_fail(value, err, "%s is a Dockerfile, but only a recipe is allowed here", out->path);
	return fail_hint(err, "build it with --push, and name that image in [base]");
}

static bool read_file(struct reading *reading, struct source_file file, struct error *err);

/* TOML gives a key to the last table above it. */
static bool check_extends_is_first(const struct toml *document, struct error *err)
{
	vec_each (table, document) {
		const struct toml *misplaced = toml_get(table, "extends");

		if (!misplaced || misplaced->type == TOML_TABLE)
			continue;
		toml_fail(misplaced, err, "\"extends\" is in [%s]", table->key);
		return fail_hint(err, "move it to the top of the file, above every table");
	}
	return true;
}

static bool read_extended(struct reading *reading, const struct source_file *holder,
			  const struct toml *value, struct error *err)
{
	struct source_file file;

	if (!recipe_read_named(reading->arena, reading->reader, holder, value, &file, err))
		return false;
	for (size_t i = 0; i < reading->open_identities.len; i++)
		if (streq(reading->open_identities.items[i], file.identity))
			return recipe_fail_cycle(value, "the files that extend each other",
						 &reading->open_paths, i, err);
	/* One that two others extend counts once, where it is first met. */
	vec_each (known, reading->files)
		if (streq(known->identity, file.identity))
			return true;
	if (reading->files->len > RECIPE_MAX_FILES)
		return toml_fail(value, err, "the recipe extends more than %d files",
				 RECIPE_MAX_FILES);
	vec_push(reading->arena, reading->files, file);
	return read_file(reading, file, err);
}

static bool read_file(struct reading *reading, struct source_file file, struct error *err)
{
	struct toml document;

	if (!toml_parse(reading->arena, file.path, file.text, &document, err))
		return false;
	if (!check_extends_is_first(&document, err))
		return false;
	const struct toml *extends = toml_get(&document, "extends");

	strings_push(reading->arena, &reading->open_identities, file.identity);
	strings_push(reading->arena, &reading->open_paths, file.path);
	if (extends && extends->type == TOML_ARRAY) {
		vec_each (item, extends)
			if (!read_extended(reading, &file, item, err))
				return false;
	} else if (extends && !read_extended(reading, &file, extends, err)) {
		return false;
	}
	reading->open_identities.len--;
	reading->open_paths.len--;
	reading->merged = reading->merged.len
				  ? merge_tables(reading->arena, &reading->merged, &document)
				  : document;
	return true;
}

bool recipe_read_document(struct arena *arena, const struct source_reader *reader,
			  struct source_files *files, struct toml *out, struct error *err)
{
	struct reading reading = { .arena = arena, .reader = reader, .files = files };

	if (!read_file(&reading, files->items[0], err))
		return false;
	*out = reading.merged;
	return true;
}

const char *recipe_lock_path(struct arena *arena, const char *recipe)
{
	struct str stem = str_from(recipe);

	str_eat_suffix(&stem, ".toml");
	return arena_printf(arena, "%.*s.lock", STR_ARG(stem));
}
