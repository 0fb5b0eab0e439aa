#include "builder/inputs/npm/install/install.h"

#include "base/text/path.h"
#include "builder/inputs/npm/names.h"
#include "builder/prefetch.h"

#include <ctype.h>

struct opening {
	const struct npm_install *install;
	struct prefetch prefetch;
};

static void opening_release(struct opening *job)
{
	prefetch_release(&job->prefetch);
}

static bool open_tarball(void *context, size_t index, struct error *err)
{
	struct opening *job = context;
	const struct npm_install *install = job->install;

	return pool_wait(&job->prefetch.pool, index, index + 1, err) &&
	       npm_tarball_open(install->state->ctx->store, &install->pins.items[index],
				&install->tarballs[index], err);
}

static bool open_tarballs(struct npm_install *install, struct error *err)
{
	const struct build_context *ctx = install->state->ctx;
	AUTO(opening) job = { install };

	install->tarballs =
		arena_array(install->state->arena, struct npm_tarball, install->pins.len);
	prefetch_start(&job.prefetch, ctx, &install->pins);
	return pool_run(ctx->jobs, install->pins.len, open_tarball, &job, err);
}

static struct npm_package *add_package(struct npm_install *install, struct npm_package stated)
{
	struct arena *arena = install->state->arena;
	struct npm_package *package = arena_copy(arena, &stated, sizeof(stated));

	package->folder = path_join(arena, install->config->prefix, stated.location);
	package->origin =
		origin_of_package("npm", arena_printf(arena, "%s@%s", stated.name, stated.version));
	vec_push(arena, &install->packages, package);
	map_put(arena, &install->by_location, stated.location, package);
	return package;
}

static bool add_pinned(struct npm_install *install, size_t index, struct error *err)
{
	const struct pin *pin = &install->pins.items[index];
	const struct npm_tarball *tarball = &install->tarballs[index];
	struct strings locations = npm_pin_locations(install->state->arena, pin);

	vec_each (location, &locations) {
		if (!npm_is_location(*location) || map_get(&install->by_location, *location))
			return fail(err, FAULT_INPUT,
				    "package \"%s\": \"%s\" is not a free place in node_modules",
				    pin->name, *location);
		add_package(install, (struct npm_package){ *location, .name = pin->name,
							   .version = pin->version, .pin = pin,
							   .manifest = tarball->manifest,
							   .files = tarball->files });
	}
	return locations.len ||
	       fail(err, FAULT_INPUT, "package \"%s\" has no \"locations\"", pin->name);
}

/* The innermost package that holds @path, which is relative to the prefix. */
static const struct npm_package *holder_of(const struct npm_install *install, const char *path)
{
	struct str folder = str_from(path);

	for (const char *slash; (slash = memrchr(folder.ptr, '/', folder.len));) {
		folder.len = slash - folder.ptr;
		const struct npm_package *package = map_get_str(&install->by_location, folder);

		if (package)
			return package;
	}
	return NULL;
}

static bool comes_from(const struct npm_package *holder, const struct npm_package *package)
{
	return holder == package || holder->bundler == package;
}

/* All that is in a tarball's own node_modules is installed, declared or not, and so is listed. */
static bool add_bundled(struct npm_install *install, const struct npm_package *package,
			struct error *err)
{
	struct arena *arena = install->state->arena;

	for (size_t i = package->files.len; i--;) { /* of two with one name, the last is kept */
		const struct tree_entry *file = package->files.items[i];
		cJSON *manifest = NULL;

		if (!starts_with(file->path, "/node_modules/") ||
		    !ends_with(file->path, "/package.json"))
			continue;
		const char *location = arena_printf(arena, "%s%s", package->location,
						    path_parent(arena, file->path));

		if (!npm_is_location(location) || map_get(&install->by_location, location) ||
		    !comes_from(holder_of(install, location), package))
			continue;
		bool is_read = npm_read_manifest(install->state->ctx->store, file, &manifest, err);

		json_append(install->bundled_manifests, manifest);
		if (!is_read)
			return fail_within(err, "%s: %s", package->pin->path, file->path + 1);
		const char *name = json_text(manifest, "name"),
			   *version = json_text(manifest, "version");

		add_package(install, (struct npm_package){
					     location,
					     .name = npm_is_name(str_from(name))
							     ? arena_strdup(arena, name)
							     : npm_location_name(location),
					     .version = arena_strdup(arena, version ?: "0.0.0"),
					     .manifest = manifest, .bundler = package });
	}
	return true;
}

/* Where the lock puts a package of its own, that replaces a bundled one. */
static bool add_files(const struct npm_install *install, const struct npm_package *package,
		      struct error *err)
{
	struct tree *tree = install->state->tree;
	AUTO(arena) scratch = { 0 };

	tree_remove(tree, package->folder);
	vec_each (item, &package->files) {
		const struct npm_package *holder = package;
		struct tree_entry file = **item;

		if (starts_with(file.path, "/node_modules/"))
			holder = holder_of(install, arena_printf(&scratch, "%s%s",
								 package->location, file.path));
		file.path = arena_printf(&scratch, "%s%s", package->folder, file.path);
		file.origin = holder->origin;
		if (comes_from(holder, package) && !tree_add(tree, &file, err))
			return fail_within(err, "%s", package->pin->path);
	}
	return true;
}

static size_t depth_of(const char *location)
{
	size_t depth = 0;

	for (; (location = strstr(location, "/node_modules/")); location++)
		depth++;
	return depth;
}

/* English collation, as far as package names go: punctuation, digits, then letters of any case. */
static int collation_rank(char byte)
{
	static const char order[] = "_-!.'()@*/~" DIGITS LOWERCASE;
	const char *found = byte ? strchr(order, tolower((unsigned char)byte)) : NULL;

	return found ? (int)(found - order) : -1;
}

/* This order decides which of two programs with one name is linked. */
static int compare_packages(const void *left, const void *right)
{
	const char *a = (*(struct npm_package *const *)left)->location,
		   *b = (*(struct npm_package *const *)right)->location;
	size_t at = 0;

	while (a[at] && collation_rank(a[at]) == collation_rank(b[at]))
		at++;
	return COMPARE(depth_of(a), depth_of(b))
		       ?: COMPARE(collation_rank(a[at]), collation_rank(b[at])) ?: strcmp(b, a);
}

bool npm_install_files(struct npm_install *install, struct error *err)
{
	install->bundled_manifests = cJSON_CreateArray();
	if (!open_tarballs(install, err))
		return false;
	for (size_t i = 0; i < install->pins.len; i++)
		if (!add_pinned(install, i, err))
			return fail_within(err, "%s", install->state->plan->lock_path);
	vec_sort(&install->packages, compare_packages);
	for (size_t i = 0, pinned = install->packages.len; i < pinned; i++)
		if (!add_bundled(install, install->packages.items[i], err) ||
		    !add_files(install, install->packages.items[i], err))
			return false;
	vec_sort(&install->packages, compare_packages);
	return true;
}

void npm_install_release(struct npm_install *install)
{
	for (size_t i = 0; install->tarballs && i < install->pins.len; i++)
		npm_tarball_release(&install->tarballs[i]);
	json_release(&install->bundled_manifests);
}
