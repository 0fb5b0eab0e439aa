/*
 * An image has no moment at which to run `conda activate`, so its variables go in the config. Those
 * that packages declare are data. Post-link and activation scripts are code: they run only for the
 * packages that the recipe lists, in the sandbox, as one cached operation.
 */
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/conda/install/environment.h"

/* What the activation scripts left in the environment, as `env -0` prints it. */
#define VARIABLES_FILE "conda-meta/activated"
/* Read before those of [python] and [npm], whose programs so come first. */
#define PROFILE_PATH "/etc/profile.d/conda-path.sh"
#define PROFILE "case \":$PATH:\" in\n*:%s:*) ;;\n*) export PATH=%s:\"$PATH\" ;;\nesac\n"

/* Takes the output file, then the scripts. Writes the environment before and after them. */
static const char activation[] = "imgbuild_out=$1; shift\n"
				 "{ env -0; printf '\\0'; } >\"$imgbuild_out\" || exit\n"
				 "imgbuild_source() { . \"$imgbuild_script\"; }\n"
				 "for imgbuild_script; do imgbuild_source; done\n"
				 "env -0 >>\"$imgbuild_out\"\n";

struct post_link {
	const struct conda_package *package;
	const char *path;
};

struct scripts {
	const struct conda_environment *env;
	VEC(struct post_link) post_links;
	struct strings activations; /* paths, sorted */
	struct strings skipped;	    /* names of packages */
};

static const char *in_prefix(const struct conda_environment *env, const char *path)
{
	return path_join(env->state->arena, env->config->prefix, path);
}

static bool set_declared(const struct conda_environment *env, const char *path, struct error *err)
{
	struct image_state *state = env->state;
	AUTO_JSON variables = NULL;
	struct str text;

	if (!tree_read_file(state->arena, state->tree, state->ctx->store, path, &text, err) ||
	    !json_parse(text, &variables, err))
		return fail_within(err, "%s", path);
	json_each (variable, variables) {
		if (!variable->string || !cJSON_IsString(variable) ||
		    !consists_of(variable->string, LETTERS DIGITS "_"))
			return fail(err, FAULT_INPUT,
				    "%s is not an object of variables and their text", path);
		pairs_set(state->arena, &state->config.env,
			  arena_printf(state->arena, "%s=%s", variable->string,
				       variable->valuestring));
	}
	return true;
}

static bool set_variables(const struct conda_environment *env, struct error *err)
{
	struct image_state *state = env->state;
	struct arena *arena = state->arena;
	const char *pattern = in_prefix(env, "etc/conda/env_vars.d/*.json"),
		   *bin = in_prefix(env, "bin");
	struct strings declarations = { 0 };

	vec_each (package, &env->packages)
		vec_each (entry, &(*package)->installed)
			if (ends_with((*entry)->path, ".json") &&
			    path_matches(pattern, (*entry)->path))
				strings_push(arena, &declarations, (*entry)->path);
	strings_sort_unique(&declarations);
	vec_each (path, &declarations)
		if (!set_declared(env, *path, err))
			return false;
	pairs_set(arena, &state->config.env,
		  arena_printf(arena, "CONDA_PREFIX=%s", env->config->prefix));
	image_config_prepend_path(arena, &state->config, bin);
	/* A login shell sets PATH anew, so it is told as well. */
	return !tree_follow(state->tree, "/etc/profile.d") ||
	       tree_write_file(state->tree, state->ctx->store, PROFILE_PATH, 0644,
			       CONDA_OWN_ORIGIN("profile"),
			       str_from(arena_printf(arena, PROFILE, bin, bin)), err);
}

static bool find_scripts(const struct conda_package *package, struct scripts *scripts,
			 struct error *err)
{
	const struct conda_environment *env = scripts->env;
	struct arena *arena = env->state->arena;
	const char *name = package->pin->name,
		   *pattern = in_prefix(env, "etc/conda/activate.d/*.sh");
	const char *post_link = in_prefix(env, arena_printf(arena, "bin/.%s-post-link.sh", name));

	vec_each (entry, &package->installed) {
		const char *path = (*entry)->path;

		if (!ends_with(path, ".sh") ||
		    (!streq(path, post_link) && !path_matches(pattern, path)))
			continue;
		if (!strings_contain(&env->config->scripts, name)) {
			strings_push(arena, &scripts->skipped, name);
			continue;
		}
		const struct tree_entry *script = tree_follow(env->state->tree, path);

		if (!script || script->origin != package->origin)
			return fail(err, FAULT_REJECTED,
				    "\"scripts\" allows those of %s, but %s is no longer its own",
				    name, path);
		if (streq(path, post_link))
			vec_push(arena, &scripts->post_links, { .package = package, .path = path });
		else
			strings_push(arena, &scripts->activations, path);
	}
	return true;
}

static struct sandbox_command shell_command(struct arena *arena, const struct scripts *scripts)
{
	const struct image_state *state = scripts->env->state;
	struct sandbox_command command = { .workdir = scripts->env->config->prefix };

	strings_push(arena, &command.argv,
		     tree_follow(state->tree, "/bin/bash") ? "/bin/bash" : "/bin/sh");
	strings_extend(arena, &command.env, &state->config.env);
	pairs_set(arena, &command.env, "HOME=" SANDBOX_PRIVATE);
	pairs_set(arena, &command.env, "TMPDIR=" SANDBOX_PRIVATE);
	return command;
}

