/* [[user]]: accounts, written straight into the image's own databases. */
#include "base/text/path.h"
#include "builder/inputs/input.h"
#include "oci/tree/accounts.h"
#include "oci/tree/content.h"

#include <inttypes.h>

#define UNSET UINT64_MAX
#define LARGEST_ID 2147483647

struct user {
	const struct toml *table;
	const char *name, *home, *shell;
	uint64_t uid, gid;
	struct strings groups;
};

struct users {
	VEC_OF(struct user);
};

enum database {
	PASSWD,
	GROUP,
	SHADOW,
	GSHADOW,
	DATABASE_COUNT
};

static const char *const database_paths[] = { "/etc/passwd", "/etc/group", "/etc/shadow",
					      "/etc/gshadow" };

/* The four files as text. An image without the shadow files is given none. */
struct accounts {
	struct arena *arena;
	struct str files[DATABASE_COUNT];
};

static bool is_account_name(const char *name)
{
	return consists_of(name, LETTERS DIGITS "_-.") && strchr(LETTERS "_", *name) &&
	       strlen(name) <= 32;
}

static bool parse_user(struct arena *arena, const struct toml *table, struct user *user,
		       struct error *err)
{
	const struct toml_field fields[] = {
		{ "name", TOML_TEXT(&user->name), .required = true },
		{ "uid", TOML_UINT(&user->uid), .required = true },
		{ "gid", TOML_UINT(&user->gid) },
		{ "groups", TOML_TEXTS(&user->groups) },
		{ "home", TOML_IMAGE_PATH(&user->home) },
		{ "shell", TOML_IMAGE_PATH(&user->shell) },
		{ 0 },
	};

	*user = (struct user){ table, .gid = UNSET };
	if (!toml_read(arena, table, fields, err))
		return false;
	if (!is_account_name(user->name)) {
		toml_fail(toml_get(table, "name"), err, "\"%s\" cannot name a user", user->name);
		return fail_hint(err, "use up to 32 letters, digits, \"_\", \"-\" and \".\", "
				      "starting with a letter");
	}
	user->gid = user->gid == UNSET ? user->uid : user->gid;
	user->home = user->home ?: arena_printf(arena, "/home/%s", user->name);
	if (user->uid > LARGEST_ID || user->gid > LARGEST_ID)
		return toml_fail(table, err, "\"uid\" and \"gid\" can be at most %d", LARGEST_ID);
	return !(strpbrk(user->home, ":\n") || strpbrk(user->shell ?: "", ":\n")) ||
	       toml_fail(table, err, "\"home\" and \"shell\" cannot hold a colon or a line break");
}

static void append_line(struct accounts *accounts, enum database database, const char *line)
{
	struct str *file = &accounts->files[database];

	if (file->len)
		*file = str_from(arena_printf(accounts->arena, "%s%s%s\n", file->ptr,
					      ends_with(file->ptr, "\n") ? "" : "\n", line));
}

/* Members are the last field of both group files. False if there is no such group. */
static bool add_member(struct accounts *accounts, enum database database, const char *group,
		       const char *user)
{
	struct str *file = &accounts->files[database],
		   line = accounts_find(*file, 0, str_from(group));

	if (line.len && !accounts_has_member(line, str_from(user))) {
		const char *end = line.ptr + line.len;

		*file = str_from(arena_printf(accounts->arena, "%.*s%s%s%s", (int)(end - file->ptr),
					      file->ptr, end[-1] == ':' ? "" : ",", user, end));
	}
	return line.len > 0;
}

static bool check_free(const struct accounts *accounts, const struct user *user,
		       enum database database, size_t field, const char *value, struct error *err)
{
	struct str taken = accounts_find(accounts->files[database], field, str_from(value));

	if (!taken.len)
		return true;
	toml_fail(user->table, err, "user \"%s\": %s already has %.*s with the id %.*s", user->name,
		  database_paths[database], STR_ARG(accounts_field(taken, 0)),
		  STR_ARG(accounts_field(taken, 2)));
	return fail_hint(err, database == GROUP ? "set gid to that id, or choose another name"
						: "choose another name or uid");
}

static bool add_account(struct accounts *accounts, const struct user *user, const char *shell,
			struct error *err)
{
	struct arena *arena = accounts->arena;
	const char *uid = arena_printf(arena, "%" PRIu64, user->uid),
		   *gid = arena_printf(arena, "%" PRIu64, user->gid);

