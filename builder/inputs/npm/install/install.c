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

	package->folder = path_join(arena, install->config->home, stated.location);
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
		bool is_in_workspace = !starts_with(*location, "node_modules/");

		if (!npm_is_location(*location) || map_get(&install->by_location, *location) ||
		    (is_in_workspace && !install->config->lockfile))
			return fail(err, FAULT_INPUT,
				    "package \"%s\": \"%s\" is not a free place in node_modules",
				    pin->name, *location);
		add_package(install, (struct npm_package){ .location = *location,
							   .name = pin->name,
							   .version = pin->version,
							   .pin = pin,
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

/* As it describes itself, or else under the name by which it is @imported. */
static struct npm_package unpinned(struct arena *arena, const char *location, const char *imported,
				   const cJSON *manifest)
{
	const char *name = json_text(manifest, "name");

	return (struct npm_package){
		.location = location,
		.name = npm_is_name(str_from(name)) ? arena_strdup(arena, name) : imported,
		.version = arena_strdup(arena, json_text(manifest, "version") ?: "0.0.0"),
		.manifest = manifest,
	};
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

		json_append(install->other_manifests, manifest);
		if (!is_read)
			return fail_within(err, "%s: %s", package->pin->path, file->path + 1);
		add_package(install,
			    unpinned(arena, location, npm_location_name(location), manifest))
			->bundler = package;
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

bool npm_install_read(struct npm_install *install, struct error *err)
{
	install->other_manifests = cJSON_CreateArray();
	if (!open_tarballs(install, err))
		return false;
	for (size_t i = 0; i < install->pins.len; i++)
		if (!add_pinned(install, i, err))
			return fail_within(err, "%s", install->state->plan->lock_path);
	vec_sort(&install->packages, compare_packages);
	for (size_t i = 0, pinned = install->packages.len; i < pinned; i++)
		if (!add_bundled(install, install->packages.items[i], err))
			return false;
	vec_sort(&install->packages, compare_packages);
	return true;
}

bool npm_install_files(const struct npm_install *install, struct error *err)
{
	vec_each (package, &install->packages)
		if ((*package)->pin && !add_files(install, *package, err))
			return false;
	return true;
}

bool npm_install_workspace(struct npm_install *install, const char *link, const char *location,
			   struct error *err)
{
	struct image_state *state = install->state;
	struct arena *arena = state->arena;
	const char *folder = path_join(arena, install->config->home, location),
		   *path = path_join(arena, install->config->home, link);
	const struct tree_entry *file =
		tree_follow(state->tree, path_join(arena, folder, "package.json"));
	cJSON *manifest = NULL;

	if (!file) {
		fail(err, FAULT_INPUT, "the image has no %s/package.json", folder);
		return fail_hint(
			err,
			"put the project at the \"prefix\" of [npm], with [[git]] or [[file]]");
	}
	bool is_read = npm_read_manifest(state->ctx->store, file, &manifest, err);

	json_append(install->other_manifests, manifest);
	if (!is_read)
		return fail_within(err, "%s", folder);
	struct npm_package *package =
		map_get(&install->by_location, location)
			?: add_package(install, unpinned(arena, location, npm_location_name(link),
							 manifest));
	const struct tree_entry symlink = { .path = path,
					    .origin = package->origin,
					    .mode = S_IFLNK | 0777,
					    .link = path_relative(arena, path_parent(arena, path),
								  folder) };

	package->link = package->link ?: link;
	package->is_requested = true;
	map_put(arena, &install->by_location, link, package);
	tree_remove(state->tree, path);
	return tree_add(state->tree, &symlink, err);
}

void npm_install_release(struct npm_install *install)
{
	for (size_t i = 0; install->tarballs && i < install->pins.len; i++)
		npm_tarball_release(&install->tarballs[i]);
	json_release(&install->other_manifests);
}
