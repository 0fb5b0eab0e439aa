/* [npm]: a node_modules folder, from a list of packages or from a package-lock.json. */
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/npm/install/install.h"
#include "builder/inputs/npm/names.h"
#include "builder/inputs/npm/resolve/pinning.h"
#include "builder/inputs/npm/resolve/registry.h"
#include "builder/inputs/npm/resolve/resolver.h"
#include "builder/inputs/owner.h"
#include "builder/inputs/script_list.h"
#include "mirrors/git/git.h"

#define PROJECT_ORIGIN origin_of(ORIGIN_NODE, "project")
/* It is read after Python's, which gives PATH the order that the image's config has. */
#define PROFILE_PATH "/etc/profile.d/zz-npm.sh"
#define PREFIX_VARIABLE "NPM_CONFIG_PREFIX"
#define PROFILE "case \":$PATH:\" in\n*:%s:*) ;;\n*) export PATH=%s:\"$PATH\" ;;\nesac\n"

static bool needs_sandbox(const void *config)
{
	return ((const struct npm_config *)config)->scripts.len;
}

static bool request_npm(struct arena *arena, const void *config, const struct promises *promises,
			struct strings *lines, struct error *err)
{
	const struct npm_config *npm = config;
	const char *node = npm->node ?: promises->node;
	AUTO(npm_lock) imported = { 0 };

	strings_pushf(arena, lines, "mirror %s", npm->mirror);
	if (!npm->lockfile) {
		if (npm->global)
			strings_push(arena, lines, "global");
		if (node)
			strings_pushf(arena, lines, "node %s", node);
		vec_each (requirement, &npm->packages)
			strings_pushf(arena, lines, "package %s@%s", requirement->name,
				      requirement->range);
		return true;
	}
	if (!npm_lock_import(arena, npm, &imported, err))
		return false;
	/* Of what it says, so that a checkout with other line ends is not stale. */
	struct digest digest =
		digest_of(json_print(arena, json_get(imported.document, "packages")));

	strings_pushf(arena, lines, "lockfile %s %.16s%s", npm->lockfile->string,
		      digest_hex(&digest).text, npm->dev ? "" : " without dev");
	return true;
}

/* Reviewers read the package-lock.json, so the pins may not say anything else. */
static bool check_against_import(const struct npm_install *install, const struct npm_lock *imported,
				 struct error *err)
{
	vec_each (item, &install->packages) {
		const struct npm_package *package = *item;
		const struct npm_node *node = map_get(&imported->by_location, package->location);

		if (!package->pin)
			continue;
		if (!node || !streq(node->name, package->name) ||
		    !streq(node->version, package->version) ||
		    !streq(node->commit, pin_get(package->pin, "commit")) ||
		    (node->integrity &&
		     !streq(node->integrity, pin_get(package->pin, "integrity"))))
			return fail(err, FAULT_REJECTED, "%s pins %s %s at %s, which %s does not",
				    install->state->plan->lock_path, package->name,
				    package->version, package->location,
				    install->config->lockfile->string);
	}
	return true;
}

static bool answers(const struct npm_package *package, const struct npm_requirement *wanted)
{
	if (!package || !package->pin || !streq(pin_get(package->pin, "from"), wanted->repository))
		return false;
	if (!wanted->repository)
		return streq(package->name, wanted->real_name);
	return streq(pin_get(package->pin, git_is_commit_id(wanted->ref) ? "commit" : "ref"),
		     wanted->ref);
}

static bool add_workspaces(struct npm_install *install, const struct npm_lock *imported,
			   struct error *err)
{
	vec_each (node, &imported->nodes) {
		const struct npm_node *target =
			map_get(&imported->by_location, (*node)->target ?: "");

		if (!target ||
		    (!imported->with_dev && cJSON_IsTrue(json_get(target->entry, "dev"))))
			continue;
		if (!npm_install_workspace(install, (*node)->location, target->location, err))
			return fail_within(err, "the workspace \"%s\"", target->location);
	}
	return true;
}

static bool list_wanted(struct npm_install *install, struct npm_dependencies *wanted,
			struct error *err)
{
	struct image_state *state = install->state;
	AUTO(npm_lock) imported = { 0 };

