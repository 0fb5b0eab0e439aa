#include "builder/inputs/npm/resolve/package_lock.h"

#include "base/io/file.h"
#include "base/io/user_file.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/inputs/npm/names.h"
#include "builder/inputs/npm/repository.h"
#include "mirrors/git/git.h"

#define MAX_PACKAGES 100000
#define REGENERATE "delete it and node_modules, then run `npm install --package-lock-only`"

static bool fail_outside(const char *location, struct error *err)
{
	fail(err, FAULT_INPUT, "\"%s\" is not a plain folder within the project", location);
	return fail_hint(err, "make it a workspace, or publish it to the mirror");
}

static bool read_source(struct arena *arena, struct npm_node *node, struct error *err)
{
	const char *resolved = json_text(node->entry, "resolved") ?: "";
	bool has_password;

	if (npm_is_workspace(node->location)) {
		node->kind = NPM_WORKSPACE;
		return true;
	}
	if (!npm_is_location(node->location))
		return fail_outside(node->location, err);
	if (cJSON_IsTrue(json_get(node->entry, "link"))) {
		node->kind = NPM_LINK;
		node->target = arena_strdup(arena, resolved);
		return npm_is_workspace(resolved) || fail_outside(resolved, err);
	}
	if (npm_repository_parse(arena, resolved, &node->repository, &node->commit,
				 &has_password)) {
		node->integrity =
			NULL; /* it is of a tarball that npm made on its author's machine */
		return git_is_commit_id(node->commit) ||
		       fail(err, FAULT_INPUT, "\"%s\" comes from git, but names no commit",
			    node->location);
	}
	if (!strchr(resolved, ':') || starts_with(resolved, "https:") ||
	    starts_with(resolved, "http:"))
		return true;
	fail(err, FAULT_INPUT, "\"%s\" comes from a %.*s: URL, not from a registry or from git",
	     node->location, (int)strcspn(resolved, ":"), resolved);
	return fail_hint(err, "make it a workspace, or publish it to the mirror");
}

static bool add_node(struct arena *arena, struct npm_lock *lock, const cJSON *entry,
		     struct error *err)
{
	struct npm_node *node = arena_new(arena, struct npm_node);
	const char *location = arena_strdup(arena, entry->string);

	if (lock->nodes.len == MAX_PACKAGES)
		return fail(err, FAULT_INPUT, "has more than %d packages", MAX_PACKAGES);
	*node = (struct npm_node){
		.location = location,
		.name = arena_strdup(arena,
				     json_text(entry, "name") ?: npm_location_name(location)),
		.version = arena_strdup(arena, json_text(entry, "version")),
		.integrity = arena_strdup(arena, json_text(entry, "integrity")),
		.entry = entry,
	};
	if (!read_source(arena, node, err) || !path_check(location, err))
		return false;
	node->dependencies = npm_manifest_dependencies(
		arena, entry, node->kind == NPM_WORKSPACE && lock->with_dev);
	if (cJSON_IsTrue(json_get(entry, "extraneous")) && node->kind == NPM_WORKSPACE)
		return true; /* npm remembers one that was deleted */
	lock->has_workspaces |= node->kind != NPM_PACKAGE;
	/* What the project itself bundles is marked alike, but is fetched as usual. */
	node->is_bundled = cJSON_IsTrue(json_get(entry, "inBundle")) &&
			   *npm_location_parent(arena, location) &&
			   !(node->integrity && json_get(lock->root->entry, "bundleDependencies"));
	if (!node->version && cJSON_IsTrue(json_get(entry, "optional")))
		return true; /* npm's note of one that it could not read */
	if (!node->is_bundled && node->kind == NPM_PACKAGE &&
	    !(npm_is_name(str_from(node->name)) && npm_is_version(node->version)))
		return fail(err, FAULT_INPUT, "\"%s\" has no valid name and version", location);
	vec_push(arena, &lock->nodes, node);
	map_put(arena, &lock->by_location, location, node);
	return true;
}

