#include "builder/recipe/recipe.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "base/text/suggest.h"
#include "builder/inputs/input.h"
#include "builder/inputs/owner.h"
#include "builder/recipe/extends.h"
#include "builder/recipe/image_table.h"

#include <limits.h>
#include <stdlib.h>

#define MAX_STAGE_NAME_LEN 64

static bool add_late_operations(const struct table_scope *scope, const struct toml *node UNUSED,
				struct error *err UNUSED)
{
	vec_each (operation, &scope->late->operations)
		vec_push(scope->arena, &scope->stage->operations, *operation);
	return true;
}

/* What happens to every stage, in order. A row without a parser is done by the [image] table. */
static const struct row {
	const char *key;
	toml_reader *shape;
	table_parser *parse;
	const struct operation_type *type;
} rows[] = {
	{ "base", toml_read_table, base_parse },
	{ .type = &image_settings_operation },
	{ "apt", toml_read_table, apt_parse },
	{ .parse = owners_check_early },
	{ "conda", toml_read_table, conda_parse },
	{ "python", toml_read_any, python_parse },
	{ "npm", toml_read_table, npm_parse },
	{ "user", toml_read_tables, users_parse },
	{ "file", toml_read_tables, files_parse },
	{ "download", toml_read_tables, downloads_parse },
	{ "git", toml_read_tables, git_parse },
	{ .parse = add_late_operations },
	{ "run", toml_read_tables, runs_parse },
	{ .type = &image_finishing_operation },
	{ "contract", toml_read_table, contract_table_parse },
	{ "check", toml_read_tables, checks_parse },
};

/* One call of recipe_load(). */
struct loader {
	struct arena *arena;
	const struct source_reader *reader;
	struct map plans; /* by identity */
	struct strings open_identities,
		open_paths; /* the recipes that lead to the one being read */
};

/* One recipe being made into a plan. */
struct lowering {
	struct loader *loader;
	struct plan *plan;
	struct toml document;
	struct limits limits; /* the top level's */
	struct map stages;    /* by name */
	struct strings open_stages;
};

struct stage_scope {
	struct table_scope scope;
	struct lowering *lowering;
};

/* A stage as it is parsed, before it is known to be used. */
struct draft {
	struct stage stage;
	struct plans parents;
	bool is_in_plan;
};

static bool load_plan(struct loader *loader, const struct source_file *file,
		      const struct plan **out, struct error *err);
static bool parse_stage(struct lowering *lowering, const struct toml *tables, struct draft *draft,
			struct error *err);

static bool folder_is_within(const char *folder, const char *outer)
{
	char real[PATH_MAX], real_outer[PATH_MAX];

	return realpath(folder, real) && realpath(outer, real_outer) &&
	       path_is_within(real, real_outer);
}

/* A file that is extended from outside the recipe's folder may name what lies beneath its own. */
static struct local_root local_root(const struct table_scope *scope, const struct toml *node)
{
	const struct lowering *lowering = ((const struct stage_scope *)scope)->lowering;
	const char *folder = path_parent(scope->arena, node->file),
		   *context = lowering->plan->context;

	if (!lowering->loader->reader->context && !folder_is_within(folder, context))
		context = folder;
	return (struct local_root){ .folder = folder, .context = context };
}

static bool fail_unknown_stage(struct lowering *lowering, const struct toml *name,
			       struct error *err)
{
	const struct toml *all = toml_get(&lowering->document, "stage");
	struct arena *arena = lowering->loader->arena;
	struct strings known = { 0 };

	for (size_t i = 0; all && i < all->len; i++)
		strings_push(arena, &known, all->items[i].key);
	const char *near = suggest(arena, name->string, &known);

	toml_fail(name, err, "there is no stage \"%s\"", name->string);
	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(err, "declare it as [stage.%s]", name->string);
}

static bool check_stage(const struct toml *tables, struct error *err)
{
	if (tables->type != TOML_TABLE)
		return toml_fail(tables, err, "a stage must be a table, written [stage.%s]",
				 tables->key);
	if (consists_of(tables->key, LETTERS DIGITS "_-") &&
	    strlen(tables->key) <= MAX_STAGE_NAME_LEN)
		return true;
	toml_fail(tables, err, "\"%s\" cannot name a stage", tables->key);
	return fail_hint(err, "use up to %d letters, digits, \"_\" and \"-\"", MAX_STAGE_NAME_LEN);
}

static bool parse_named_stage(struct lowering *lowering, const struct toml *tables,
			      struct draft **out, struct error *err)
{
	struct arena *arena = lowering->loader->arena;

