#include "builder/inputs/npm/resolve/resolver.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/npm/names.h"
#include "builder/inputs/npm/resolve/stand_in.h"
#include "builder/inputs/npm/tarball.h"
#include "builder/prefetch.h"
#include "mirrors/proxy/proxy.h"

#define INSTALL_HINT                                                                         \
	"install npm (`make setup`, or `apt-get install npm`), or name a package-lock.json " \
	"as \"lockfile\", which needs none"

static cJSON *project_manifest(struct arena *arena, const struct npm_config *config)
{
	cJSON *dependencies = cJSON_CreateObject();

	vec_each (requirement, &config->packages)
		json_add(dependencies, requirement->name,
			 json_string(npm_stand_in_range(arena, requirement)));
	return JSON_OBJECT({ "name", json_string("image") }, { "dependencies", dependencies });
}

/* What npm would have written of a pin: it trusts a lock to hold each package's needs. */
static bool add_old_pin(const struct resolution *resolution, const struct pin *pin, cJSON *packages,
			struct error *err)
{
	static const char *const copied[] = {
		"dependencies",
		"optionalDependencies",
		"peerDependencies",
		"peerDependenciesMeta",
		"bundleDependencies",
		"bundledDependencies",
		"os",
		"cpu",
		"libc",
	};
	struct strings locations = npm_pin_locations(resolution->arena, pin);
	AUTO(npm_tarball) tarball = { 0 };

	if (pin_get(pin, "commit")) /* it has a stand-in */
		return true;
	if (!npm_tarball_open(resolution->ctx->store, pin, &tarball, err))
		return false;
	vec_each (location, &locations) {
		if (!starts_with(*location, "node_modules/") || !npm_is_location(*location) ||
		    json_get(packages, *location))
			continue;
		cJSON *entry = JSON_OBJECT({ "name", json_string(pin->name) },
					   { "version", json_string(pin->version) },
					   { "integrity", json_string(pin_get(pin, "integrity")) });

		for (size_t i = 0; i < ARRAY_LEN(copied); i++)
			json_add(entry, copied[i],
				 cJSON_Duplicate(json_get(tarball.manifest, copied[i]), true));
		json_add(packages, *location, entry);
	}
	return true;
}

/*
 * npm 9 never looks for an optional package that a lock lacks, such as one that is to move, but it
 * replaces one whose version does not fit. Only the range "*" admits this stand-in.
 */
static void add_stand_ins(struct arena *arena, cJSON *packages)
{
	struct map locations = { 0 };

	json_each (entry, packages)
		map_put(arena, &locations, entry->string, entry);
	json_each (entry, packages) {
		json_each (range, json_get(entry, "optionalDependencies")) {
			if (!npm_is_name(str_from(range->string)) ||
			    npm_locate(&locations, entry->string, range->string))
				continue;
			if (cJSON_IsString(range) && streq(range->valuestring, "*"))
				cJSON_SetValuestring((cJSON *)range, ">=0.0.0");
			json_add(packages,
				 arena_printf(arena, "%s/node_modules/%s", entry->string,
					      range->string),
				 JSON_OBJECT({ "version", json_string("0.0.0-unresolved") },
					     { "optional", json_bool(true) }));
		}
	}
}

static bool write_json(struct arena *arena, const char *folder, const char *name,
		       const cJSON *document, struct error *err)
{
	return file_create(path_join(arena, folder, name), json_print(arena, document), 0644, err);
}

/* A package-lock.json of the pins that must stay, which npm then completes. */
static bool write_project(const struct npm_config *config, const struct resolution *resolution,
			  const char *folder, struct error *err)
{
	struct arena *arena = resolution->arena;
	cJSON *packages = JSON_OBJECT({ "", project_manifest(arena, config) });
	AUTO_JSON lock = JSON_OBJECT({ "lockfileVersion", json_int(3) }, { "packages", packages });
	struct pins staying = { 0 };

	/* A global install has another layout, in which the old places mean nothing. */
	const struct request *old = lock_request(resolution->old_lock, "npm");
	bool was_global = old && strings_contain(&old->lines, "global");

	vec_each (pin, &resolution->old)
		if (!resolution_may_move(resolution, pin->name) && was_global == config->global)
			vec_push(arena, &staying, *pin);
	if (!staying.len) /* follow another platform, if one was just resolved */
		staying = lock_select(arena, resolution->lock, "npm", NULL);
	if (!prefetch_all(resolution->ctx, &staying, err))
		return false;
	vec_each (pin, &staying)
		if (!add_old_pin(resolution, pin, packages, err))
			return false;
	add_stand_ins(arena, packages);
	return write_json(arena, folder, "package.json", json_get(packages, ""), err) &&
	       (!staying.len || write_json(arena, folder, "package-lock.json", lock, err));
}

/* Debian 13's npm forgets a proxy's login. */
static const char show_login[] =
	"const http = require('http'), { request } = http\n"
	"const { username, password } = new URL(process.env.http_proxy)\n"
	"const login = 'Basic ' + Buffer.from(`${username}:${password}`).toString('base64')\n"
	"http.request = (...given) => request(...given).setHeader('Proxy-Authorization', login)\n";

/* npm prefers versions whose "engines" admit the Node that runs it, and has no flag for another. */
#define POSE_AS_NODE "Object.defineProperty(process, 'version', { value: 'v%s' })\n"