	vec_each (requirement, &install->config->packages) {
		if (!answers(npm_locate(&install->by_location, "", requirement->name), requirement))
			return plan_fail_unpinned(state->plan, requirement->name, err);
		vec_push(state->arena, wanted, { requirement->name });
	}
	if (!install->config->lockfile)
		return true;
	if (!npm_lock_import(state->arena, install->config, &imported, err))
		return false;
	image_state_add_local_file(state, imported.path, &imported.file_digest);
	*wanted = imported.root->dependencies;
	return check_against_import(install, &imported, err) &&
	       add_workspaces(install, &imported, err);
}

/* PREFIX/package.json names what was asked for, without which `npm ls` calls it all extraneous. */
static bool write_project(struct npm_install *install, struct error *err)
{
	struct image_state *state = install->state;
	struct arena *arena = state->arena;
	cJSON *dependencies = cJSON_CreateObject();
	AUTO_JSON manifest =
		JSON_OBJECT({ "private", json_bool(true) }, { "dependencies", dependencies });
	struct npm_dependencies wanted = { 0 };

	if (!list_wanted(install, &wanted, err))
		return false;
	vec_each (dependency, &wanted) {
		struct npm_package *package =
			npm_locate(&install->by_location, "", dependency->name);

		if (!package && !dependency->is_optional && !dependency->is_peer)
			return plan_fail_unpinned(state->plan, dependency->name, err);
		if (!package)
			continue;
		package->is_requested = true;
		json_add(dependencies, dependency->name,
			 streq(dependency->name, package->name)
				 ? json_string(package->version)
				 : json_stringf("npm:%s@%s", package->name, package->version));
	}
	const char *path = path_join(arena, install->config->prefix, "package.json");

	if (install->config->global ||
	    (install->config->has_workspaces && tree_follow(state->tree, path)))
		return true;
	return tree_write_file(state->tree, state->ctx->store, path, 0644, PROJECT_ORIGIN,
			       json_print_indented(arena, manifest), err);
}

static const char *shell_quoted(struct arena *arena, const char *text)
{
	AUTO(buf) quoted = { 0 };

	for (; *text; text++)
		if (*text == '\'')
			buf_puts(&quoted, "'\\''");
		else
			buf_putc(&quoted, *text);
	return arena_printf(arena, "'%s'", buf_str(&quoted).ptr);
}

/* A login shell sets PATH anew, so it is told as well. */
static bool add_to_path(struct image_state *state, const struct npm_config *npm, struct error *err)
{
	struct arena *arena = state->arena;
	const char *quoted = shell_quoted(arena, npm->programs);
	const char *path = arena_printf(arena, ":%s:", pairs_get(&state->config.env, "PATH"));
	AUTO(buf) profile = { 0 };

	/* /usr/local/bin must not overtake a virtual environment. */
	if (!npm->global || !strstr(path, arena_printf(arena, ":%s:", npm->programs)))
		image_config_prepend_path(arena, &state->config, npm->programs);
	buf_printf(&profile, PROFILE, quoted, quoted);
	if (npm->global && !pairs_get(&npm->image->config.env, PREFIX_VARIABLE)) {
		pairs_set(arena, &state->config.env,
			  arena_printf(arena, PREFIX_VARIABLE "=%s", npm->prefix));
		buf_printf(&profile, "export " PREFIX_VARIABLE "=%s\n",
			   shell_quoted(arena, npm->prefix));
	}
	return !tree_follow(state->tree, "/etc/profile.d") ||
	       tree_write_file(state->tree, state->ctx->store, PROFILE_PATH, 0644, PROJECT_ORIGIN,
			       buf_str(&profile), err);
}

static bool add_folders(struct image_state *state, const struct npm_config *npm, struct error *err)
{
	struct tree_entry folder = { .path = path_join(state->arena, npm->home, "node_modules"),
				     .origin = PROJECT_ORIGIN,
				     .mode = S_IFDIR | 0755 };

	if (!tree_add(state->tree, &folder, err))
		return false;
	folder.path = npm->programs;
	return !npm->global || tree_follow(state->tree, folder.path) ||
	       tree_add(state->tree, &folder, err);
}

static bool scripts_wait(const struct npm_config *npm, const struct image_state *state)
{
	return npm->scripts_wait && state->format->npm_scripts_get_more;
}

static bool apply_waiting_scripts(const void *config, struct image_state *state, struct error *err)
{
	AUTO(npm_install) install = { state, config, image_state_pins(state, "npm") };

	return !scripts_wait(config, state) ||
	       (npm_install_read(&install, err) && npm_run_scripts(&install, err));
}

