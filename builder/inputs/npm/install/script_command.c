/* What an install script is told. */
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/npm/install/install.h"
#include "builder/inputs/npm/names.h"
#include "sbom/metadata/npm.h"

/* Caches and temporary files go here, and so stay out of the image. */
#define SCRATCH_HOME SANDBOX_PRIVATE
/* What it poses as where the image has no npm. */
#define NPM_VERSION "10.9.0"

/* A NULL @value leaves it unset. */
static void set(struct arena *arena, struct strings *env, const char *name, const char *value)
{
	if (value)
		pairs_set(arena, env, arena_printf(arena, "%s=%s", name, value));
}

/* The programs of the package's own dependencies come first, then those of each folder above. */
static const char *search_path(const struct npm_install *install, const struct npm_package *package)
{
	struct arena *arena = install->state->arena;
	struct strings folders = { 0 };

	for (const char *at = package->location; *at; at = npm_location_parent(arena, at))
		strings_pushf(arena, &folders, "%s/node_modules/.bin",
			      path_join(arena, install->config->home, at));
	if (install->config->global)
		strings_push(arena, &folders,
			     path_join(arena, install->config->home, "node_modules/.bin"));
	strings_push(arena, &folders, pairs_get(&install->state->config.env, "PATH"));
	return strings_join(arena, &folders, ":");
}

/* { "a": { "b": 1 } } gives NAME_a_b=1. */
static void set_flattened(struct arena *arena, struct strings *env, const char *name,
			  const cJSON *value)
{
	size_t index = 0;

	if (!value || strchr(name, '='))
		return;
	if (cJSON_IsString(value))
		set(arena, env, name, value->valuestring);
	else if (cJSON_IsNull(value) || cJSON_IsFalse(value))
		set(arena, env, name, "");
	else if (!cJSON_IsArray(value) && !cJSON_IsObject(value))
		set(arena, env, name, json_print(arena, value).ptr);
	json_each (member, value)
		set_flattened(arena, env,
			      member->string ? arena_printf(arena, "%s_%s", name, member->string)
					     : arena_printf(arena, "%s_%zu", name, index++),
			      member);
}

static const char *if_present(struct arena *arena, const struct tree *tree, const char *folder,
			      const char *name)
{
	const char *path = folder ? path_join(arena, folder, name) : NULL;

	return path && tree_follow(tree, path) ? path : NULL;
}

static void set_for_node_gyp(struct arena *arena, const struct tree *tree, const char *npm,
			     struct strings *env)
{
	const char *shim =
		if_present(arena, tree, npm, "node_modules/@npmcli/run-script/lib/node-gyp-bin");

	set(arena, env, "npm_config_node_gyp",
	    if_present(arena, tree, npm, "node_modules/node-gyp/bin/node-gyp.js"));
	if (shim)
		set(arena, env, "PATH", arena_printf(arena, "%s:%s", pairs_get(env, "PATH"), shim));
	/* Debian's takes gyp from the system's Python, which a virtual environment does not see. */
	if (tree_follow(tree, "/usr/lib/python3/dist-packages/gyp"))
		set(arena, env, "npm_config_python", "/usr/bin/python3");
}

static bool set_for_node(const struct npm_install *install, struct strings *env, struct error *err)
{
	const struct image_state *state = install->state;
	const struct program_search search =
		image_state_search(state, NULL, &(struct promises){ 0 });
	struct arena *arena = state->arena;
	struct provided_program node;

	if (!provided_node(arena, &search, &node, err))
		return false;
	const char *npm = if_present(arena, state->tree, node.headers, "lib/node_modules/npm")
				  ?: if_present(arena, state->tree, "/usr/share/nodejs", "npm");

	set(arena, env, "NODE", node.path);
	set(arena, env, "npm_node_execpath", node.path);
	set(arena, env, "npm_execpath", if_present(arena, state->tree, npm, "bin/npm-cli.js"));
	set(arena, env, "npm_config_nodedir", node.headers);
	set(arena, env, "npm_config_user_agent",
	    arena_printf(arena, "npm/" NPM_VERSION " node/v%s linux %s workspaces/false",
			 node.version ?: install->config->node ?: "0.0.0",
			 npm_target_of(state->platform, false).cpu));
	set_for_node_gyp(arena, state->tree, npm, env);
	return true;
}

static bool set_the_rest(const struct npm_install *install, const struct npm_package *package,
			 struct strings *env, struct error *err)
{
	const struct strings fields = STRINGS("config", "engines", "bin");
	const struct npm_config *config = install->config;
	struct arena *arena = install->state->arena;

	vec_each (field, &fields)
		set_flattened(arena, env, arena_printf(arena, "npm_package_%s", *field),
			      json_get(package->manifest, *field));
	set(arena, env, "npm_command", config->lockfile ? "ci" : "install");
	set(arena, env, "npm_config_cache", SCRATCH_HOME "/.npm");
	set(arena, env, "npm_config_prefix", config->prefix);
	set(arena, env, "npm_config_global_prefix", config->prefix);
	set(arena, env, "npm_config_global", config->global ? "true" : NULL);
	return set_for_node(install, env, err);
}

bool npm_script_command(const struct npm_install *install, const struct npm_package *package,
			const char *event, const char *text, struct sandbox_command *out,
			struct error *err)
{
	const struct image_state *state = install->state;
	struct arena *arena = state->arena;
	const bool has_headers = tree_follow(state->tree, "/usr/include/node/node.h");
	const char *const variables[][2] = {
		{ "PATH", search_path(install, package) },
		{ "HOME", SCRATCH_HOME },
		{ "TMPDIR", SCRATCH_HOME },
		{ "INIT_CWD", install->config->prefix },
		{ "npm_config_local_prefix", install->config->prefix },
		{ "npm_config_offline", "true" },
		{ "npm_config_nodedir", has_headers ? "/usr" : NULL },
		{ "npm_lifecycle_event", event },
		{ "npm_lifecycle_script", text },
		{ "npm_package_json", path_join(arena, package->folder, "package.json") },
		{ "npm_package_name", package->name },
		{ "npm_package_version", package->version },
	};

	*out = (struct sandbox_command){ .workdir = package->folder };
	strings_extend(arena, &out->argv, &STRINGS("/bin/sh", "-c", text));
	strings_extend(arena, &out->env, &state->config.env);
	for (size_t i = 0; i < ARRAY_LEN(variables); i++)
		set(arena, &out->env, variables[i][0], variables[i][1]);
	if (state->format->npm_scripts_get_more && !set_the_rest(install, package, &out->env, err))
		return false;
	vec_each (pair, &install->config->env)
		pairs_set(arena, &out->env, *pair);
	return true;
}
