#include "builder/inputs/owner.h"

#include "base/text/path.h"
#include "base/text/suggest.h"
#include "oci/tree/accounts.h"

struct ownership {
	const struct toml *owner;
	struct owned_paths paths;
};

static struct strings real_paths(struct arena *arena, const struct tree *tree,
				 const struct strings *paths)
{
	struct strings real = { 0 };

	vec_each (path, paths)
		if (tree_follow(tree, *path))
			strings_push(arena, &real, tree_follow(tree, *path)->path);
	return real;
}

static bool is_owned(const struct owned_paths *paths, const struct tree_entry *entry)
{
	enum origin_kind kind = origin_kind(entry->origin);
	bool is_listed = strings_contain(&paths->entries, entry->path);

	if (kind == ORIGIN_FILE || kind == ORIGIN_DOWNLOAD || kind == ORIGIN_GIT)
		return false;
	vec_each (top, &paths->trees)
		is_listed |= path_is_within(entry->path, *top);
	return is_listed;
}

static bool apply_owner(const void *config, struct image_state *state, struct error *err)
{
	const struct ownership *ownership = config;
	AUTO(arena) scratch = { 0 };
	const struct owned_paths paths = {
		.trees = real_paths(&scratch, state->tree, &ownership->paths.trees),
		.entries = real_paths(&scratch, state->tree, &ownership->paths.entries),
	};
	const struct entries entries = tree_list(&scratch, state->tree);
	struct identity owner;
	const char *name;

	if (!toml_read_user(&scratch, ownership->owner, &name, err))
		return false;
	if (!accounts_resolve(&scratch, state->tree, state->ctx->store, name, &owner, err))
		return toml_fail_within(ownership->owner, err);
	vec_each (listed, &entries) {
		if (!is_owned(&paths, *listed))
			continue;
		struct tree_entry entry = *tree_find(state->tree, (*listed)->path);

		entry.uid = owner.uid;
		entry.gid = owner.gid;
		if (!tree_add(state->tree, &entry, err))
			return false;
	}
	return true;
}

static const struct operation_type owner_operation = { .name = "owner", .apply = apply_owner };

void scope_add_owner(const struct table_scope *scope, const struct toml *table,
		     const struct owned_paths *paths)
{
	struct ownership *ownership = arena_new(scope->arena, struct ownership);

	ownership->owner = toml_get(table, "owner");
	if (!ownership->owner)
		return;
	strings_extend(scope->arena, &ownership->paths.trees, &paths->trees);
	strings_extend(scope->arena, &ownership->paths.entries, &paths->entries);
	scope_note_new_keys(scope, table, STRINGS("owner"));
	scope_add_late(scope, &owner_operation, ownership, ownership->owner);
}

static bool check_account(const void *owner, struct image_state *state, struct error *err)
{
	const char *name = ((const struct toml *)owner)->string;
	AUTO(arena) scratch = { 0 };

	return accounts_resolve(&scratch, state->tree, state->ctx->store,
				arena_copy(&scratch, name, strcspn(name, ":")),
				&(struct identity){ 0 }, err) ||
	       toml_fail_within((const struct toml *)owner, err);
}

static const struct operation_type account_check_operation = { .name = "owner",
							       .apply = check_account };

static bool add_check(const struct table_scope *scope, const struct toml *table, struct error *err)
{
	const struct toml *owner = toml_get(table, "owner"),
			  *users = toml_get(scope->tables, "user");
	struct strings declared = { 0 };

	if (!owner || !owner->string)
		return true;
	const char *name = arena_copy(scope->arena, owner->string, strcspn(owner->string, ":"));

	for (size_t i = 0; users && i < users->len; i++)
		strings_push(scope->arena, &declared, toml_text(&users->items[i], "name") ?: "");
	if (strings_contain(&declared, name))
		return true;
	const char *near = suggest(scope->arena, name, &declared);

	if (!near || streq(name, "root") || consists_of(name, DIGITS) ||
	    toml_get(scope->tables, "base")) {
		scope_add(scope, &account_check_operation, owner, owner);
		return true;
	}
	toml_fail(owner, err, "the recipe has no user \"%s\"", name);
	return fail_hint(err, "did you mean %s? A package's own user can be given by number", near);
}

bool owners_check_early(const struct table_scope *scope, const struct toml *node UNUSED,
			struct error *err)
{
	const struct strings keys = STRINGS("conda", "python", "npm");

	vec_each (key, &keys) {
		const struct toml *tables = toml_get(scope->tables, *key);

		if (!add_check(scope, tables, err))
			return false;
		for (size_t i = 0; tables && tables->type == TOML_ARRAY && i < tables->len; i++)
			if (!add_check(scope, &tables->items[i], err))
				return false;
	}
	return true;
}
