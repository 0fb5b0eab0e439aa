#include "builder/inputs/python/build/wheel_build.h"

#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/python/build/frontend.h"
#include "builder/inputs/python/direct_url.h"
#include "builder/inputs/python/install/install.h"
#include "builder/inputs/python/install/private_file.h"

/* Compilers record these paths, so they never vary. */
#define BUILD "/.sdist"
#define MAX_WHEEL_SIZE (4 * GIB)
#define ORIGIN origin_of(ORIGIN_PYTHON, "source")

/* In the sandbox, and in the cache's record beside an editable project's files. */
static const char result[] = SANDBOX_PRIVATE "/wheel";

enum hook {
	HOOK_ASK,
	HOOK_BUILD
};

struct building {
	struct arena arena;
	const struct wheel_builder *builder;
	const struct wheel_source *source;
	enum hook hook;

	struct tree *tree; /* that it runs in */
	struct python_target target;
	struct strings env;
};

static void building_release(struct building *job)
{
	arena_release(&job->arena);
}

const char *wheel_source_name(const struct wheel_source *source)
{
	return source->pin ? source->pin->name : source->project->folder;
}

static bool is_editable(const struct wheel_source *source)
{
	return source->project && source->project->is_editable;
}

static bool find_project(const struct wheel_builder *builder, const struct python_project *project,
			 const char **real_path, struct error *err)
{
	const struct tree_entry *folder = tree_follow(builder->tree, project->folder);

	if (!folder) {
		fail(err, FAULT_INPUT, "the image has no such folder");
		return fail_hint(err,
				 "put the project there with [[git]], [[file]] or [[download]]");
	}
	*real_path = folder->path;
	return true;
}

bool wheel_source_read(struct arena *arena, const struct wheel_builder *builder,
		       const struct wheel_source *source, struct sdist *out, struct error *err)
{
	const struct build_context *ctx = builder->state->ctx;

	if (source->pin)
		return artifact_get(ctx, source->pin, err) &&
		       sdist_read(arena, ctx->store, source->pin, out, err);
	const char *folder;

	return find_project(builder, source->project, &folder, err) &&
	       sdist_read_folder(arena, ctx->store, builder->tree, folder, out, err);
}

/* Copies what lies within @folder of @from to the same paths beneath @place. */
static bool copy_files(struct building *job, const struct tree *from, const char *folder,
		       const char *place, struct error *err)
{
	const struct entries entries = tree_list(&job->arena, from);

	vec_each (item, &entries) {
		struct tree_entry entry = **item;

		entry.path = arena_printf(&job->arena, "%s%s", place, entry.path);
		if (path_is_within((*item)->path, folder) && !tree_add(job->tree, &entry, err))
			return false;
	}
	return true;
}

static bool start_from_stage(struct building *job, struct error *err)
{
	const struct wheel_builder *builder = job->builder;
	const struct stage *stage = builder->settings->build_stage;
	const struct image_state *from = &builder->state->stages[stage->index];
	const char *named = builder->settings->interpreter;
	struct image_state view = *from; /* other threads may be reading the stage's own arena */

	view.arena = &job->arena;
	job->tree = tree_clone(&job->arena, from->tree);
	if (!python_target_of(&job->arena, &view,
			      named && tree_follow(from->tree, named) ? named : NULL, &job->target,
			      err))
		return fail_within(err, "stage \"%s\"", stage->name);
	if (job->target.minor != builder->target->minor)
		return fail(err, FAULT_INPUT, "the stage \"%s\" has Python %s, and the image %s",
			    stage->name, job->target.series, builder->target->series);
	if (!job->source->project)
		return true;
	const char *folder;

	/* Not left to a cache miss: the stage may have that folder too, and so give the same key.
	 */
	if (!find_project(builder, job->source->project, &folder, err))
		return false;
	tree_remove(job->tree, folder);
	return copy_files(job, builder->tree, folder, "", err);
}

static bool choose_tree(struct building *job, struct error *err)
{
	const struct wheel_builder *builder = job->builder;

	if (builder->settings->build_stage)
		return start_from_stage(job, err);
	job->tree = tree_clone(&job->arena, builder->tree);
	job->target = *builder->target;
	/* So that editing a project does not rebuild what it depends on. */
	vec_each (project, &builder->settings->projects)
		if (job->source->pin && !path_is_within(job->target.executable, project->folder))
			tree_remove(job->tree, project->folder);
	return true;
}