	if ((*out = map_get(&lowering->stages, tables->key)))
		return true;
	*out = arena_new(arena, struct draft);
	(*out)->stage.name = tables->key;
	strings_push(arena, &lowering->open_stages, tables->key);
	if (!check_stage(tables, err) || !parse_stage(lowering, tables, *out, err))
		return false;
	lowering->open_stages.len--;
	map_put(arena, &lowering->stages, tables->key, *out);
	return true;
}

static bool need_stage(const struct table_scope *scope, const struct toml *name,
		       const struct stage **out, struct error *err)
{
	struct lowering *lowering = ((const struct stage_scope *)scope)->lowering;
	struct draft *needed;
	const char *key;

	if (!toml_read_text(scope->arena, name, &key, err))
		return false;
	const struct toml *tables = toml_get(toml_get(&lowering->document, "stage"), key);

	if (!tables)
		return fail_unknown_stage(lowering, name, err);
	for (size_t i = 0; i < lowering->open_stages.len; i++)
		if (streq(lowering->open_stages.items[i], key))
			return recipe_fail_cycle(name, "the stages", &lowering->open_stages, i,
						 err);
	if (!parse_named_stage(lowering, tables, &needed, err))
		return false;
	*out = &needed->stage;
	vec_push(scope->arena, &scope->stage->needs, *out);
	return true;
}

static bool need_parent(const struct table_scope *scope, const struct toml *path,
			const struct plan **out, struct error *err)
{
	const struct lowering *lowering = ((const struct stage_scope *)scope)->lowering;
	struct loader *loader = lowering->loader;
	struct source_file file;

	if (!recipe_read_named(scope->arena, loader->reader,
			       recipe_file_of(&lowering->plan->sources, path), path, &file, err))
		return false;
	for (size_t i = 0; i < loader->open_identities.len; i++)
		if (streq(loader->open_identities.items[i], file.identity))
			return recipe_fail_cycle(path, "the recipes that are built on each other",
						 &loader->open_paths, i, err);
	if (loader->plans.used + loader->open_paths.len > RECIPE_MAX_FILES)
		return toml_fail(path, err, "the recipe is built on more than %d others",
				 RECIPE_MAX_FILES);
	if (!load_plan(loader, &file, out, err))
		return false;
	vec_push(scope->arena, &((struct draft *)scope->stage)->parents, *out);
	return true;
}

/* Checks the keys of one stage, and finds the table of each row. */
static bool read_tables(struct arena *arena, const struct toml *tables, bool is_last,
			const struct toml **found, struct error *err)
{
	VEC(struct toml_field) fields = { 0 };
	const struct toml *other;

	vec_push(arena, &fields, { "image", TOML_SUBTABLE(&other) });
	vec_push(arena, &fields, { "limits", TOML_SUBTABLE(&other) });
	if (is_last) {
		vec_push(arena, &fields, { "extends", TOML_ANY(&other) });
		vec_push(arena, &fields, { "stage", TOML_ANY(&other) });
	}
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		if (rows[i].key)
			vec_push(arena, &fields, { rows[i].key, rows[i].shape, &found[i] });
	vec_push(arena, &fields, { 0 });
	return toml_read(arena, tables, fields.items, err);
}

static bool parse_settings(struct lowering *lowering, const struct toml *tables,
			   struct stage *stage, struct image_settings *out, struct error *err)
{
	const struct toml *image = toml_get(tables, "image"), *limits = toml_get(tables, "limits");
	struct arena *arena = lowering->loader->arena;

	if (!image && !stage->name) {
		fail(err, FAULT_INPUT, "%s has no [image] table", lowering->plan->path);
		return fail_hint(err, "`imgbuild init` writes a recipe to start from");
	}
	*out = (struct image_settings){ .file = (image ?: tables)->file };
	stage->limits = lowering->limits;
	if (image &&
	    !image_table_parse(arena, image, stage->name ? NULL : lowering->plan, out, err))
		return false;
	if (limits && !limits_parse(arena, limits, &stage->limits, err))
		return false;
	if (!stage->name)
		lowering->limits = stage->limits;
	return true;
}

static bool parse_stage(struct lowering *lowering, const struct toml *tables, struct draft *draft,
			struct error *err)
{
	struct arena *arena = lowering->loader->arena;
	struct image_settings *settings = arena_new(arena, struct image_settings);
	const struct toml *found[ARRAY_LEN(rows)] = { 0 };
	const struct stage_scope own = {
		.scope = { .arena = arena,
			   .stage = &draft->stage,
			   .late = arena_new(arena, struct stage),
			   .needs_format_2 = &lowering->plan->needs_format_2,
			   .tables = tables,
			   .settings = settings,
			   .local_root = local_root,
			   .need_stage = need_stage,
			   .need_parent = need_parent },
		.lowering = lowering,
	};

