/* [base]: an image, another stage or another recipe to start from. */
#include "builder/inputs/base/base.h"
#include "builder/inputs/base/signer.h"
#include "builder/inputs/input.h"

static bool add_image(const struct table_scope *scope, const struct toml *table,
		      struct base_reference *base, struct error *err)
{
	const struct toml *image = toml_get(table, "image");

	if (reference_names_host(base->image) || strstr(base->image, "://")) {
		toml_fail(image, err, "a recipe names a mirror, never a host");
		return fail_hint(err,
				 "write PATH:TAG here, and approve the registry with `imgbuild "
				 "mirrors add %s URL`",
				 base->mirror);
	}
	if (!reference_parse_path(scope->arena, base->image, &base->reference, err))
		return toml_fail_within(image, err);
	if (!base->reference.tag && !digest_is_set(&base->reference.digest))
		base->reference.tag = DEFAULT_TAG;
	scope_add(scope, &base_image_operation, base, table);
	return true;
}

static bool add_stage(const struct table_scope *scope, const struct toml *name, struct error *err)
{
	scope_add(scope, &base_stage_operation, NULL, name);
	return scope->need_stage(scope, name, &scope->stage->base, err);
}

static bool add_recipe(const struct table_scope *scope, const struct toml *path, struct error *err)
{
	struct base_recipe *base = arena_new(scope->arena, struct base_recipe);

	base->path = path->string;
	scope_add(scope, &base_recipe_operation, base, path);
	return scope->need_parent(scope, path, &base->parent, err);
}

bool base_parse(const struct table_scope *scope, const struct toml *table, struct error *err)
{
	struct base_reference *base = arena_new(scope->arena, struct base_reference);
	const struct toml *stage = toml_get(table, "stage"), *recipe = toml_get(table, "recipe");
	bool flatten = false, added;
	const struct toml_field fields[] = {
		{ "mirror", TOML_TEXT(&base->mirror), .required = !stage && !recipe },
		{ "image", TOML_TEXT(&base->image), .required = !stage && !recipe },
		{ "stage", TOML_ANY(&stage) },
		{ "recipe", TOML_ANY(&recipe) },
		{ "signer", TOML_ANY(&base->signer) },
		{ "flatten", TOML_FLAG(&flatten) },
		{ 0 },
	};

	if (!toml_read(scope->arena, table, fields, err))
		return false;
	if ((base->mirror || base->image) + !!stage + !!recipe > 1)
		return toml_fail(
			table, err,
			"[base] needs exactly one of stage, recipe, and mirror with image");
	if (base->signer && !base->image)
		return toml_fail(base->signer, err, "\"signer\" goes with mirror and image");
	if (base->signer &&
	    !base_signer_describe(scope->arena, base->signer, &(struct strings){ 0 }, err))
		return false;
	scope_note_new_keys(scope, table, STRINGS("signer"));
	if (stage)
		added = add_stage(scope, stage, err);
	else if (recipe)
		added = add_recipe(scope, recipe, err);
	else
		added = add_image(scope, table, base, err);
	if (flatten)
		scope_add(scope, &base_flatten_operation, NULL, table);
	return added;
}
