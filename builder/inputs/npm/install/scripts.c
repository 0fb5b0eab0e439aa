/* Install scripts: only those that the recipe lists, in the sandbox, as one cached operation. */
#include "base/text/path.h"
#include "builder/inputs/npm/install/install.h"
#include "builder/inputs/script_list.h"

static const char *const events[] = { "preinstall", "install", "postinstall" };

struct script {
	const struct npm_package *package;
	const char *event, *text;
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

static bool check_names(const struct npm_install *install, struct error *err)
{
	struct arena *arena = install->state->arena;
	struct strings known = script_list_pinned_names(arena, install->state->lock, "npm");

	vec_each (package, &install->packages)
		strings_push(arena, &known, (*package)->name);
	strings_sort_unique(&known);
	return script_list_check(install->config->table, &install->config->scripts, &known, err);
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
					 { .package = package, .event = events[i], .text = text });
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
					    "are in the image; "
					    "`env` in [npm] can turn a download off");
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
	vec_each (script, &scripts) {
		if (!npm_script_command(install, script->package, script->event, script->text,
					&script->command, err))
			return false;
		hasher_add_text(&key, script->text);
		hasher_add_text(&key, script->command.workdir);
		hasher_add_uint(&key, script->command.env.len);
		vec_each (pair, &script->command.env)
			hasher_add_text(&key, *pair);
	}
	return image_state_edit_cached(state, "npm scripts", &key, execute, &scripts, err);
}
