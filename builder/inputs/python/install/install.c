#include "builder/inputs/python/install/install.h"

#include "base/text/path.h"
#include "builder/inputs/python/distribution.h"
#include "builder/prefetch.h"

struct installation {
	const struct build_context *ctx;
	const struct venv *venv;
	struct wheels *wheels;
	struct prefetch *prefetch;
};

static int largest_first(const void *left, const void *right)
{
	const struct pin *a = ((const struct wheel *)left)->pin,
			 *b = ((const struct wheel *)right)->pin;

	return COMPARE(b->file.size, a->file.size) ?: strcmp(a->name, b->name);
}

struct wheels wheels_of_pins(struct arena *arena, const struct pins *pins)
{
	struct wheels wheels = { 0 };

	vec_each (pin, pins)
		vec_push(arena, &wheels, { .pin = pin, .archive = pin->file });
	vec_sort(&wheels, largest_first);
	return wheels;
}

static bool check_tags(const struct pin *pin, const struct python_target *target, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct distribution file;

	if (!distribution_parse(&scratch, pin->name, path_name(pin->path), &file))
		return fail(err, FAULT_REJECTED, "is not a wheel or an sdist of \"%s\"", pin->name);
	if (distribution_fits(&file, target))
		return true;
	fail(err, FAULT_INPUT, "is not for %s", python_target_text(&scratch, target));
	return fail_hint(err, "choose its file again with `imgbuild lock RECIPE --update %s`",
			 pin->name);
}

static bool install_one(void *context, size_t index, struct error *err)
{
	const struct installation *job = context;
	const struct build_context *ctx = job->ctx;
	struct wheel *wheel = &job->wheels->items[index];

	if (!pool_wait(&job->prefetch->pool, index, index + 1, err))
		return false;
	return (check_tags(wheel->pin, job->venv->target, err) &&
		wheel_install(ctx->store, job->venv, ctx->ignore_cache, wheel, err)) ||
	       fail_within(err, "%s", path_name(wheel->pin->path));
}

bool wheels_install(const struct build_context *ctx, const struct venv *venv, struct wheels *wheels,
		    struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(prefetch) prefetch = { 0 };
	struct installation job = { ctx, venv, wheels, &prefetch };
	AUTO(phase) phase = phase_begin(ctx->reporter, "unpacking wheels");
	struct pins pins = { 0 };

	vec_each (wheel, wheels)
		vec_push(&scratch, &pins, *wheel->pin);
	prefetch_start(&prefetch, ctx, &pins);
	return pool_run(ctx->jobs, wheels->len, install_one, &job, err);
}

static bool is_removed(const struct strings *patterns, const char *path)
{
	AUTO(arena) scratch = { 0 };

	for (; !streq(path, "/"); path = path_parent(&scratch, path))
		vec_each (pattern, patterns)
			if (path_matches(*pattern, path))
				return true;
	return false;
}

static const char *owner_of(const struct tree_entry *entry)
{
	return origin_is_package(entry->origin, "pypi") ? entry->origin->name : entry->origin->text;
}

/* Of identical files, the first keeps the path. */
static bool add_file(struct tree *tree, const struct tree_entry *file,
		     const struct strings *removed, struct error *err)
{
	const struct tree_entry *other = tree_find(tree, file->path);

	if (!other)
		return tree_add(tree, file, err) ||
		       fail_within(err, "package \"%s\"", owner_of(file));
	if (digest_eq(&other->content.digest, &file->content.digest) ||
	    is_removed(removed, file->path))
		return true;
	fail(err, FAULT_INPUT, "\"%s\" and \"%s\" both install %s, with different contents",
	     owner_of(other), owner_of(file), file->path);
	return fail_hint(err, "install only one of them or, if nothing needs that file, add it to "
			      "`remove` in [image]");
}

bool wheels_add_files(const struct wheels *wheels, const struct strings *removed, struct tree *tree,
		      struct error *err)
{
	vec_each (wheel, wheels)
		vec_each (file, &wheel->files)
			if (!add_file(tree, *file, removed, err))
				return false;
	return true;
}