static bool run_post_link(struct arena *arena, const struct sandbox *sandbox,
			  const struct scripts *scripts, const struct post_link *script,
			  struct error *err)
{
	const struct conda_package *package = script->package;
	const cJSON *number = json_get(package->index, "build_number");
	struct sandbox_command command = shell_command(arena, scripts);
	const char *prefix = scripts->env->config->prefix;

	strings_push(arena, &command.argv, script->path);
	strings_pushf(arena, &command.env, "PREFIX=%s", prefix);
	strings_pushf(arena, &command.env, "ROOT_PREFIX=%s", prefix);
	strings_pushf(arena, &command.env, "PKG_NAME=%s", package->pin->name);
	strings_pushf(arena, &command.env, "PKG_VERSION=%s", package->pin->version);
	strings_pushf(arena, &command.env, "PKG_BUILDNUM=%d", number ? number->valueint : 0);
	report(sandbox->settings->reporter, REPORT_NOTE, "conda: post-link script of %s %s",
	       package->pin->name, package->pin->version);
	if (sandbox_run(sandbox, &command, err))
		return true;
	if (!err->hint && err->fault == FAULT_STEP)
		error_set_hint(err, "scripts have no network, and only the programs that [base], "
				    "[apt] and [conda] put in the image");
	return fail_within(err, "the post-link script of %s %s", package->pin->name,
			   package->pin->version);
}

static bool execute(void *context, struct image_state *draft, struct error *err)
{
	const struct scripts *scripts = context;
	struct sandbox_command command = shell_command(draft->arena, scripts);
	AUTO(sandbox) sandbox = { 0 };

	if (!sandbox_open(&sandbox, &draft->sandbox, draft->tree, err))
		return false;
	vec_each (script, &scripts->post_links)
		if (!run_post_link(draft->arena, &sandbox, scripts, script, err))
			return false;
	strings_extend(
		draft->arena, &command.argv,
		&STRINGS("-c", activation, "activate", in_prefix(scripts->env, VARIABLES_FILE)));
	strings_extend(draft->arena, &command.argv, &scripts->activations);
	if (scripts->activations.len && !sandbox_run(&sandbox, &command, err))
		return fail_within(err, "the activation scripts");
	return sandbox_capture(draft->arena, &sandbox, NULL, CONDA_OWN_ORIGIN("scripts"),
			       &draft->tree, err);
}

/* Moves into the config what the activation scripts changed, apart from the shell's own. */
static bool take_activated(const struct conda_environment *env, struct error *err)
{
	const struct strings ignored = STRINGS("_", "OLDPWD", "PWD", "SHLVL");
	const char *path = in_prefix(env, VARIABLES_FILE);
	struct image_state *state = env->state;
	struct strings before = { 0 }, changed = { 0 };
	struct str rest, pair, name, value;

	if (!tree_read_file(state->arena, state->tree, state->ctx->store, path, &rest, err))
		return false;
	tree_remove(state->tree, path);
	while (str_next(&rest, '\0', &pair) && pair.len)
		strings_push(state->arena, &before, pair.ptr);
	if (!rest.len)
		return fail(err, FAULT_STEP, "an activation script ended the shell");
	while (str_next(&rest, '\0', &pair))
		if (str_cut(pair, '=', &name, &value) && !strings_contain(&before, pair.ptr) &&
		    !strings_contain(&ignored, str_dup(state->arena, name)))
			strings_push(state->arena, &changed, pair.ptr);
	strings_sort_unique(&changed);
	vec_each (variable, &changed)
		pairs_set(state->arena, &state->config.env, *variable);
	return true;
}

static bool run_scripts(struct scripts *scripts, struct error *err)
{
	const struct conda_environment *env = scripts->env;
	struct image_state *state = env->state;
	AUTO(hasher) key = { 0 };

	image_state_begin_key(&key, state, "conda scripts 1");
	hasher_add_text(&key, env->config->prefix);
	vec_each (script, &scripts->post_links)
		hasher_add_text(&key, script->path);
	vec_each (path, &scripts->activations)
		hasher_add_text(&key, *path);
	hasher_add_text(&key, NULL);
	vec_each (pair, &state->config.env)
		hasher_add_text(&key, *pair);
	if (!image_state_edit_cached(state, "conda scripts", &key, execute, scripts, err))
		return false;
	return !scripts->activations.len || take_activated(env, err);
}

bool conda_activate(const struct conda_environment *env, struct error *err)
{
	struct image_state *state = env->state;
	struct scripts scripts = { .env = env };

	if (!set_variables(env, err))
		return false;
	vec_each (package, &env->packages)
		if (!find_scripts(*package, &scripts, err))
			return false;
	strings_sort_unique(&scripts.activations);
	strings_sort_unique(&scripts.skipped);
	if (scripts.skipped.len)
		report(state->ctx->reporter, REPORT_WARNING,
		       "skipped the post-link and activation scripts of %s; to run a package's, "
		       "list it in \"scripts\" in [conda]",
		       strings_join(state->arena, &scripts.skipped, ", "));
	if ((scripts.post_links.len || scripts.activations.len) && !run_scripts(&scripts, err))
		return false;
	/* The file's own variables come after the packages', and the recipe's after those. */
	vec_each (pair, &env->wanted.variables)
		pairs_set(state->arena, &state->config.env, *pair);
	vec_each (pair, &env->config->image->config.env)
		if (!starts_with(*pair, "PATH="))
			pairs_set(state->arena, &state->config.env, *pair);
	return true;
}
