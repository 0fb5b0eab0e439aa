#include "builder/inputs/python/environment.h"

#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/python/direct_url.h"
#include "builder/inputs/python/distribution.h"
#include "builder/inputs/python/install/bytecode.h"
#include "builder/inputs/python/install/describe.h"
#include "builder/inputs/python/install/install.h"
#include "builder/inputs/python/install/libraries.h"
#include "builder/inputs/python/metadata.h"
#include "builder/inputs/python/pins.h"

struct installation {
	const struct wheel_builder *builder;
	const struct pins *all; /* with those that only build others */
	const struct pins *earlier;
	struct wheels wheels;
	struct python_asked asked;
	struct installed_projects installed;
	struct venv venv;
};

static void installation_release(struct installation *job)
{
	wheels_release(&job->wheels);
}

/* Two versions of a package are two components, whose files must be told apart. */
static const struct origin *origin_for(const struct installation *job, const struct pin *pin)
{
	const struct pin *first = pins_find(job->earlier, pin->name);

	if (!first || streq(first->version, pin->version))
		return origin_of_package("pypi", pin->name);
	return origin_of_package(
		"pypi", arena_printf(job->builder->state->arena, "%s@%s", pin->name, pin->version));
}

static bool build_pin(const struct installation *job, struct wheel *wheel, struct error *err)
{
	struct image_state *state = job->builder->state;
	const struct pin *pin = wheel->pin;
	const struct wheel_source source = {
		.pin = pin, .requirements = python_pins_for(state->arena, job->all, pin->name)
	};
	struct built_wheel built;

	if (!plan_needs_sandbox(state->plan)) {
		fail(err, FAULT_INPUT,
		     "\"%s\" %s has no wheel, and building its sdist needs the sandbox", pin->name,
		     pin->version);
		return fail_hint(err, "take `bytecode = false` out of [python]");
	}
	if (!wheel_build(job->builder, &source, &built, err))
		return fail_within(err, "building \"%s\" %s", pin->name, pin->version);
	wheel->archive = built.archive;
	return true;
}

static bool prepare_pins(struct installation *job, struct error *err)
{
	struct image_state *state = job->builder->state;

	vec_each (wheel, &job->wheels) {
		const struct pin *pin = wheel->pin;

		if (wheel->origin) /* a project's */
			continue;
		wheel->origin = origin_for(job, pin);
		vec_push(state->arena, &state->layer_hints,
			 { .origin = wheel->origin, .source = pin->name, .size = pin->file.size });
		if (pin_get(pin, PIN_FROM) &&
		    !direct_url_of_pin(state->arena, pin, &wheel->direct_url, err))
			return false;
		if (!python_pin_is_wheel(pin) && !build_pin(job, wheel, err))
			return false;
	}
	return true;
}

/* What the backend left in the project's folder belongs to whoever owns that folder. */
static bool add_generated(struct tree *tree, const char *folder, const struct tree_changes *changes,
			  const struct origin *origin, struct error *err)
{
	const struct tree_entry owner = *tree_follow(tree, folder);

	vec_each (path, &changes->removed)
		tree_remove(tree, *path);
	vec_each (item, &changes->written) {
		struct tree_entry entry = **item;

		entry.origin = origin;
		entry.uid = owner.uid;
		entry.gid = owner.gid;
		if (!tree_add(tree, &entry, err))
			return false;
	}
	return true;
}

/* A project has no pin, so one is made up for the wheel that it gives. */
static bool add_project(struct installation *job, const struct python_project *project,
			struct error *err)
{
	struct image_state *state = job->builder->state;
	struct arena *arena = state->arena;
	const struct wheel_source source = { .project = project,
					     .requirements = python_pins_for(arena, job->all,
									     project->folder) };
	struct pin *pin = arena_new(arena, struct pin);
	struct python_metadata metadata;
	struct built_wheel built;

	if (!wheel_build(job->builder, &source, &built, err) ||
	    !python_metadata_read(arena, state->ctx->store, &built.archive, &metadata, err))
		return false;
	vec_each (other, &job->wheels)
		if (streq(other->pin->name, metadata.name))
			return fail(err, FAULT_INPUT, "the environment has \"%s\" already",
				    metadata.name);
	*pin = (struct pin){ .name = metadata.name,
			     .version = metadata.version,
			     .mirror = "",
			     .path = metadata.name,
			     .file = built.archive };
	const struct origin *origin = origin_for(job, pin);