static void choose_env(struct building *job)
{
	const struct wheel_builder *builder = job->builder;
	const struct stage *stage = builder->settings->build_stage;
	const struct image_state *state =
		stage ? &builder->state->stages[stage->index] : builder->state;
	const struct pin *pin = job->source->pin;
	const char *path =
		state->format->searches_path ? pairs_get(&state->config.env, "PATH") : NULL;
	struct arena *arena = &job->arena;

	strings_pushf(arena, &job->env, "PATH=" BUILD "/venv/bin:%s", path ?: DEFAULT_PATH);
	strings_extend(
		arena, &job->env,
		&STRINGS("TMPDIR=" BUILD "/tmp", "PYTHONHASHSEED=0", "PYTHONDONTWRITEBYTECODE=1"));
	if (!pin)
		strings_push(arena, &job->env, "HOME=" BUILD);
	else if (pin_get(pin, PIN_SCM_VERSION))
		strings_pushf(arena, &job->env, "SETUPTOOLS_SCM_PRETEND_VERSION=%s",
			      pin_get(pin, PIN_SCM_VERSION));
	vec_each (pair, &builder->settings->env)
		pairs_set(arena, &job->env, *pair);
}

static bool add_source(struct building *job, const struct sdist *sdist, struct error *err)
{
	const struct tree_entry scratch = { .path = BUILD "/tmp",
					    .origin = ORIGIN,
					    .mode = S_IFDIR | 01777 };

	if (!tree_add(job->tree, &scratch, err))
		return false;
	if (job->source->pin)
		return copy_files(job, sdist->files, "/", BUILD "/source", err);
	/* The backend runs as root, and git would not read another user's repository. */
	return tree_write_file(job->tree, job->builder->state->ctx->store, BUILD "/.gitconfig",
			       0644, ORIGIN, str_from("[safe]\n\tdirectory = *\n"), err);
}

static bool add_environment(struct building *job, struct error *err)
{
	const struct build_context *ctx = job->builder->state->ctx;
	AUTO(wheels) wheels = wheels_of_pins(&job->arena, &job->source->requirements);
	struct venv venv;

	return venv_create(&job->arena, ctx->store, job->tree, &job->target, BUILD "/venv", &venv,
			   err) &&
	       wheels_install(ctx, &venv, &wheels, err) &&
	       wheels_add_files(ctx, &venv, &wheels, &(struct strings){ 0 }, job->tree, err);
}

static bool advise(const struct building *job, struct error *err)
{
	if (!streq(err->reason, "exit"))
		return false;
	if (err->detail && strstr(err->detail, "unable to detect version"))
		return fail_hint(err,
				 "%s, or set SETUPTOOLS_SCM_PRETEND_VERSION in `env` in [python]",
				 job->source->project ? "give its [[git]] `history = true` and the "
							"image the package \"git\""
						      : "require a tag");
	return fail_hint(err, "it is built offline: add the compilers and headers that it needs to "
			      "[apt] or to a `build_stage`, and further Python packages to "
			      "`build_packages` in [python]");
}

/* Git rewrites its index on the way, with this machine's inode numbers. */
static bool is_project_file(const char *path, const char *folder)
{
	return path_is_within(path, folder) && !strstr(path, "/.git/");
}

static bool take_changes(struct building *job, const struct sandbox *sandbox, const char *folder,
			 struct tree_changes *out, struct error *err)
{
	struct arena *arena = job->builder->state->arena;
	AUTO(arena) scratch = { 0 };
	struct tree *after;

	if (!sandbox_capture(&scratch, sandbox, NULL, ORIGIN, &after, err))
		return false;
	const struct tree_changes all =
		tree_changes_between(&scratch, job->tree, after, COMPARE_FILES_ONLY);
	struct tree *kept = tree_new(arena);

	vec_each (path, &all.removed)
		if (is_project_file(*path, folder))
			strings_push(arena, &out->removed, arena_strdup(arena, *path));
	vec_each (entry, &all.written) {
		if (!is_project_file((*entry)->path, folder))
			continue;
		if (!tree_add(kept, *entry, err))
			return false;
		vec_push(arena, &out->written, tree_find(kept, (*entry)->path));
	}
	return true;
}

static bool run_backend(struct building *job, const struct sdist *sdist, struct tree_changes *out,
			struct error *err)
{
	struct image_state *state = job->builder->state;
	struct tree_entry *file = arena_new(state->arena, struct tree_entry);
	AUTO(store_writer) writer = { .store = state->ctx->store };
	AUTO(sandbox) sandbox = { 0 };
	struct sandbox_command command = {
		.env = job->env,
		.workdir = arena_printf(&job->arena, "%s%s",
					job->source->pin ? BUILD "/source" : "", sdist->folder),
	};

