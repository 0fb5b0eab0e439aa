/* [npm]: a node_modules folder, from a list of packages or from a package-lock.json. */
#include "base/text/path.h"
#include "builder/inputs/npm/install/install.h"
#include "builder/inputs/npm/names.h"
#include "builder/inputs/npm/resolve/pinning.h"
#include "builder/inputs/npm/resolve/registry.h"
#include "builder/inputs/npm/resolve/resolver.h"

#define PROJECT_ORIGIN origin_of(ORIGIN_NODE, "project")
/* It is read after Python's, which gives PATH the order that the image's config has. */
#define PROFILE_PATH "/etc/profile.d/zz-npm.sh"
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
		    (node->integrity &&
		     !streq(node->integrity, pin_get(package->pin, "integrity"))))
			return fail(err, FAULT_REJECTED, "%s pins %s %s at %s, which %s does not",
				    install->state->plan->lock_path, package->name,
				    package->version, package->location,
				    install->config->lockfile->string);
	}
	return true;
}

static bool list_wanted(const struct npm_install *install, struct npm_dependencies *wanted,
			struct error *err)
{
	struct image_state *state = install->state;
	AUTO(npm_lock) imported = { 0 };

	vec_each (requirement, &install->config->packages) {
		const struct npm_package *package =
			npm_locate(&install->by_location, "", requirement->name);

		if (!package || !streq(package->name, requirement->real_name))
			return plan_fail_unpinned(state->plan, requirement->name, err);
		vec_push(state->arena, wanted, { requirement->name });
	}
	if (!install->config->lockfile)
		return true;
	if (!npm_lock_import(state->arena, install->config, &imported, err))
		return false;
	image_state_add_local_file(state, imported.path, &imported.file_digest);
	*wanted = imported.root->dependencies;
	return check_against_import(install, &imported, err);
}

/* PREFIX/package.json names what was asked for, without which `npm ls` calls it all extraneous. */
static bool write_project(const struct npm_install *install, struct error *err)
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
	return tree_write_file(state->tree, state->ctx->store,
			       path_join(arena, install->config->prefix, "package.json"), 0644,
			       PROJECT_ORIGIN, json_print_indented(arena, manifest), err);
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
static bool add_to_path(struct image_state *state, const char *folder, struct error *err)
{
	const char *quoted = shell_quoted(state->arena, folder);

	image_config_prepend_path(state->arena, &state->config, folder);
	return !tree_follow(state->tree, "/etc/profile.d") ||
	       tree_write_file(state->tree, state->ctx->store, PROFILE_PATH, 0644, PROJECT_ORIGIN,
			       str_from(arena_printf(state->arena, PROFILE, quoted, quoted)), err);
}

static bool apply_npm(const void *config, struct image_state *state, struct error *err)
{
	AUTO(npm_install) install = { state, config, image_state_pins(state, "npm") };
	const char *programs = path_join(state->arena, install.config->prefix, "node_modules/.bin");
	const struct tree_entry modules = { path_parent(state->arena, programs), PROJECT_ORIGIN,
					    S_IFDIR | 0755 };

	if (!add_to_path(state, programs, err) || !tree_add(state->tree, &modules, err) ||
	    !npm_install_files(&install, err) || !write_project(&install, err) ||
	    !npm_link_programs(&install, err))
		return false;
	vec_each (package, &install.packages)
		vec_push(state->arena, &state->layer_hints,
			 { .origin = (*package)->origin,
			   .source = (*package)->name,
			   .size = (*package)->pin ? (*package)->pin->file.size : 0 });
	image_state_drop_replaced(state, "npm");
	npm_describe(&install);
	return npm_run_scripts(&install, err);
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	const struct npm_config *npm = config;

	if (npm->packages.len)
		strings_push(arena, names, npm->mirror);
}

static bool prepare_npm(const void *config, const struct build_context *ctx UNUSED,
			struct error *err)
{
	const struct npm_config *npm = config;
	AUTO(arena) scratch = { 0 };
	AUTO(npm_lock) imported = { 0 };

	return !npm->lockfile || npm_lock_import(&scratch, npm, &imported, err);
}

static const struct operation_type npm_operation = {
	.name = "npm",
	.prepare = prepare_npm,
	.needs_sandbox = needs_sandbox,
	.apply = apply_npm,
	.ecosystem = "npm",
	.resolves_on = RESOLVES_ON_BASE,
	.list_mirrors = list_mirrors,
	.request = request_npm,
	.resolve = npm_resolve,
	.verify = npm_verify,
};

bool npm_parse(const struct table_scope *scope, const struct toml *table, struct error *err)
{
	struct npm_config *config = arena_new(scope->arena, struct npm_config);

	scope_add(scope, &npm_operation, config, table);
	return npm_config_parse(scope, table, config, err);
}