	vec_push(arena, &job->wheels,
		 { .pin = pin,
		   .archive = built.archive,
		   .origin = origin,
		   .direct_url =
			   direct_url_of_folder(arena, project->folder, project->is_editable) });
	vec_push(arena, &job->asked.named, { .name = pin->name, .extras = project->extras });
	vec_push(arena, &state->layer_hints, { .origin = origin, .source = pin->name });
	return add_generated(state->tree, project->folder, &built.changes, origin, err);
}

/* Appends a copy of each one's pin to @pins. */
static bool add_projects(struct installation *job, struct pins *pins, struct error *err)
{
	vec_each (project, &job->builder->settings->projects) {
		if (!add_project(job, project, err))
			return fail_within(err, "the project %s", project->folder);
		vec_push(job->builder->state->arena, pins,
			 *job->wheels.items[job->wheels.len - 1].pin);
	}
	return true;
}

static bool install_wheels(struct installation *job, struct error *err)
{
	const struct python_settings *settings = job->builder->settings;
	struct image_state *state = job->builder->state;
	struct wheels *wheels = &job->wheels;

	if (!wheels_install(state->ctx, &job->venv, wheels, err) ||
	    !installed_projects_replace(state, &job->installed, wheels, err))
		return false;
	if (!wheels_describe(state, &job->asked, wheels, &job->installed, err) ||
	    !wheels_add_files(state->ctx, &job->venv, wheels, &settings->image->remove, state->tree,
			      err))
		return false;
	return wheels_check_libraries(state, wheels, err) &&
	       (!settings->bytecode || bytecode_add(state, &job->venv, wheels, err));
}

bool python_environment_install(const struct wheel_builder *builder, const struct pins *pins,
				const struct pins *earlier, struct error *err)
{
	const struct python_settings *settings = builder->settings;
	struct image_state *state = builder->state;
	const struct store *store = state->ctx->store;
	const struct pins own = python_pins_for(state->arena, pins, NULL);
	struct pins projects = { 0 };
	AUTO(installation) job = { .builder = builder,
				   .all = pins,
				   .earlier = earlier,
				   .wheels = wheels_of_pins(state->arena, &own),
				   .asked = { .target = builder->target,
					      .imported = settings->requirements,
					      .has_lockfile = settings->lockfile != NULL } };

	vec_each (file, &settings->imported)
		image_state_add_local_file(state, file->path, &file->saved);
	python_requirements_extend(state->arena, &job.asked.named, &settings->packages);
	if (!installed_projects_read(state->arena, store, state->tree, builder->target,
				     settings->prefix, &job.installed, err) ||
	    !add_projects(&job, &projects, err))
		return false;
	if (!python_check_pins(builder, &own, &projects, &job.installed, err) ||
	    !prepare_pins(&job, err))
		return false;
	return venv_create(state->arena, store, state->tree, builder->target, settings->prefix,
			   &job.venv, err) &&
	       install_wheels(&job, err);
}

/* A login shell sets PATH anew, so it is told as well. */
bool python_environment_activate(const struct wheel_builder *builder, struct error *err)
{
	const struct python_settings *settings = builder->settings;
	struct image_state *state = builder->state;
	struct arena *arena = state->arena;
	const struct venv venv =
		venv_locate(arena, builder->tree, builder->target, settings->prefix);
	const char *path = arena_printf(arena, ":%s:", pairs_get(&state->config.env, "PATH") ?: ""),
		   *own = arena_printf(arena, ":%s:", venv.bin);

	if (venv.is_virtual ? !venv.existed || !starts_with(path, own) : !strstr(path, own))
		image_config_prepend_path(arena, &state->config, venv.bin);
	if (!venv.is_virtual)
		return true;
	if (!pairs_get(&settings->image->config.env, "VIRTUAL_ENV"))
		pairs_set(arena, &state->config.env,
			  arena_printf(arena, "VIRTUAL_ENV=%s", venv.prefix));
	return !tree_follow(state->tree, "/etc/profile.d") ||
	       tree_write_file(state->tree, state->ctx->store, "/etc/profile.d/python-venv.sh",
			       0644, origin_of(ORIGIN_PYTHON, "venv"),
			       str_from(arena_printf(arena, ". %s/activate\n", venv.bin)), err);
}