	draft->stage.location = (struct location){ .file = tables->file, .line = tables->line };
	if (!read_tables(arena, tables, !draft->stage.name, found, err) ||
	    !parse_settings(lowering, tables, &draft->stage, settings, err))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		if (rows[i].type)
			scope_add(&own.scope, rows[i].type, settings,
				  toml_get(tables, "image") ?: tables);
		else if ((found[i] || !rows[i].key) && !rows[i].parse(&own.scope, found[i], err))
			return false;
	}
	return true;
}

/* Only what the last stage needs is locked and built. */
static void add_to_plan(struct arena *arena, struct plan *plan, struct draft *draft)
{
	if (draft->is_in_plan)
		return;
	draft->is_in_plan = true;
	vec_each (needed, &draft->stage.needs)
		add_to_plan(arena, plan, (struct draft *)*needed);
	vec_each (parent, &draft->parents)
		vec_push(arena, &plan->parents, *parent);
	plan_add_stage(arena, plan, &draft->stage);
}

static bool records_a_step(const struct toml *runs)
{
	for (size_t i = 0; runs && i < runs->len; i++)
		if (toml_get(&runs->items[i], "network") &&
		    toml_get(&runs->items[i], "network")->truth)
			return true;
	return false;
}

static const char *new_key_in(const struct toml *document)
{
	const struct toml *base = toml_get(document, "base");

	if (toml_get(document, "extends"))
		return "the recipe uses \"extends\"";
	if (toml_get(document, "stage"))
		return "the recipe has stages";
	if (records_a_step(toml_get(document, "run")))
		return "a step has a network";
	if (toml_get(document, "conda"))
		return "the recipe has [conda]";
	if (toml_get(base, "recipe"))
		return "the recipe is built on another";
	return toml_get(base, "flatten") ? "the recipe sets \"flatten\"" : NULL;
}

static bool parse_stages(struct lowering *lowering, struct error *err)
{
	const struct toml *stages = toml_get(&lowering->document, "stage");
	struct arena *arena = lowering->loader->arena;
	struct draft *last = arena_new(arena, struct draft), *unused;

	if (stages && stages->type != TOML_TABLE) {
		toml_fail(stages, err, "each stage must be a table, written [stage.NAME]");
		return fail_hint(err, "use single brackets, and put the name in them");
	}
	if (stages && stages->len >= PLAN_MAX_STAGES)
		return toml_fail(stages, err, "a recipe can have at most %d stages",
				 PLAN_MAX_STAGES);
	if (!parse_stage(lowering, &lowering->document, last, err))
		return false;
	/* A mistake in a stage should not wait for the day on which the stage is first used. */
	for (size_t i = 0; stages && i < stages->len; i++)
		if (!parse_named_stage(lowering, &stages->items[i], &unused, err))
			return false;
	add_to_plan(arena, lowering->plan, last);
	return true;
}

static bool load_plan(struct loader *loader, const struct source_file *file,
		      const struct plan **out, struct error *err)
{
	struct arena *arena = loader->arena;

	if ((*out = map_get(&loader->plans, file->identity)))
		return true;
	struct lowering lowering = { .loader = loader,
				     .plan = arena_new(arena, struct plan),
				     .limits = default_step_limits };
	struct plan *plan = lowering.plan;

	*plan = (struct plan){
		.path = file->path,
		.lock_path = recipe_lock_path(arena, file->path),
		.lock_name = recipe_lock_path(arena, file->name),
		.context = loader->reader->context ?: path_parent(arena, file->path),
		.version = "latest",
	};
	vec_push(arena, &plan->sources, *file);
	strings_push(arena, &loader->open_identities, file->identity);
	strings_push(arena, &loader->open_paths, file->path);
	if (!recipe_read_document(arena, loader->reader, &plan->sources, &lowering.document, err) ||
	    !parse_stages(&lowering, err))
		return false;
	plan->needs_format_2 = new_key_in(&lowering.document) ?: plan->needs_format_2;
	loader->open_identities.len--;
	loader->open_paths.len--;
	map_put(arena, &loader->plans, file->identity, plan);
	*out = plan;
	return true;
}

bool recipe_load(struct arena *arena, const struct source_reader *reader, const char *path,
		 const struct plan **out, struct error *err)
{
	struct loader loader = { .arena = arena, .reader = reader };
	struct source_file file;

	if (ends_with(path, ".lock")) {
		fail(err, FAULT_INPUT, "%s is a lock, not a recipe", path);
		return fail_hint(err, "name the recipe or Dockerfile beside it");
	}
	return source_read(arena, reader, path, &file, err) && load_plan(&loader, &file, out, err);
}