	if (!check_free(accounts, user, PASSWD, 0, user->name, err) ||
	    !check_free(accounts, user, PASSWD, 2, uid, err))
		return false;
	if (!accounts_find(accounts->files[GROUP], 2, str_from(gid)).len) {
		if (!check_free(accounts, user, GROUP, 0, user->name, err))
			return false;
		append_line(accounts, GROUP, arena_printf(arena, "%s:x:%s:", user->name, gid));
		append_line(accounts, GSHADOW, arena_printf(arena, "%s:!::", user->name));
	}
	append_line(
		accounts, PASSWD,
		arena_printf(arena, "%s:x:%s:%s::%s:%s", user->name, uid, gid, user->home, shell));
	/* No password, and no date on which it was last changed. */
	append_line(accounts, SHADOW, arena_printf(arena, "%s:!:::::::", user->name));
	vec_each (group, &user->groups) {
		add_member(accounts, GSHADOW, *group, user->name);
		if (!add_member(accounts, GROUP, *group, user->name)) {
			toml_fail(toml_get(user->table, "groups"), err,
				  "the image has no group \"%s\"", *group);
			return fail_hint(err, "add the package that creates it, or leave it out");
		}
	}
	return true;
}

static const char *default_shell(const struct tree *tree)
{
	return tree_follow(tree, "/bin/bash") ? "/bin/bash"
	       : tree_follow(tree, "/bin/sh") ? "/bin/sh"
					      : "/usr/sbin/nologin";
}

static bool make_home(struct image_state *state, const struct user *user, struct error *err)
{
	const struct tree_entry home = { user->home, origin_of(ORIGIN_USER, user->name),
					 S_IFDIR | 0755, user->uid, user->gid };

	return streq(user->home, "/nonexistent") || tree_follow(state->tree, user->home) ||
	       tree_add(state->tree, &home, err) || toml_fail_within(user->table, err);
}

static bool apply_users(const void *config, struct image_state *state, struct error *err)
{
	const struct users *users = config;
	const struct store *store = state->ctx->store;
	struct accounts accounts = { state->arena };
	struct strings names = { 0 };

	for (enum database database = 0; database < DATABASE_COUNT; database++)
		if (!tree_read_file(accounts.arena, state->tree, store, database_paths[database],
				    &accounts.files[database], err))
			return false;
	if (!accounts.files[PASSWD].len)
		accounts.files[PASSWD] = str_from("root:x:0:0:root:/root:/usr/sbin/nologin\n");
	if (!accounts.files[GROUP].len)
		accounts.files[GROUP] = str_from("root:x:0:\n");
	vec_each (user, users) {
		if (!add_account(&accounts, user, user->shell ?: default_shell(state->tree), err) ||
		    !make_home(state, user, err))
			return false;
		strings_push(accounts.arena, &names, user->name);
	}
	const struct origin *origin =
		origin_of(ORIGIN_USER, strings_join(accounts.arena, &names, ","));

	for (enum database database = 0; database < DATABASE_COUNT; database++)
		if (names.len && accounts.files[database].len &&
		    !tree_write_file(state->tree, store, database_paths[database], 0644, origin,
				     accounts.files[database], err))
			return false;
	return true;
}

static const struct operation_type users_operation = { .name = "user", .apply = apply_users };

static bool check_unique(const struct users *users, const struct user *user, struct error *err)
{
	vec_each (other, users) {
		if (!streq(other->name, user->name) && other->uid != user->uid)
			continue;
		toml_fail(user->table, err,
			  "user \"%s\": the recipe already has %s with the id %" PRIu64, user->name,
			  other->name, other->uid);
		return fail_hint(err, "choose another name or uid");
	}
	return true;
}

bool users_parse(const struct table_scope *scope, const struct toml *tables, struct error *err)
{
	struct users *users = arena_new(scope->arena, struct users);

	vec_each (table, tables) {
		struct user user;

		if (!parse_user(scope->arena, table, &user, err) ||
		    !check_unique(users, &user, err))
			return false;
		vec_push(scope->arena, users, user);
	}
	scope_add(scope, &users_operation, users, tables);
	return true;
}
