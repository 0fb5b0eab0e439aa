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
	bool is_built = wheel->direct_url && !python_pin_is_wheel(wheel->pin);

	return ((is_built || check_tags(wheel->pin, job->venv->target, err)) &&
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
	if (!pool_run(ctx->jobs, wheels->len, install_one, &job, err))
		return false;
	vec_each (wheel, wheels)
		if (wheel->irregularity)
			report(ctx->reporter, REPORT_WARNING,
			       "%s %s is irregular, but is the file that the lock pins: %s",
			       wheel->pin->name, wheel->pin->version, wheel->irregularity);
	return true;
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

struct adding {
	const struct build_context *ctx;
	const struct venv *venv;
	const struct strings *removed;
	struct tree *tree;
};

/* An __init__.py that several packages ship, only to share a folder. */
static bool declares_namespace(const struct store *store, const struct tree_entry *file)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct str text;

	if (!ends_with(file->path, "/__init__.py") ||
	    !content_read(&scratch, store, file, &text, &ignored))
		return false;
	if (str_contains(text, "extend_path(") || str_contains(text, "declare_namespace("))
		return true;
	for (struct str line; str_next_line(&text, &line);)
		if (str_trim(line).len && *str_trim(line).ptr != '#')
			return false;
	return true;
}

/* Documents and tests that strayed out of a package, and anything else that is no module. */
static bool is_harmless(const struct adding *job, const struct tree_entry *file,
			const struct tree_entry *other)
{
	const struct strings strays = STRINGS("test", "tests", "doc", "docs", "example", "examples",
					      "benchmarks", "scripts", "setup.py", "conftest.py");
	const char *name = path_name(file->path);
	struct str rest = str_from(file->path);

	if (!origin_is_package(other->origin, "pypi") || !S_ISREG(other->mode))
		return false;
	if (str_eat_prefix(&rest, job->venv->site_packages) && str_eat_prefix(&rest, "/")) {
		const struct str top = str_take_until(&rest, "/");

		vec_each (stray, &strays)
			if (str_is(top, *stray))
				return true;
	}
	if (ends_with(name, ".py"))
		return declares_namespace(job->ctx->store, file) &&
		       declares_namespace(job->ctx->store, other);
	return !ends_with(name, ".pth") && !ends_with(name, ".so") && !strstr(name, ".so.");
}

/* Of identical files, the first keeps the path. A wheel forgets those that lost to others. */
static bool add_files(const struct adding *job, struct wheel *wheel, struct error *err)
{
	const struct tree_entry *winner = NULL;
	size_t kept = 0;

	vec_each (item, &wheel->files) {
		const struct tree_entry *file = *item, *other = tree_find(job->tree, file->path);

		if (!other && !tree_add(job->tree, file, err))
			return fail_within(err, "package \"%s\"", owner_of(file));
		if (!other || digest_eq(&other->content.digest, &file->content.digest) ||
		    is_removed(job->removed, file->path)) {
			wheel->files.items[kept++] = file;
		} else if (is_harmless(job, file, other)) {
			winner = winner ?: other;
		} else {
			fail(err, FAULT_INPUT,
			     "\"%s\" and \"%s\" both install %s, with different contents",
			     owner_of(other), owner_of(file), file->path);
			return fail_hint(err, "install only one of them or, if nothing needs that "
					      "file, add it to `remove` in [image]");
		}
	}
	if (winner)
		report(job->ctx->reporter, REPORT_WARNING,
		       "\"%s\" and \"%s\" both install %s%s; that of \"%s\" is kept",
		       owner_of(winner), wheel->pin->name, winner->path,
		       wheel->files.len - kept > 1 ? " and other files" : "", owner_of(winner));
	wheel->files.len = kept;
	return true;
}

bool wheels_add_files(const struct build_context *ctx, const struct venv *venv,
		      struct wheels *wheels, const struct strings *removed, struct tree *tree,
		      struct error *err)
{
	const struct adding job = { .ctx = ctx, .venv = venv, .removed = removed, .tree = tree };

	vec_each (wheel, wheels)
		if (!add_files(&job, wheel, err))
			return false;
	return true;
}
