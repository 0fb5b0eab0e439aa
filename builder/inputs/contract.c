/* [contract]: the image's promise, completed with the languages found and written into it. */
#include "runtime/contract.h"

#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/input.h"
#include "oci/tree/accounts.h"
#include "oci/tree/content.h"
#include "runtime/bundle.h"
#include "sbom/packages/table.h"

#include <fnmatch.h>

#define ORIGIN origin_of(ORIGIN_CONTRACT, "image")

struct declaration {
	const struct toml *table;
	struct contract contract;
};

/* A language is there if its command is on PATH. */
static const struct known_language {
	const char *name, *command;
	const char *package; /* gives the version where the command's origin holds many packages */
} known_languages[] = {
	{ "bash", "bash", "bash" },	      { "c", "gcc", "gcc-[0-9]*" },
	{ "c", "clang", "clang-[0-9]*" },     { "c++", "g++", "g++-[0-9]*" },
	{ "c++", "clang++", "clang-[0-9]*" }, { "fortran", "gfortran", "gfortran-[0-9]*" },
	{ "go", "go", "golang-[0-9]*-go" },   { "java", "java", "openjdk-*-jre-headless" },
	{ "javascript", "node", "nodejs" },   { "julia", "julia", "julia" },
	{ "lua", "lua", "lua[0-9].[0-9]" },   { "perl", "perl", "perl-base" },
	{ "php", "php", "php[0-9]*-cli" },    { "python", "python3", "python3.*-minimal" },
	{ "r", "Rscript", "r-base-core" },    { "ruby", "ruby", "ruby[0-9].[0-9]" },
	{ "rust", "rustc", "rustc" },	      { "sh", "sh", "dash" },
	{ "sql", "sqlite3", "sqlite3" },      { "typescript", "tsc", "typescript" },
};

static const struct component *find_provider(const struct inventory *inventory,
					     const struct origin *origin, const char *package)
{
	const struct component *last = NULL;
	size_t candidates = 0;

	vec_each (component, &inventory->components) {
		if (component->origin != origin || component->found_at)
			continue;
		if (fnmatch(package, component->name, 0) == 0)
			return component;
		last = component;
		candidates++;
	}
	/* A base image is a component too, but its digest is the version of nothing in it. */
	return candidates == 1 && origin->kind != ORIGIN_BASE ? last : NULL;
}

static void find_languages(const struct image_state *state, struct contract *contract)
{
	const char *previous = NULL;

	for (size_t i = 0; i < ARRAY_LEN(known_languages); i++) {
		const struct known_language *known = &known_languages[i];
		const char *command =
			bundle_find_program(state->arena, state->tree,
					    pairs_get(&state->config.env, "PATH"), known->command);

		if (!command || streq(known->name, previous))
			continue;
		const struct component *provider =
			find_provider(&state->inventory, tree_follow(state->tree, command)->origin,
				      known->package);

		vec_push(state->arena, &contract->languages,
			 { known->name,
			   provider ? component_upstream_version(state->arena, provider) : NULL,
			   command });
		previous = known->name;
	}
}

/* A read-only root cannot be given a mount point later, so the image must have each. */
static bool provide_folder(struct image_state *state, const char *path, const struct identity *user,
			   struct error *err)
{
	const struct tree_entry shared = { path, ORIGIN, S_IFDIR | 01777 },
				own = { path, ORIGIN, S_IFDIR | 0755, user->uid, user->gid };

	if (!tree_find(state->tree, path) &&
	    !tree_add(state->tree, streq(path_name(path), "tmp") ? &shared : &own, err))
		return false;
	return contract_check_place(state->tree, path, err);
}

static bool provide_folders(struct image_state *state, const struct toml *list,
			    const struct strings *paths, struct error *err)
{
	struct identity user;

	if (!accounts_resolve(state->arena, state->tree, state->ctx->store, state->config.user,
			      &user, err))
		return false;
	vec_each (path, paths)
		if (!provide_folder(state, *path, &user, err))
			return toml_fail_within(list, err);
	return true;
}

static bool apply(const void *config, struct image_state *state, struct error *err)
{
	const struct declaration *declaration = config;
	const struct toml *table = declaration->table;
	struct contract contract = declaration->contract;
	struct arena *arena = state->arena;

	if (!provide_folders(state, toml_get(table, "writable"), &contract.writable, err) ||
	    !provide_folders(state, toml_get(table, "persistent"), &contract.persistent, err))
		return false;
	find_languages(state, &contract);
	AUTO_JSON json = contract_to_json(&contract);

	pairs_set(arena, &state->config.labels,
		  arena_printf(arena, CONTRACT_LABEL "=%s", json_print(arena, json).ptr));
	return tree_write_file(state->tree, state->ctx->store, CONTRACT_PATH, 0644, ORIGIN,
			       json_print_indented(arena, json), err);
}

static const struct operation_type contract_operation = { .name = "contract", .apply = apply };

bool contract_table_parse(const struct table_scope *scope, const struct toml *table,
			  struct error *err)
{
	struct declaration *declaration = arena_new(scope->arena, struct declaration);

	declaration->table = table;
	scope_add(scope, &contract_operation, declaration, table);
	return contract_parse(scope->arena, table, &declaration->contract, err);
}
