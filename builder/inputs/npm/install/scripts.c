/* Install scripts: only those that the recipe lists, in the sandbox, as one cached operation. */
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "base/text/suggest.h"
#include "builder/inputs/npm/install/install.h"
#include "builder/inputs/npm/names.h"

/* Caches and temporary files go here, and so stay out of the image. */
#define SCRATCH_HOME SANDBOX_PRIVATE

static const char *const events[] = { "preinstall", "install", "postinstall" };

struct script {
	const struct npm_package *package;
	const char *event;
	struct sandbox_command command;
};

struct scripts {
	VEC_OF(struct script);
};

static const char *script_text(const struct npm_install *install, const struct npm_package *package,
			       const char *event)
{
	const struct image_state *state = install->state;
	const cJSON *scripts = json_get(package->manifest, "scripts");
	const char *text = json_text(scripts, event);

	if (text && *text)
		return text;
	if (streq(event, "install") && !json_text(scripts, "preinstall") &&
	    !cJSON_IsFalse(json_get(package->manifest, "gypfile")) &&
	    tree_find(state->tree, path_join(state->arena, package->folder, "binding.gyp")))
		return "node-gyp rebuild";
	return NULL;
}

/* The programs of the package's own dependencies come first, then those of each folder above. */
static const char *search_path(const struct npm_install *install, const struct npm_package *package)
{
	struct arena *arena = install->state->arena;
	struct strings folders = { 0 };

	for (const char *at = package->location; *at; at = npm_location_parent(arena, at))
		strings_pushf(arena, &folders, "%s/node_modules/.bin",
			      path_join(arena, install->config->prefix, at));
	strings_push(arena, &folders, pairs_get(&install->state->config.env, "PATH"));
	return strings_join(arena, &folders, ":");
}

static struct script make_script(const struct npm_install *install,
				 const struct npm_package *package, const char *event,
				 const char *text)
{
	const struct image_state *state = install->state;
	struct script script = { package, event, { .workdir = package->folder } };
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

	strings_extend(arena, &script.command.argv, &STRINGS("/bin/sh", "-c", text));
	strings_extend(arena, &script.command.env, &state->config.env);
	for (size_t i = 0; i < ARRAY_LEN(variables); i++)
		if (variables[i][1])
			pairs_set(arena, &script.command.env,
				  arena_printf(arena, "%s=%s", variables[i][0], variables[i][1]));
	return script;
}

/* A name may belong to another platform's package, so it is looked for in the whole lock. */
static bool check_names(const struct npm_install *install, struct error *err)
{
	struct arena *arena = install->state->arena;
	struct pins pins = lock_select(arena, install->state->lock, "npm", NULL);
	struct strings known = { 0 };

	vec_each (pin, &pins)
		strings_push(arena, &known, pin->name);
	vec_each (package, &install->packages)
		strings_push(arena, &known, (*package)->name);
	strings_sort_unique(&known);
	vec_each (name, &install->config->scripts) {
		if (strings_contain(&known, *name))
			continue;
		const char *near = suggest(arena, *name, &known);

		toml_fail(toml_get(install->config->table, "scripts"), err,
			  "\"scripts\" lists \"%s\", which is not installed", *name);
		return near ? fail_hint(err, "did you mean %s?", near)
			    : fail_hint(err, "list packages by their own names, without a version");
	}
	return true;
}

/* Every preinstall script comes before any install script, as it does with npm. */
static struct scripts plan_scripts(const struct npm_install *install)
{
	struct arena *arena = install->state->arena;
	struct strings skipped = { 0 };
	struct scripts scripts = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(events); i++) {
		vec_each (item, &install->packages) {
			const struct npm_package *package = *item;
			const char *text = script_text(install, package, events[i]);
			/* A bundled package names itself, so it is its bundler that is trusted. */
			const char *name = (package->bundler ?: package)->name;

			if (text && strings_contain(&install->config->scripts, name))
				vec_push(arena, &scripts,
					 make_script(install, package, events[i], text));
			else if (text)
				strings_push(arena, &skipped, name);
		}
	}
	strings_sort_unique(&skipped);
	if (skipped.len)
		report(install->state->ctx->reporter, REPORT_WARNING,
		       "skipped the install scripts of %s; to run a package's, list it in "
		       "\"scripts\" in [npm]",
		       strings_join(arena, &skipped, ", "));
	return scripts;
}

static bool execute(void *context, struct image_state *state, struct error *err)
{
	const struct scripts *scripts = context;
	AUTO(sandbox) sandbox = { 0 };

	if (!sandbox_open(&sandbox, &state->sandbox, state->tree, err))
		return false;
	vec_each (script, scripts) {
		const struct npm_package *package = script->package;

		report(state->ctx->reporter, REPORT_NOTE, "npm: %s script of %s %s", script->event,
		       package->name, package->version);
		if (sandbox_run(&sandbox, &script->command, err))
			continue;
		if (!err->hint && err->fault == FAULT_STEP)
			error_set_hint(err, "scripts have no network, and only the programs that "
					    "[base], [apt], [python] and [npm] put in the image");
		return fail_within(err, "the %s script of %s %s", script->event, package->name,
				   package->version);
	}
	return sandbox_capture(state->arena, &sandbox, NULL, origin_of(ORIGIN_NODE, "scripts"),
			       &state->tree, err);
}

bool npm_run_scripts(const struct npm_install *install, struct error *err)
{
	struct image_state *state = install->state;

	if (!check_names(install, err))
		return false;
	struct scripts scripts = plan_scripts(install);

	if (!scripts.len)
		return true;

	AUTO(hasher) key = { 0 };

	image_state_begin_key(&key, state, "npm scripts 2");
	vec_each (script, &scripts) { /* its variables hold its text and its place */
		hasher_add_uint(&key, script->command.env.len);
		vec_each (pair, &script->command.env)
			hasher_add_text(&key, *pair);
	}
	return image_state_edit_cached(state, "npm scripts", &key, execute, &scripts, err);
}
