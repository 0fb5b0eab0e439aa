/* Fetching, opening and linking the packages, and putting their files in the tree. */
#include "base/text/path.h"
#include "builder/inputs/conda/install/environment.h"
#include "builder/prefetch.h"

void conda_environment_release(struct conda_environment *env)
{
	vec_each (package, &env->packages) {
		arena_adopt(env->state->arena, &(*package)->arena);
		conda_package_release(*package);
	}
}

struct opening {
	struct conda_environment *env;
	struct prefetch *prefetch;
};

static bool open_package(void *context, size_t index, struct error *err)
{
	const struct opening *job = context;
	struct conda_package *package = job->env->packages.items[index];

	if (!pool_wait(&job->prefetch->pool, index, index + 1, err))
		return false;
	return conda_package_open(job->env->state->ctx->store, package, err) ||
	       fail_within(err, "%s", package->pin->path);
}

static bool open_packages(struct conda_environment *env, struct error *err)
{
	struct image_state *state = env->state;
	AUTO(prefetch) prefetch = { 0 };
	struct opening job = { .env = env, .prefetch = &prefetch };

	vec_each (pin, &env->pins) {
		struct conda_package *package = arena_new(state->arena, struct conda_package);

		if (map_get(&env->by_name, pin->name))
			return fail(err, FAULT_INPUT, "%s pins %s twice", state->plan->lock_path,
				    pin->name);
		package->pin = pin;
		vec_push(state->arena, &env->packages, package);
		map_put(state->arena, &env->by_name, pin->name, package);
	}
	prefetch_start(&prefetch, state->ctx, &env->pins);
	return pool_run(state->ctx->jobs, env->packages.len, open_package, &job, err);
}

static void add_after_needs(struct conda_environment *env, struct conda_package *package,
			    struct map *seen)
{
	struct arena *arena = env->state->arena;

	if (!package || !map_add(arena, seen, package->pin->name))
		return;
	const struct strings needs = conda_package_needs(arena, package);

	vec_each (name, &needs)
		add_after_needs(env, map_get(&env->by_name, *name), seen);
	vec_push(arena, &env->packages, package);
}

static void sort_by_needs(struct conda_environment *env)
{
	struct map seen = { 0 };

	env->packages.len = 0;
	vec_each (pin, &env->pins)
		add_after_needs(env, map_get(&env->by_name, pin->name), &seen);
}

/* The solver saw to this, but a lockfile was made for another machine, and a base can change. */
static bool check_glibc(const struct conda_package *package, const struct provided *provided,
			struct error *err)
{
	json_each (item, json_get(package->index, "depends")) {
		struct str spec = str_from(cJSON_GetStringValue(item));
		uint64_t minor;

		if (!str_eat_prefix(&spec, "__glibc >=2.") ||
		    !str_to_uint(str_take(&spec, DIGITS), 10, &minor) ||
		    minor <= provided->glibc_minor)
			continue;
		if (provided->libc == LIBC_GLIBC) {
			fail(err, FAULT_INPUT, "%s %s needs glibc 2.%u, and the image has 2.%u",
			     package->pin->name, package->pin->version, (unsigned)minor,
			     provided->glibc_minor);
			return fail_hint(
				err, "start from a newer distribution, or choose an older build");
		}
		fail(err, FAULT_INPUT, "%s %s needs glibc, and the image has none",
		     package->pin->name, package->pin->version);
		return fail_hint(err, "add an [apt] table, or start from a [base] that has glibc");
	}
	return true;
}

