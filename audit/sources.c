#include "audit/sources.h"

#include "builder/dockerfile/dockerfile.h"
#include "builder/dockerfile/locate.h"
#include "builder/recipe/extends.h"

#define MOST_STAGES 1024

/* One recipe whose stages are being listed. */
struct listing {
	struct arena *arena;
	struct sources *sources;
	struct map *seen; /* recipes and their stages */
	struct source_files files;
	struct toml document;
	struct lock lock;
};

static bool add_recipe(struct arena *arena, struct sources *sources, struct map *seen,
		       const struct source_file *file, struct error *err);
static bool add_stage(struct listing *listing, const struct toml *tables, const char *name,
		      struct error *err);

static bool add_needed_stage(struct listing *listing, const struct toml *table, struct error *err)
{
	const char *name = toml_text(table, "stage");
	const struct toml *tables =
		name ? toml_get(toml_get(&listing->document, "stage"), name) : NULL;

	if (!tables ||
	    !map_add(listing->arena, listing->seen,
		     arena_printf(listing->arena, "%s\n%s", listing->files.items->name, name)))
		return true;
	return add_stage(listing, tables, name, err);
}

static bool add_stage(struct listing *listing, const struct toml *tables, const char *name,
		      struct error *err)
{
	const struct toml *base = toml_get(tables, "base"), *parent = toml_get(base, "recipe"),
			  *files = toml_get(tables, "file");
	const struct source_reader reader = { .attached = &listing->sources->files };
	struct arena *arena = listing->arena;
	struct source_file file;

	vec_push(arena, &listing->sources->stages,
		 { .tables = tables,
		   .label = name ?: toml_text(toml_get(tables, "image"), "name"),
		   .pins = lock_of_stage(arena, &listing->lock, name)->pins });
	if (!add_needed_stage(listing, base, err))
		return false;
	if (parent && !(source_read_named(arena, &reader, recipe_file_of(&listing->files, parent),
					  parent, &file, err) &&
			add_recipe(arena, listing->sources, listing->seen, &file, err)))
		return false;
	for (size_t i = 0; files && i < files->len; i++)
		if (!add_needed_stage(listing, &files->items[i], err))
			return false;
	return true;
}

static bool add_recipe(struct arena *arena, struct sources *sources, struct map *seen,
		       const struct source_file *file, struct error *err)
{
	const struct source_file *lock =
		source_files_find(&sources->files, recipe_lock_path(arena, file->name));
	struct listing *listing = arena_new(arena, struct listing);

	if (!map_add(arena, seen, file->name))
		return true;
	if (seen->used > MOST_STAGES)
		return fail(err, FAULT_INPUT, "it has more than %d recipes and stages",
			    MOST_STAGES);
	*listing = (struct listing){ .arena = arena, .sources = sources, .seen = seen };
	vec_push(arena, &listing->files, *file);
	if (!recipe_read_document(arena, &(struct source_reader){ .attached = &sources->files },
				  &listing->files, &listing->document, err))
		return false;
	if (toml_get(&listing->document, "stage") &&
	    toml_get(&listing->document, "stage")->len > PLAN_MAX_STAGES)
		return fail(err, FAULT_INPUT, "%s has more than %d stages", file->name,
			    PLAN_MAX_STAGES);
	if (lock && lock->text.len &&
	    !lock_parse(arena, lock->name, lock->text, &listing->lock, err))
		return false;
	vec_each (pin, &listing->lock.pins)
		vec_push(arena, &sources->lock.pins, *pin);
	return add_stage(listing, &listing->document, NULL, err);
}

static bool add_dockerfile(struct arena *arena, struct sources *sources, const cJSON *described,
			   struct error *err)
{
	const struct source_file *lock = &sources->files.items[1];

	return lock_parse(arena, lock->name, lock->text, &sources->lock, err) &&
	       dockerfile_load_attached(
		       arena, &sources->files, json_print(arena, described).ptr, NULL,
		       (struct dockerfile_options){ .platforms = sources->lock.platforms },
		       &sources->dockerfile, err);
}

bool sources_read(struct arena *arena, const struct snapshot *snapshot, struct sources *out,
		  struct error *err)
{
	AUTO_JSON predicate = snapshot_predicate(snapshot, PREDICATE_SOURCES);
	AUTO_JSON provenance = snapshot_predicate(snapshot, PREDICATE_PROVENANCE);
	const cJSON *dockerfile =
		json_get(json_get(json_get(provenance, "buildDefinition"), "externalParameters"),
			 "dockerfile");

	*out = (struct sources){ 0 };
	source_files_from_evidence(arena, predicate, &out->files);
	if (!out->files.len)
		return true;
	return (dockerfile ? add_dockerfile(arena, out, dockerfile, err)
			   : add_recipe(arena, out, &(struct map){ 0 }, out->files.items, err)) ||
	       fail_within(err, "the evidence of %s", snapshot->label);
}

bool sources_have_base_image(const struct sources *sources)
{
	if (sources->dockerfile)
		return dockerfile_locate_origin(sources->dockerfile, origin_of(ORIGIN_BASE, ""));
	vec_each (stage, &sources->stages)
		if (toml_get(toml_get(stage->tables, "base"), "image"))
			return true;
	return false;
}

bool sources_name_package(const struct sources *sources, const struct component *component)
{
	return sources->dockerfile && dockerfile_locate_package(sources->dockerfile, component);
}