static bool write_preamble(struct arena *arena, struct proxy *proxy, const char *node_version,
			   struct error *err)
{
	AUTO(buf) script = { 0 };

	buf_puts(&script, show_login);
	if (node_version)
		buf_printf(&script, POSE_AS_NODE, node_version);
	strings_push(arena, &proxy->env, "NODE_OPTIONS=--require ./preamble.cjs");
	return file_create(path_join(arena, proxy->folder, "preamble.cjs"), buf_str(&script), 0644,
			   err);
}

static bool fail_as_npm(struct arena *arena, const struct plan *plan,
			const struct npm_config *config, const struct process_result *result,
			struct error *err)
{
	AUTO(error) unreadable = { 0 };
	AUTO_JSON answer = NULL;

	if (!json_parse(result->output, &answer, &unreadable) || !json_get(answer, "error")) {
		fail(err, FAULT_SYSTEM, "npm failed with status %d", result->status);
		error_set_detail(err, "%.*s", STR_ARG(str_trim(result->errors)));
		return false;
	}
	const cJSON *error = json_get(answer, "error");
	const char *code = json_text(error, "code") ?: "",
		   *detail = json_text(error, "detail") ?: "";
	struct str summary = str_from(json_text(error, "summary")), name;

	summary = str_take_until(&summary, "\n");
	if (streq(code, "E404") && str_cut(str_from(detail), '\'', &name, &name)) {
		fail(err, FAULT_INPUT, "the mirror \"%s\" has no package %s", config->mirror,
		     str_dup(arena, str_take_until(&name, "'")));
		return fail_hint(err, "check the spelling, and that the mirror serves its scope");
	}
	fail(err, FAULT_INPUT, "npm: %.*s", STR_ARG(summary));
	/* npm's own advice is of flags that a recipe does not have. */
	const char *advice = strstr(detail, "\nFix the upstream") ?: strchr(detail, '\0');

	if (*detail && !streq(code, "ETARGET"))
		error_set_detail(err, "%.*s",
				 STR_ARG(str_trim((struct str){ detail, advice - detail })));
	return fail_hint(err,
			 "change \"packages\", or let pins move with `imgbuild lock %s --update`",
			 plan->path);
}

static bool run_npm(struct arena *arena, const struct proxy *proxy, bool is_forced,
		    struct process_result *result, struct error *err)
{
	const struct process npm = { STRINGS("npm", "install", "--package-lock-only",
					     "--ignore-scripts", "--json", "--lockfile-version=3",
					     "--git=/bin/false",
					     is_forced ? "--force" : "--no-force"),
				     &proxy->env, proxy->folder, .install_hint = INSTALL_HINT };

	return process_run(arena, &npm, result, err) && proxy_check(proxy, err);
}

static bool find_node_version(const struct npm_config *config, const struct resolution *resolution,
			      const char **out, struct error *err)
{
	const struct promises *promises = &resolution->provided.promises;
	const struct program_search search = image_state_search(
		resolution->state, pairs_get(&config->image->config.env, "PATH"), promises);
	struct provided_program node;

	/* Conda's goes first on PATH. */
	*out = config->node ?: config->is_on_conda ? promises->node : NULL;
	if (*out)
		return true;
	if (!provided_node(resolution->arena, &search, &node, err))
		return false;
	*out = node.version;
	return true;
}

/* As variables, since an npm that predates them would refuse them as flags. */
static void add_settings(struct arena *arena, const struct npm_config *config, bool has_stand_ins,
			 struct strings *env)
{
	strings_extend(arena, env,
		       &STRINGS("npm_config_allow_git=none", "npm_config_allow_file=none"));
	strings_pushf(arena, env, "npm_config_allow_directory=%s", has_stand_ins ? "root" : "none");
	if (has_stand_ins)
		strings_push(arena, env, "npm_config_install_links=true");
	if (config->global)
		strings_push(arena, env, "npm_config_install_strategy=shallow");
}

bool npm_resolver_run(const struct npm_config *config, const struct resolution *resolution,
		      struct npm_lock *out, struct error *err)
{
	struct arena *arena = resolution->arena;
	AUTO(proxy) proxy = { 0 };
	struct strings repositories = { 0 };
	struct process_result result;
	const char *node;
	struct str text;

	if (!find_node_version(config, resolution, &node, err) ||
	    !proxy_start(arena, resolution->fetcher, config->mirror, &proxy, err))
		return false;
	if (!npm_stand_ins_write(config, resolution, proxy.folder, &repositories, err) ||
	    !write_project(config, resolution, proxy.folder, err) ||
	    !write_preamble(arena, &proxy, node, err))
		return false;
	add_settings(arena, config, repositories.len, &proxy.env);
	if (!run_npm(arena, &proxy, false, &result, err))
		return false;
	/* npm checks required packages against the host. We check them against the image, later. */
	if (result.status && str_contains(result.output, "\"EBADPLATFORM\"") &&
	    !run_npm(arena, &proxy, true, &result, err))
		return false;
	if (result.status)
		return fail_as_npm(arena, resolution->plan, config, &result, err);
	if (!file_read(arena, path_join(arena, proxy.folder, "package-lock.json"),
		       NPM_LOCK_MAX_SIZE, &text, err))
		return false;
	if (!npm_stand_ins_undo(arena, &repositories, &text, err) ||
	    !npm_lock_parse(arena, text, true, out, err))
		return false;
	return !out->has_workspaces ||
	       fail(err, FAULT_INPUT, "one of the packages depends on a local folder");
}