static bool lay_out(struct conda_environment *env, struct error *err)
{
	const struct conda_package *python = map_get(&env->by_name, "python");
	struct arena *arena = env->state->arena;
	const char *prefix = env->config->prefix, *folder;

	env->layout.prefix = prefix;
	if (!python)
		return true;
	struct str version = str_from(python->pin->version), major = str_take(&version, DIGITS);

	str_eat_prefix(&version, ".");
	const struct str minor = str_take(&version, DIGITS);
	const char *name = arena_printf(arena, "python%.*s.%.*s", STR_ARG(major), STR_ARG(minor));

	/* A free-threaded build names a folder of its own. */
	if (!path_normalize(arena,
			    json_text(python->index, "python_site_packages_path")
				    ?: arena_printf(arena, "lib/%s/site-packages", name),
			    &folder, err))
		return fail_within(err, "%s", python->pin->path);
	env->layout.python = arena_printf(arena, "%s/bin/%s", prefix, name);
	env->layout.site_packages = path_join(arena, prefix, folder + 1);
	return true;
}

static bool link_package(void *context, size_t index, struct error *err)
{
	const struct conda_environment *env = context;
	const struct build_context *ctx = env->state->ctx;
	struct conda_package *package = env->packages.items[index];

	return conda_package_link(ctx->store, &env->layout, ctx->ignore_cache, package, err) ||
	       fail_within(err, "%s", package->pin->path);
}

/* Of two packages with one path, the later has it, as with conda. */
static bool place_package(const struct conda_environment *env, const char *real_prefix,
			  const struct conda_package *package, struct error *err)
{
	struct image_state *state = env->state;
	AUTO(arena) scratch = { 0 };
	struct map warned = { 0 };

	vec_each (item, &package->installed) {
		const struct tree_entry *entry = *item, *old = tree_find(state->tree, entry->path);
		const char *place = tree_locate(&scratch, state->tree, entry->path);

		if (place && !path_is_within(place, real_prefix))
			return fail(err, FAULT_REJECTED,
				    "%s would land at %s, outside the prefix, through a link",
				    entry->path, place);
		const bool replaces = old && !S_ISDIR(entry->mode) && old->origin != entry->origin;

		if (replaces && !tree_entry_same(old, entry) &&
		    map_add(&scratch, &warned, old->origin->text))
			report(state->ctx->reporter, REPORT_WARNING, "conda: %s replaces %s of %s",
			       package->pin->name, entry->path, old->origin->text);
		if (!tree_add(state->tree, entry, err))
			return false;
	}
	if (package->misdescribed)
		report(state->ctx->reporter, REPORT_WARNING,
		       "conda: %s of %s has another hash than its paths.json says; the lock pins "
		       "the whole package",
		       package->misdescribed, package->pin->name);
	vec_push(state->arena, &state->layer_hints,
		 { .origin = package->origin,
		   .source = package->pin->name,
		   .size = package->pin->file.size });
	return true;
}

static bool create_prefix(const struct conda_environment *env, struct error *err)
{
	struct image_state *state = env->state;
	const char *records = path_join(state->arena, env->config->prefix, "conda-meta");

	if (!tree_find(state->tree, records))
		return tree_add(state->tree,
				&(struct tree_entry){ .path = records,
						      .origin = CONDA_OWN_ORIGIN("history"),
						      .mode = S_IFDIR | 0755 },
				err);
	toml_fail(env->config->table, err, "the image has a conda environment in %s already",
		  env->config->prefix);
	return fail_hint(err, "choose another \"prefix\"; its programs will come first on PATH");
}

bool conda_install_files(struct conda_environment *env, struct error *err)
{
	struct image_state *state = env->state;
	struct provided provided;

	if (!create_prefix(env, err) || !open_packages(env, err))
		return false;
	sort_by_needs(env);
	if (!image_state_provides(state, &provided, err) || !lay_out(env, err))
		return false;
	vec_each (package, &env->packages)
		if (!check_glibc(*package, &provided, err))
			return false;
	if (!pool_run(state->ctx->jobs, env->packages.len, link_package, env, err))
		return false;
	const char *real_prefix = tree_follow(state->tree, env->config->prefix)->path;

	vec_each (package, &env->packages)
		if (!place_package(env, real_prefix, *package, err))
			return fail_within(err, "%s", (*package)->pin->path);
	return true;
}