static bool check_version(const cJSON *document, struct error *err)
{
	const cJSON *version = json_get(document, "lockfileVersion");

	if (!version || !cJSON_IsNumber(version)) {
		fail(err, FAULT_INPUT, "not a package-lock.json: \"lockfileVersion\" is no number");
		return fail_hint(err, "`npm install --package-lock-only` writes one");
	}
	if (version->valueint == 2 || version->valueint == 3)
		return true;
	fail(err, FAULT_INPUT, "has lockfileVersion %d, and imgbuild reads 2 and 3",
	     version->valueint);
	return fail_hint(err, "convert it: npm install --package-lock-only --lockfile-version 3");
}

bool npm_lock_parse(struct arena *arena, struct str text, bool with_dev, struct npm_lock *out,
		    struct error *err)
{
	*out = (struct npm_lock){ .with_dev = with_dev, .root = arena_new(arena, struct npm_node) };
	if (!json_parse(text, &out->document, err))
		return fail_hint(err, "imgbuild reads npm's package-lock.json, which `npm install "
				      "--package-lock-only` writes");
	if (!check_version(out->document, err))
		return false;
	const cJSON *packages = json_get(out->document, "packages"), *root = json_get(packages, "");

	if (!cJSON_IsObject(root)) {
		fail(err, FAULT_INPUT, "\"packages\" has no entry for the project itself");
		return fail_hint(err, REGENERATE);
	}
	*out->root = (struct npm_node){ .location = "",
					.name = "the project",
					.entry = root,
					.dependencies =
						npm_manifest_dependencies(arena, root, with_dev) };
	json_each (entry, packages)
		if (entry != root && !add_node(arena, out, entry, err))
			return false;
	return true;
}

bool npm_lock_import(struct arena *arena, const struct npm_config *config, struct npm_lock *out,
		     struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str saved, text;
	const char *path;

	if (!local_find(arena, &config->root, config->lockfile, &path, err) ||
	    !file_read_input(&scratch, path, NPM_LOCK_MAX_SIZE, &saved, err))
		return false;
	if (!text_decode(&scratch, saved, &text, err) ||
	    !npm_lock_parse(arena, text, config->dev, out, err))
		return fail_within(err, "%s", config->lockfile->string);
	out->path = path;
	out->file_digest = digest_of(saved);
	return true;
}

void npm_lock_release(struct npm_lock *lock)
{
	json_release(&lock->document);
}

static struct npm_node *follow(const struct npm_lock *lock, const struct npm_node *from,
			       const struct npm_dependency *dependency)
{
	return npm_locate(&lock->by_location, from->location, dependency->name);
}

struct nodes {
	VEC_OF(struct npm_node *);
};

/* Maps each location to the nodes that cannot do without it. */
static struct map find_dependents(struct arena *arena, const struct npm_lock *lock)
{
	struct map dependents = { 0 };

	vec_each (node, &lock->nodes)
		map_put(arena, &dependents, (*node)->location, arena_new(arena, struct nodes));
	vec_each (node, &lock->nodes) {
		vec_each (dependency, &(*node)->dependencies) {
			const struct npm_node *needed = follow(lock, *node, dependency);

			if (needed && !dependency->is_optional)
				vec_push(arena,
					 (struct nodes *)map_get(&dependents, needed->location),
					 *node);
		}
	}
	return dependents;
}

static void find_obstacles(struct npm_lock *lock, const struct npm_target *target)
{
	AUTO(arena) scratch = { 0 };
	struct map dependents = find_dependents(&scratch, lock);
	struct nodes blocked = { 0 };

	vec_each (node, &lock->nodes) {
		if (!(*node)->is_bundled && !npm_manifest_runs_on((*node)->entry, target))
			(*node)->obstacle = *node;
		if ((*node)->obstacle)
			vec_push(&scratch, &blocked, *node);
	}
	for (size_t i = 0; i < blocked.len; i++) {
		const struct nodes *affected = map_get(&dependents, blocked.items[i]->location);

		vec_each (node, affected) {
			if ((*node)->obstacle)
				continue;
			(*node)->obstacle = blocked.items[i]->obstacle;
			vec_push(&scratch, &blocked, *node);
		}
	}
}

