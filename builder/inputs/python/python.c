/* [python]: packages and projects, in one environment or several (docs/reference/packages.md). */
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/owner.h"
#include "builder/inputs/python/environment.h"
#include "builder/inputs/python/pins.h"
#include "builder/inputs/python/resolve/index.h"
#include "builder/inputs/python/resolve/resolve.h"

#define MAX_ENVIRONMENTS 64

/* The first is the one on PATH. */
struct environments {
	VEC_OF(struct python_settings);
	bool resolves_on_tree; /* rather than on a base and what pins promise */
};

static bool needs_sandbox(const void *config)
{
	vec_each (settings, (const struct environments *)config)
		if (settings->bytecode || python_settings_have_sources(settings))
			return true;
	return false;
}

static bool request_python(struct arena *arena, const void *config, const struct promises *promises,
			   struct strings *lines, struct error *err UNUSED)
{
	if (promises->python)
		strings_pushf(arena, lines, "for python %s", promises->python);
	if (promises->glibc)
		strings_pushf(arena, lines, "for glibc %s", promises->glibc);
	vec_each (settings, (const struct environments *)config)
		python_settings_request(arena, settings, lines);
	return true;
}

static bool fail_in(const struct python_settings *settings, struct error *err)
{
	return settings->environment && fail_within(err, "[[python]] %s", settings->environment);
}

static bool find_target(const struct environments *all, const struct python_settings *settings,
			const struct resolution *resolution, struct python_target *out,
			struct error *err)
{
	if (all->resolves_on_tree)
		return python_target_of(resolution->arena, resolution->state, settings->interpreter,
					out, err);
	return python_target_foresee(resolution, pairs_get(&settings->image->config.env, "PATH"),
				     out, err);
}

/* An environment keeps its pins when a second joins it, and when it is left alone again. */
static struct pins old_pins(const struct resolution *resolution,
			    const struct python_settings *settings, bool is_first)
{
	struct pins old = python_pins_of(resolution->arena, &resolution->old, settings->prefix);

	return old.len || !is_first ? old
				    : python_pins_of(resolution->arena, &resolution->old, NULL);
}

static bool resolve_python(const void *config, struct resolution *resolution, struct error *err)
{
	const struct environments *all = config;

	vec_each (settings, all) {
		const struct pins old = old_pins(resolution, settings, settings == all->items);
		struct python_target target;
		const struct wheel_builder builder = { .state = resolution->state,
						       .tree = resolution->beneath,
						       .settings = settings,
						       .target = &target };
		struct pins pins;

		if (!find_target(all, settings, resolution, &target, err) ||
		    !python_resolve(&builder, resolution, &old, &pins, err))
			return fail_in(settings, err);
		vec_each (pin, &pins) {
			pin_set(resolution->arena, pin, PIN_ENVIRONMENT, settings->environment);
			vec_push(resolution->arena, &resolution->pins, *pin);
		}
	}
	return true;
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

static bool apply_python(const void *config, struct image_state *state, struct error *err)
{
	const struct environments *all = config;
	const struct pins locked = image_state_pins(state, "pypi");
	struct python_target *targets = arena_array(state->arena, struct python_target, all->len);
	AUTO(arena) scratch = { 0 };
	/* Wheels are built on this, so that nothing that is installed can change them. */
	struct wheel_builder builder = { .state = state,
					 .tree = tree_clone(&scratch, state->tree) };
	struct pins earlier = { 0 };

	for (size_t i = 0; i < all->len; i++)
		if (!python_target_of(state->arena, state, all->items[i].interpreter, &targets[i],
				      err))
			return fail_in(&all->items[i], err);
	for (size_t i = 0; i < all->len; i++) {
		builder.settings = &all->items[i];
		builder.target = &targets[i];
		const struct pins pins =
			python_pins_of(state->arena, &locked, builder.settings->environment);

		if (!python_environment_install(&builder, &pins, &earlier, err))
			return fail_in(builder.settings, err);
		vec_each (pin, &pins)
			if (!pin_get(pin, PIN_BUILD_FOR))
				vec_push(&scratch, &earlier, *pin);
	}
	builder.settings = all->items;
	builder.target = targets;
	return python_environment_activate(&builder, err);
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	vec_each (settings, (const struct environments *)config)
		if (settings->packages.len || settings->requirements.len)
			strings_push(arena, names, settings->mirrors.items[0]);
}

#define PYTHON_OPERATION(needed)                                                               \
	{                                                                                      \
		.name = "python", .needs_sandbox = needs_sandbox, .apply = apply_python,       \
		.ecosystem = "pypi", .resolves_on = (needed), .list_mirrors = list_mirrors,    \
		.request = request_python, .resolve = resolve_python, .verify = verify_python, \
	}

static const struct operation_type on_base = PYTHON_OPERATION(RESOLVES_ON_BASE),
				   on_tree = PYTHON_OPERATION(RESOLVES_ON_ALL_BEFORE);

static bool add_environment(const struct table_scope *scope, const struct toml *table,
			    struct environments *all, struct error *err)
{
	struct python_settings settings;

	if (all->len == MAX_ENVIRONMENTS)
		return toml_fail(table, err, "a stage can have at most %d [[python]] tables",
				 MAX_ENVIRONMENTS);
	if (!python_settings_parse(scope, table, &settings, err))
		return false;
	vec_each (other, all) {
		if (!path_is_within(settings.prefix, other->prefix) &&
		    !path_is_within(other->prefix, settings.prefix))
			continue;
		toml_fail(table, err, "another [[python]] already has %s", other->prefix);
		return fail_hint(err, "give each a \"prefix\" of its own");
	}
	vec_push(scope->arena, all, settings);
	return true;
}

static bool has_any(const struct toml *tables, struct strings keys)
{
	vec_each (key, &keys)
		if (toml_get(tables, *key))
			return true;
	return false;
}

static bool add_operation(const struct table_scope *scope, const struct toml *node,
			  struct environments *all, struct error *err)
{
	/* With none of these, only a file or a download can bring the interpreter. */
	bool is_late = !has_any(scope->tables, STRINGS("apt", "base", "conda"));

	if (is_late && !has_any(scope->tables, STRINGS("file", "download")))
		return python_fail_without_interpreter(err);
	all->resolves_on_tree = toml_get(scope->tables, "conda");
	vec_each (settings, all) {
		is_late |= settings->interpreter || settings->projects.len;
		all->resolves_on_tree |= is_late || python_settings_have_sources(settings);
		settings->environment = all->len > 1 ? settings->prefix : NULL;
	}
	(is_late ? scope_add_late : scope_add)(scope, all->resolves_on_tree ? &on_tree : &on_base,
					       all, node);
	return true;
}

bool python_parse(const struct table_scope *scope, const struct toml *node, struct error *err)
{
	struct environments *all = arena_new(scope->arena, struct environments);
	const bool is_list = node->type == TOML_ARRAY;
	const size_t count = is_list ? node->len : 1;
	const struct toml *checked, *tables = is_list ? node->items : node;

	if (!(is_list ? toml_read_tables : toml_read_table)(scope->arena, node, &checked, err))
		return false;
	if (is_list)
		*scope->needs_format_2 = "the recipe has [[python]]";
	for (size_t i = 0; i < count; i++)
		if (!add_environment(scope, &tables[i], all, err))
			return false;
	if (count && !add_operation(scope, node, all, err))
		return false;
	for (size_t i = 0; i < count; i++)
		scope_add_owner(scope, &tables[i],
				&(struct owned_paths){ .trees = STRINGS(all->items[i].prefix) });
	return true;
}
