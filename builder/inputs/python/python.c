/* [python]: packages from an index, in a virtual environment. docs/python.md describes it. */
#include "base/text/pairs.h"
#include "builder/inputs/python/install/bytecode.h"
#include "builder/inputs/python/install/describe.h"
#include "builder/inputs/python/install/install.h"
#include "builder/inputs/python/install/libraries.h"
#include "builder/inputs/python/install/sdist_build.h"
#include "builder/inputs/python/resolve/index.h"
#include "builder/inputs/python/resolve/resolve.h"

static bool python_needs_sandbox(const void *config)
{
	return ((const struct python_settings *)config)->bytecode;
}

static bool request_python(struct arena *arena, const void *config, const struct promises *promises,
			   struct strings *lines, struct error *err UNUSED)
{
	if (promises->python)
		strings_pushf(arena, lines, "for python %s", promises->python);
	if (promises->glibc)
		strings_pushf(arena, lines, "for glibc %s", promises->glibc);
	python_settings_request(arena, config, lines);
	return true;
}

static bool resolve_python(const void *config, struct resolution *resolution, struct error *err)
{
	return python_resolve(config, resolution, err);
}

static bool verify_python(const void *config UNUSED, struct resolution *resolution,
			  struct strings *problems, struct error *err)
{
	vec_each (pin, &resolution->old)
		if (!python_index_verify(resolution->arena, resolution->fetcher, pin, problems,
					 err))
			return false;
	return true;
}

static bool find_interpreter(const struct image_state *state, struct python_target *out,
			     struct error *err)
{
	struct provided provided;

	if (!image_state_provides(state, &provided, err) ||
	    !python_target_of(state->arena, &provided, state->platform, out, err))
		return false;
	return tree_follow(state->tree, out->executable) ||
	       fail(err, FAULT_INPUT, "[python] needs %s, and the image lacks it", out->executable);
}

/* Before anything is installed, so that no other wheel can change what is built. */
static bool build_sdists(struct image_state *state, const struct python_target *target,
			 const struct pins *all, struct wheels *wheels, struct error *err)
{
	vec_each (wheel, wheels) {
		const struct pin *pin = wheel->pin;

		if (python_pin_is_wheel(pin))
			continue;
		if (!plan_needs_sandbox(state->plan)) {
			fail(err, FAULT_INPUT,
			     "\"%s\" %s has no wheel, and building its sdist needs the sandbox",
			     pin->name, pin->version);
			return fail_hint(err, "take `bytecode = false` out of [python]");
		}
		struct pins requirements = python_pins_for(state->arena, all, pin->name);

		if (!sdist_build(state, target, pin, &requirements, &wheel->archive, err))
			return fail_within(err, "building \"%s\" %s", pin->name, pin->version);
	}
	return true;
}

/* A login shell sets PATH anew, so it is told as well. */
static bool activate(struct image_state *state, const struct python_settings *settings,
		     const struct venv *venv, struct error *err)
{
	struct arena *arena = state->arena;

	if (!venv->existed || !starts_with(pairs_get(&state->config.env, "PATH"),
					   arena_printf(arena, "%s:", venv->bin)))
		image_config_prepend_path(arena, &state->config, venv->bin);
	if (!pairs_get(&settings->image->config.env, "VIRTUAL_ENV"))
		pairs_set(arena, &state->config.env,
			  arena_printf(arena, "VIRTUAL_ENV=%s", venv->prefix));
	return !tree_follow(state->tree, "/etc/profile.d") ||
	       tree_write_file(state->tree, state->ctx->store, "/etc/profile.d/python-venv.sh",
			       0644, origin_of(ORIGIN_PYTHON, "venv"),
			       str_from(arena_printf(arena, ". %s/activate\n", venv->bin)), err);
}

static void hint_layers(struct image_state *state, const struct pins *pins)
{
	vec_each (pin, pins)
		vec_push(state->arena, &state->layer_hints,
			 { .origin = origin_of_package("pypi", pin->name),
			   .source = pin->name,
			   .size = pin->file.size });
}

static bool install(struct image_state *state, const struct python_settings *settings,
		    const struct venv *venv, struct installed_projects *installed,
		    struct wheels *wheels, struct error *err)
{
	if (!wheels_install(state->ctx, venv, wheels, err) ||
	    !installed_projects_replace(state, installed, wheels, err))
		return false;
	if (!wheels_describe(state, settings, venv->target, wheels, installed, err) ||
	    !wheels_add_files(wheels, &settings->image->remove, state->tree, err))
		return false;
	return wheels_check_libraries(state, wheels, err) &&
	       (!settings->bytecode || bytecode_add(state, venv, wheels, err));
}

static bool apply_python(const void *config, struct image_state *state, struct error *err)
{
	const struct python_settings *settings = config;
	const struct store *store = state->ctx->store;
	const struct pins all = image_state_pins(state, "pypi"),
			  pins = python_pins_for(state->arena, &all, NULL);
	AUTO(wheels) wheels = wheels_of_pins(state->arena, &pins);
	struct installed_projects installed;
	struct python_target target;
	struct venv venv;

	vec_each (file, &settings->imported)
		image_state_add_local_file(state, file->path, &file->saved);
	hint_layers(state, &pins);
	if (!find_interpreter(state, &target, err) ||
	    !installed_projects_read(state->arena, store, state->tree, &target, settings->prefix,
				     &installed, err))
		return false;
	if (!python_check_pins(state->plan, settings, &target, &pins, &installed, err) ||
	    !build_sdists(state, &target, &all, &wheels, err))
		return false;
	return venv_create(state->arena, store, state->tree, &target, settings->prefix, &venv,
			   err) &&
	       install(state, settings, &venv, &installed, &wheels, err) &&
	       activate(state, settings, &venv, err);
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	const struct python_settings *settings = config;

	if (settings->requirements.len)
		strings_push(arena, names, settings->mirror);
}

static const struct operation_type python_operation = {
	.name = "python",
	.needs_sandbox = python_needs_sandbox,
	.apply = apply_python,
	.ecosystem = "pypi",
	.resolves_on = RESOLVES_ON_BASE,
	.list_mirrors = list_mirrors,
	.request = request_python,
	.resolve = resolve_python,
	.verify = verify_python,
};

bool python_parse(const struct table_scope *scope, const struct toml *table, struct error *err)
{
	struct python_settings *settings = arena_new(scope->arena, struct python_settings);
	const struct local_root root =
		scope->local_root(scope, toml_get(table, "lockfile") ?: table);

	scope_add(scope, &python_operation, settings, table);
	if (!python_settings_parse(scope->arena, root, table, settings, err))
		return false;
	settings->image = scope->settings;
	return toml_get(scope->tables, "apt") || toml_get(scope->tables, "base") ||
	       python_fail_without_interpreter(err);
}