static bool has_word(const char *name, const char *wanted)
{
	for (struct str rest = str_from(name); rest.len; str_take(&rest, "@/-_."))
		if (str_is(str_take_until(&rest, "@/-_."), wanted))
			return true;
	return false;
}

/* "@rollup/rollup-linux-x64-gnu". A package that is missing has only its name to go by. */
static bool is_named_for(const char *name, const struct npm_target *target)
{
	bool is_musl = streq(target->libc, "musl");

	return has_word(name, is_musl && has_word(name, "linuxmusl") ? "linuxmusl" : "linux") &&
	       has_word(name, target->cpu) && !has_word(name, is_musl ? "gnu" : "musl");
}

/* npm leaves other platforms' packages out of a lock that it rebuilds from node_modules. */
static bool check_binaries(const struct npm_lock *lock, const struct npm_node *node,
			   const struct npm_target *target, struct error *err)
{
	const char *missing = NULL;

	vec_each (dependency, &node->dependencies) {
		if (!dependency->is_optional || dependency->is_peer ||
		    !is_named_for(dependency->name, target))
			continue;
		if (follow(lock, node, dependency))
			return true;
		missing = missing ?: dependency->name;
	}
	if (!missing)
		return true;
	fail(err, FAULT_INPUT, "%s needs %s on linux %s, which is missing", node->name, missing,
	     target->cpu);
	return lock->path
		       ? fail_hint(err, "the lockfile was made for another platform: " REGENERATE)
		       : fail_hint(err, "check that the mirror serves that package");
}

static bool check_dependency(const struct npm_node *node, const struct npm_dependency *dependency,
			     const struct npm_node *needed, const struct npm_target *target,
			     struct error *err)
{
	if (dependency->is_optional || node->is_bundled)
		return true;
	if (needed && needed->obstacle)
		return fail(err, FAULT_INPUT, "%s %s is required, but is not for linux %s with %s",
			    needed->obstacle->name, needed->obstacle->version, target->cpu,
			    target->libc);
	const cJSON *bundled = json_get(node->entry, "bundleDependencies");

	if (needed || dependency->is_peer || (bundled && *node->location))
		return true;
	fail(err, FAULT_INPUT, "%s needs %s, which is missing", node->name, dependency->name);
	return fail_hint(err, "the lockfile is incomplete: " REGENERATE);
}

static bool is_left_out(const struct npm_lock *lock, const struct npm_node *node)
{
	return node->obstacle || (!lock->with_dev && cJSON_IsTrue(json_get(node->entry, "dev")));
}

bool npm_lock_select(struct npm_lock *lock, const struct npm_target *target, struct error *err)
{
	VEC(const struct npm_node *) queue = { 0 };
	AUTO(arena) scratch = { 0 };

	find_obstacles(lock, target);
	vec_push(&scratch, &queue, lock->root);
	vec_each (node, &lock->nodes) {
		(*node)->is_selected = (*node)->kind != NPM_PACKAGE && !is_left_out(lock, *node);
		if ((*node)->is_selected)
			vec_push(&scratch, &queue, *node);
	}
	for (size_t i = 0; i < queue.len; i++) {
		const struct npm_node *node = queue.items[i];

		if (!node->is_bundled && !check_binaries(lock, node, target, err))
			return false;
		vec_each (dependency, &node->dependencies) {
			struct npm_node *needed = follow(lock, node, dependency);

			if (!check_dependency(node, dependency, needed, target, err))
				return false;
			if (!needed || needed->is_selected || is_left_out(lock, needed))
				continue;
			needed->is_selected = true;
			vec_push(&scratch, &queue, needed);
		}
	}
	return true;
}
