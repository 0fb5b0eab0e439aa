/* A noarch package serves every Python, and so brings no bytecode along. */
#include "builder/inputs/python/install/bytecode.h"
#include "base/text/path.h"
#include "builder/inputs/conda/install/environment.h"

/* Older ones have only bytecode that goes by mtime. */
#define FIRST_WITH_HASHED_BYTECODE 7

static struct wheel modules_of(struct arena *arena, const struct conda_package *package)
{
	struct wheel wheel = { .pin = package->pin };

	vec_each (entry, &package->installed)
		if (S_ISREG((*entry)->mode) && ends_with((*entry)->path, ".py"))
			vec_push(arena, &wheel.files, *entry);
	entries_sort(&wheel.files);
	return wheel;
}

static void note_compiled(const struct conda_environment *env, unsigned minor,
			  const struct wheel *wheel)
{
	struct conda_package *package = map_get(&env->by_name, wheel->pin->name);
	AUTO(arena) scratch = { 0 };

	vec_each (module, &wheel->files) {
		const char *name = path_name((*module)->path);
		const struct tree_entry *compiled =
			tree_find(env->state->tree,
				  arena_printf(&scratch, "%s/__pycache__/%.*s.cpython-3%u.pyc",
					       path_parent(&scratch, (*module)->path),
					       (int)(strlen(name) - strlen(".py")), name, minor));

		if (compiled)
			vec_push(env->state->arena, &package->compiled, compiled);
	}
}

bool conda_compile_bytecode(struct conda_environment *env, struct error *err)
{
	const struct pin *python = pins_find(&env->pins, "python");
	struct image_state *state = env->state;
	const unsigned minor = conda_python_minor(python);
	struct wheels wheels = { 0 };

	if (!env->config->bytecode || minor < FIRST_WITH_HASHED_BYTECODE)
		return true;
	const struct python_target target = {
		.platform = state->platform,
		.executable = env->layout.python,
		.version = python->version,
		/* As in the name of its library's folder, which has a "t" if it is free-threaded.
		 */
		.series = path_name(path_parent(state->arena, env->layout.site_packages)) +
			  strlen("python"),
		.minor = minor,
	};
	const struct venv venv = { .target = &target, .site_packages = env->layout.site_packages };

	vec_each (package, &env->packages)
		if ((*package)->is_noarch_python)
			vec_push(state->arena, &wheels, modules_of(state->arena, *package));
	if (!wheels.len)
		return true;
	if (!tree_follow(state->tree, target.executable) ||
	    !path_matches("/**/lib/python3.*/site-packages", venv.site_packages)) {
		fail(err, FAULT_INPUT, "%s is not laid out as CPython is", python->path);
		return fail_hint(err, "set `bytecode = false` in [conda]");
	}
	if (!bytecode_add(state, &venv, &wheels, err))
		return false;
	vec_each (wheel, &wheels)
		note_compiled(env, minor, wheel);
	return true;
}
