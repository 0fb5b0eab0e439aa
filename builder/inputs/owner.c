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

struct owner_check {
	const struct toml *owner;
	const char *user;
	const char *similar_users; /* from suggest(), or NULL */
};

static bool check_account(const void *config, struct image_state *state, struct error *err)
{
	const struct owner_check *check = config;
	AUTO(arena) scratch = { 0 };

	if (accounts_resolve(&scratch, state->tree, state->ctx->store, check->user,
			     &(struct identity){ 0 }, err))
		return true;
	if (check->similar_users)
		error_set_hint(err, "did you mean %s?", check->similar_users);
	return toml_fail_within(check->owner, err);
}

static const struct operation_type account_check_operation = { .name = "owner",
							       .apply = check_account };

static struct strings values_of(const struct table_scope *scope, const char *array, const char *key)
{
	const struct toml *tables = toml_get(scope->tables, array);
	struct strings values = { 0 };

	for (size_t i = 0; tables && i < tables->len; i++)
		if (toml_text(&tables->items[i], key))
			strings_push(scope->arena, &values, toml_text(&tables->items[i], key));
	return values;
}

static void add_check(const struct table_scope *scope, const struct toml *table)
{
	const struct strings declared = values_of(scope, "user", "name");
	const char *owner = toml_text(table, "owner");

	if (!owner)
		return;
	const char *user = arena_copy(scope->arena, owner, strcspn(owner, ":"));

	if (strings_contain(&declared, user))
		return;
	struct owner_check *check = arena_new(scope->arena, struct owner_check);

	*check = (struct owner_check){ .owner = toml_get(table, "owner"),
				       .user = user,
				       .similar_users = suggest(scope->arena, user, &declared) };
	scope_add(scope, &account_check_operation, check, check->owner);
}

static bool brings_own_accounts(const struct table_scope *scope)
{
	const struct strings paths = values_of(scope, "file", "path");

	vec_each (path, &paths)
		if (path_is_within("/etc/passwd", path_tidy(scope->arena, *path)))
			return true;
	return false;
}

bool owners_check_early(const struct table_scope *scope, const struct toml *node UNUSED,
			struct error *err UNUSED)
{
	const struct strings keys = STRINGS("conda", "python", "npm");

	if (brings_own_accounts(scope))
		return true;
	vec_each (key, &keys) {
		const struct toml *tables = toml_get(scope->tables, *key);

		add_check(scope, tables);
		for (size_t i = 0; tables && tables->type == TOML_ARRAY && i < tables->len; i++)
			add_check(scope, &tables->items[i]);
	}
	return true;
}