static bool apply_npm(const void *config, struct image_state *state, struct error *err)
{
	AUTO(npm_install) install = { state, config, image_state_pins(state, "npm") };

	if (!add_to_path(state, config, err) || !add_folders(state, config, err))
		return false;
	if (!npm_install_read(&install, err) || !npm_install_files(&install, err))
		return false;
	if (!write_project(&install, err) || !npm_link_programs(&install, err))
		return false;
	vec_each (package, &install.packages)
		vec_push(state->arena, &state->layer_hints,
			 { .origin = (*package)->origin,
			   .source = (*package)->name,
			   .size = (*package)->pin ? (*package)->pin->file.size : 0 });
	image_state_drop_replaced(state, "npm");
	npm_describe(&install);
	return scripts_wait(config, state) || npm_run_scripts(&install, err);
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	const struct npm_config *npm = config;

	if (npm->packages.len)
		strings_push(arena, names, npm->mirror);
}

/* Bundled packages have no pins, so without a lockfile only the install knows every name. */
static bool check_lock(const void *config, const struct lock *lock, struct error *err)
{
	const struct npm_config *npm = config;
	AUTO(arena) scratch = { 0 };
	AUTO(npm_lock) imported = { 0 };

	if (!npm->scripts.len || !npm->lockfile)
		return true;
	if (!npm_lock_import(&scratch, npm, &imported, err))
		return false;
	struct strings known = script_list_pinned_names(&scratch, lock, "npm");

	vec_each (node, &imported.nodes)
		if ((*node)->name)
			strings_push(&scratch, &known, (*node)->name);
	strings_sort_unique(&known);
	return script_list_check(npm->table, &npm->scripts, &known, err);
}

static const struct operation_type npm_operation = {
	.name = "npm",
	.needs_sandbox = needs_sandbox,
	.apply = apply_npm,
	.ecosystem = "npm",
	.resolves_on = RESOLVES_ON_BASE,
	.list_mirrors = list_mirrors,
	.request = request_npm,
	.resolve = npm_resolve,
	.verify = npm_verify,
	.check_lock = check_lock,
};

static const struct operation_type waiting_scripts_operation = { .name = "npm scripts",
								 .apply = apply_waiting_scripts };

static bool may_bring_node(const struct toml *tables)
{
	const struct toml *files = toml_get(tables, "file");

	for (size_t i = 0; files && i < files->len; i++)
		if (toml_get(&files->items[i], "stage"))
			return true;
	return toml_get(tables, "download");
}

/* All that npm writes to when it installs more, and no more: the prefix may be shared. */
static void add_owner(const struct table_scope *scope, const struct npm_config *npm,
		      const struct npm_lock *imported)
{
	struct arena *arena = scope->arena;
	struct owned_paths paths = { 0 };

	strings_push(arena, &paths.trees, path_join(arena, npm->home, "node_modules"));
	vec_each (node, &imported->nodes)
		if ((*node)->kind == NPM_WORKSPACE)
			strings_pushf(arena, &paths.trees, "%s/node_modules",
				      path_join(arena, npm->home, (*node)->location));
	strings_push(arena, &paths.entries,
		     npm->global ? npm->programs : path_join(arena, npm->prefix, "package.json"));
	if (!streq(npm->prefix, "/"))
		strings_push(arena, &paths.entries, npm->prefix);
	scope_add_owner(scope, npm->table, &paths);
}

bool npm_parse(const struct table_scope *scope, const struct toml *table, struct error *err)
{
	struct npm_config *config = arena_new(scope->arena, struct npm_config);
	AUTO(arena) scratch = { 0 };
	AUTO(npm_lock) imported = { 0 };

	if (!npm_config_parse(scope, table, config, err) ||
	    (config->lockfile && !npm_lock_import(&scratch, config, &imported, err)))
		return false;
	config->has_workspaces = imported.has_workspaces;
	config->scripts_wait =
		config->scripts.len && !config->has_workspaces && may_bring_node(scope->tables);
	(config->has_workspaces ? scope_add_late : scope_add)(scope, &npm_operation, config, table);
	if (config->scripts_wait)
		scope_add_late(scope, &waiting_scripts_operation, config, table);
	add_owner(scope, config, &imported);
	return true;
}
