/* [python]: packages from an index, in a virtual environment. docs/python.md describes it. */
#include "base/text/pairs.h"
#include "builder/inputs/python/install/bytecode.h"
#include "builder/inputs/python/install/describe.h"
#include "builder/inputs/python/install/install.h"
#include "builder/inputs/python/install/libraries.h"
#include "builder/inputs/python/install/sdist_build.h"
#include "builder/inputs/python/resolve/index.h"
#include "builder/inputs/python/resolve/resolve.h"

static bool parse_python(struct arena *arena, const struct recipe *recipe, const struct toml *table,
			 const void **config, struct error *err)
{
	struct python_settings *settings = arena_new(arena, struct python_settings);

	*config = settings;
	return python_settings_parse(arena, recipe, table, settings, err);
}

static bool python_needs_sandbox(const void *config)
{
	return ((const struct python_settings *)config)->bytecode;
}

static bool request_python(struct arena *arena, const void *config, const struct lock *lock,
			   struct strings *lines, struct error *err UNUSED)
{
	python_target_request(arena, lock, lines);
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
		if (!python_index_verify(resolution->arena, resolution->ctx->fetcher, pin, problems,
					 err))
			return false;
	return true;
}

static bool find_interpreter(const struct image_state *state, struct python_target *out,
			     struct error *err)
{
	if (!python_target_find(state->arena, state->ctx->store, state->tree, state->lock,
				state->platform, out, err))
		return false;
	return tree_follow(state->tree, out->executable) ||
	       fail(err, FAULT_INPUT, "[python] needs %s, and the image lacks it", out->executable);
}

/* Before anything is installed, so that no other wheel can change what is built. */
static bool build_sdists(struct image_state *state, const struct python_settings *settings,
			 const struct python_target *target, const struct pins *all,
			 struct wheels *wheels, struct error *err)
{
	vec_each (wheel, wheels) {
		const struct pin *pin = wheel->pin;

		if (python_pin_is_wheel(pin))
			continue;
		if (!python_needs_sandbox(settings) && !recipe_needs_sandbox(state->recipe)) {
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
static bool activate(struct image_state *state, const struct venv *venv, struct error *err)
{
	struct arena *arena = state->arena;

	image_config_prepend_path(arena, &state->config, venv->bin);
	if (!pairs_get(&state->recipe->config.env, "VIRTUAL_ENV"))
		pairs_set(arena, &state->config.env,
			  arena_printf(arena, "VIRTUAL_ENV=%s", venv->prefix));
	return !tree_follow(state->tree, "/etc/profile.d") ||
	       tree_write_file(state->tree, state->ctx->store, "/etc/profile.d/python-venv.sh",
			       0644, origin_of(ORIGIN_PYTHON, "venv"),
			       str_from(arena_printf(arena, ". %s/activate\n", venv->bin)), err);
}

static bool apply_python(const void *config, struct image_state *state, struct error *err)
{
	const struct python_settings *settings = config;
	const struct pins all = image_state_pins(state, "pypi"),
			  pins = python_pins_for(state->arena, &all, NULL);
	AUTO(wheels) wheels = wheels_of_pins(state->arena, &pins);
	struct python_target target;
	struct venv venv;

	vec_each (file, &settings->imported)
		image_state_add_local_file(state, file->path, &file->saved);
	return find_interpreter(state, &target, err) &&
	       python_check_pins(state->recipe, settings, &target, &pins, err) &&
	       build_sdists(state, settings, &target, &all, &wheels, err) &&
	       venv_create(state->arena, state->ctx->store, state->tree, &target, settings->prefix,
			   &venv, err) &&
	       wheels_install(state->ctx, &venv, &wheels, err) &&
	       wheels_describe(state, settings, &target, &wheels, err) &&
	       wheels_add_files(&wheels, &state->recipe->remove, state->tree, err) &&
	       wheels_check_libraries(state, &wheels, err) &&
	       (!settings->bytecode || bytecode_add(state, &venv, &wheels, err)) &&
	       activate(state, &venv, err);
}

const struct input python_input = {
	.key = "python",
	.parse = parse_python,
	.needs_sandbox = python_needs_sandbox,
	.apply = apply_python,
	.ecosystem = "pypi",
	.request = request_python,
	.resolve = resolve_python,
	.verify = verify_python,
	.fetch = python_index_fetch,
};