	strings_extend(
		&job->arena, &command.argv,
		&STRINGS("python", "-c", python_frontend, job->hook == HOOK_ASK ? "ask" : "build",
			 is_editable(job->source) ? "editable" : "wheel", result, sdist->backend));
	strings_extend(&job->arena, &command.argv, &sdist->backend_path);
	if (!sandbox_open(&sandbox, &state->sandbox, job->tree, err))
		return false;
	if (!sandbox_run(&sandbox, &command, err))
		return advise(job, err);
	*file = (struct tree_entry){ .path = result, .mode = S_IFREG };
	if (!private_file_take(&sandbox, result, MAX_WHEEL_SIZE, store_sink(&writer), err) ||
	    !store_commit(&writer, NULL, &file->content, err))
		return false;
	file->source = file->content.digest;
	vec_push(state->arena, &out->written, file);
	return job->hook == HOOK_ASK || !is_editable(job->source) ||
	       take_changes(job, &sandbox, sdist->folder, out, err);
}

static bool produce(void *context, const struct cache_misses *misses, struct error *err)
{
	struct building *job = context;
	struct reporter *reporter = job->builder->state->ctx->reporter;
	AUTO(phase) phase = phase_begin(reporter, "building sdists");
	const struct pin *pin = job->source->pin;
	struct sdist sdist;

	if (job->hook == HOOK_BUILD && pin && !pin_get(pin, PIN_FROM))
		report(reporter, REPORT_NOTE, "building %s %s from its sdist", pin->name,
		       pin->version);
	else if (job->hook == HOOK_BUILD)
		report(reporter, REPORT_NOTE, "building %s", wheel_source_name(job->source));
	if (!wheel_source_read(&job->arena, job->builder, job->source, &sdist, err))
		return false;
	return add_source(job, &sdist, err) && add_environment(job, err) &&
	       run_backend(job, &sdist, &misses->items[0]->result, err);
}

static struct digest cache_key(const struct building *job)
{
	const struct wheel_source *source = job->source;
	const struct digest image = tree_digest(job->tree);
	AUTO(hasher) hasher = { 0 };

	image_state_begin_key(&hasher, job->builder->state, "sdist 3");
	hasher_add_uint(&hasher, job->hook);
	hasher_add_uint(&hasher, is_editable(source));
	hasher_add_digest(&hasher, &image);
	hasher_add_text(&hasher, job->target.executable);
	hasher_add_text(&hasher,
			source->pin ? pin_get(source->pin, PIN_FROM) : source->project->folder);
	if (source->pin) {
		hasher_add_digest(&hasher, &source->pin->file.digest);
		hasher_add_text(&hasher, pin_get(source->pin, "commit"));
	}
	hasher_add_uint(&hasher, job->env.len);
	vec_each (pair, &job->env)
		hasher_add_text(&hasher, *pair);
	vec_each (pin, &source->requirements) {
		hasher_add_text(&hasher, pin->name);
		hasher_add_text(&hasher, pin->version);
		hasher_add_digest(&hasher, &pin->file.digest);
	}
	return hasher_finish(&hasher);
}

static bool call_hook(const struct wheel_builder *builder, const struct wheel_source *source,
		      enum hook hook, struct built_wheel *out, struct error *err)
{
	AUTO(building) job = { .builder = builder, .source = source, .hook = hook };
	struct image_state *state = builder->state;

	if (!choose_tree(&job, err))
		return false;
	choose_env(&job);
	struct cache_entry entry = {
		.label = arena_printf(state->arena, "%s of %s",
				      hook == HOOK_ASK ? "build requirements" : "wheel",
				      wheel_source_name(source)),
		.key = cache_key(&job),
	};

	if (!cache_get(state->arena, state->cache, &entry, 1, produce, &job, err))
		return false;
	*out = (struct built_wheel){ .changes.removed = entry.result.removed };
	vec_each (file, &entry.result.written)
		if (streq((*file)->path, result))
			out->archive = (*file)->content;
		else
			vec_push(state->arena, &out->changes.written, *file);
	return true;
}

bool wheel_ask_backend(const struct wheel_builder *builder, const struct wheel_source *source,
		       struct python_requirements *out, struct error *err)
{
	struct image_state *state = builder->state;
	struct built_wheel answer;
	struct str text;

	if (!call_hook(builder, source, HOOK_ASK, &answer, err) ||
	    !store_read(state->arena, state->ctx->store, &answer.archive.digest, MIB, &text, err))
		return false;
	for (struct str line; str_next_line(&text, &line);)
		if (!python_requirements_add(state->arena, out, line, err))
			return false;
	return true;
}

bool wheel_build(const struct wheel_builder *builder, const struct wheel_source *source,
		 struct built_wheel *out, struct error *err)
{
	return call_hook(builder, source, HOOK_BUILD, out, err);
}
