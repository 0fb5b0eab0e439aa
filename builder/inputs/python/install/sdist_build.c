#include "builder/inputs/python/install/sdist_build.h"

#include "builder/inputs/input.h"
#include "builder/inputs/python/install/install.h"
#include "builder/inputs/python/install/private_file.h"
#include "builder/inputs/python/sdist.h"

/* Compilers record these paths, so they never vary. */
#define BUILD "/.sdist"
#define MAX_WHEEL_SIZE (4 * GIB)

static const char result[] = SANDBOX_PRIVATE "/wheel";

/* Its arguments are the result's path, the backend and the backend's own folders. */
static const char frontend[] =
	"import importlib, os, shutil, sys, tempfile\n"
	"result, backend, *folders = sys.argv[1:]\n"
	"sys.path[:1] = map(os.path.abspath, folders)\n"
	"module, _, attributes = backend.partition(':')\n"
	"backend = importlib.import_module(module)\n"
	"for attribute in filter(None, attributes.split('.')):\n"
	"    backend = getattr(backend, attribute)\n"
	"folder = tempfile.mkdtemp()\n"
	"shutil.move(os.path.join(folder, backend.build_wheel(folder)), result)\n";

static bool add_source(struct arena *arena, const struct sdist *sdist, struct tree *tree,
		       struct error *err)
{
	struct entries entries = tree_list(arena, sdist->files);

	vec_each (item, &entries) {
		struct tree_entry entry = **item;

		entry.path = arena_printf(arena, BUILD "/source%s", entry.path);
		if (!tree_add(tree, &entry, err))
			return false;
	}
	return tree_add(tree,
			&(struct tree_entry){ BUILD "/tmp", origin_of(ORIGIN_PYTHON, "source"),
					      S_IFDIR | 01777 },
			err);
}

static bool add_environment(struct arena *arena, const struct build_context *ctx,
			    const struct python_target *target, const struct pins *requirements,
			    struct tree *tree, struct error *err)
{
	AUTO(wheels) wheels = wheels_of_pins(arena, requirements);
	struct venv venv;

	return venv_create(arena, ctx->store, tree, target, BUILD "/venv", &venv, err) &&
	       wheels_install(ctx, &venv, &wheels, err) &&
	       wheels_add_files(&wheels, &(struct strings){ 0 }, tree, err);
}

static bool run_backend(struct arena *arena, const struct image_state *state,
			const struct tree *tree, const struct sdist *sdist, struct blob *wheel,
			struct error *err)
{
	AUTO(store_writer) writer = { .store = state->ctx->store };
	AUTO(sandbox) sandbox = { 0 };
	const char *path = "PATH=" BUILD "/venv/bin:" DEFAULT_PATH,
		   *scratch = "TMPDIR=" BUILD "/tmp";
	struct sandbox_command command = {
		.env = STRINGS(path, scratch, "PYTHONHASHSEED=0", "PYTHONDONTWRITEBYTECODE=1"),
		.workdir = BUILD "/source",
	};

	strings_extend(arena, &command.argv,
		       &STRINGS("python", "-c", frontend, result, sdist->backend));
	strings_extend(arena, &command.argv, &sdist->backend_path);
	if (!sandbox_open(&sandbox, &state->sandbox, tree, err))
		return false;
	if (!sandbox_run(&sandbox, &command, err))
		return streq(err->reason, "exit") &&
		       fail_hint(err,
				 "it is built offline, in the image: add the compilers and headers "
				 "that it needs to [apt], and further Python packages to "
				 "`build_packages` in [python]");
	return private_file_take(&sandbox, result, MAX_WHEEL_SIZE, store_sink(&writer), err) &&
	       store_commit(&writer, NULL, wheel, err);
}

static struct digest cache_key(const struct image_state *state, const struct pin *source,
			       const struct pins *requirements)
{
	const struct digest image = tree_digest(state->tree);
	AUTO(hasher) hasher = { 0 };

	image_state_begin_key(&hasher, state, "sdist 2");
	hasher_add_digest(&hasher, &image);
	hasher_add_digest(&hasher, &source->file.digest);
	vec_each (pin, requirements) {
		hasher_add_text(&hasher, pin->name);
		hasher_add_text(&hasher, pin->version);
		hasher_add_digest(&hasher, &pin->file.digest);
	}
	return hasher_finish(&hasher);
}

struct building {
	const struct image_state *state;
	const struct python_target *target;
	const struct pin *source;
	const struct pins *requirements;
};

/* The result is one file, which no tree will hold. */
static bool build_wheel(void *context, const struct cache_misses *misses, struct error *err)
{
	const struct building *job = context;
	const struct image_state *state = job->state;
	const struct build_context *ctx = state->ctx;
	struct tree_entry *wheel = arena_new(state->arena, struct tree_entry);
	AUTO(phase) phase = phase_begin(ctx->reporter, "building sdists");
	AUTO(arena) scratch = { 0 };
	struct tree *tree = tree_clone(&scratch, state->tree);
	struct sdist sdist;

	report(ctx->reporter, REPORT_NOTE, "building %s %s from its sdist", job->source->name,
	       job->source->version);
	*wheel = (struct tree_entry){ .path = "/wheel", .mode = S_IFREG };
	if (!artifact_get(ctx, job->source, err) ||
	    !sdist_read(&scratch, ctx->store, job->source, &sdist, err))
		return false;
	if (!add_source(&scratch, &sdist, tree, err) ||
	    !add_environment(&scratch, ctx, job->target, job->requirements, tree, err) ||
	    !run_backend(&scratch, state, tree, &sdist, &wheel->content, err))
		return false;
	wheel->source = wheel->content.digest;
	vec_push(state->arena, &misses->items[0]->result.written, wheel);
	return true;
}

bool sdist_build(struct image_state *state, const struct python_target *target,
		 const struct pin *source, const struct pins *requirements, struct blob *wheel,
		 struct error *err)
{
	struct building job = {
		.state = state, .target = target, .source = source, .requirements = requirements
	};
	struct cache_entry entry = { .label = arena_printf(state->arena, "wheel of %s",
							   source->name),
				     .key = cache_key(state, source, requirements) };

	if (!cache_get(state->arena, state->cache, &entry, 1, build_wheel, &job, err))
		return false;
	*wheel = entry.result.written.items[0]->content;
	return true;
}
