#include "builder/inputs/conda/resolve/solver.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/text/path.h"
#include "mirrors/proxy/proxy.h"

#define INSTALL_HINT                                                                        \
	"install micromamba, or name a pixi.lock, a conda-lock.yml or an explicit list as " \
	"\"lockfile\", which need none"

/* The image decides neither. The second is for one whose C library is not there yet. */
#define ASSUMED_KERNEL "5.15"
#define ASSUMED_GLIBC_MINOR 17

/* micromamba has no mere preferences, so old pins are held ever more loosely until it succeeds. */
enum holding {
	HOLD_EVERY_BUILD,
	HOLD_REQUESTED_VERSIONS,
	HOLD_NOTHING,
};

struct solver {
	struct arena *arena;
	const struct resolution *resolution;
	const struct strings *specs, *mirrors;
	struct proxy proxy;
	struct strings requested, changed; /* names: of all specs, and of those that are new */
};

static void solver_release(struct solver *solver)
{
	proxy_release(&solver->proxy);
}

/* micromamba sees each mirror as the channel of that name. */
static bool route(void *context, struct arena *arena, const char *path, struct proxy_route *out,
		  struct error *err)
{
	const struct solver *solver = context;
	const struct mirror *mirror;
	struct str name, rest;

	str_cut(str_from(path), '/', &name, &rest);
	out->mirror = str_dup(arena, name);
	if (!strings_contain(solver->mirrors, out->mirror))
		return true;
	if (!mirrors_find(solver->resolution->fetcher->mirrors, out->mirror, &mirror, err))
		return false;
	out->link = url_join(arena, mirror->urls.items[0].text, str_dup(arena, rest));
	return true;
}

static void sort_out_specs(struct solver *solver)
{
	const struct request *old = lock_request(solver->resolution->old_lock, CONDA_ECOSYSTEM);
	struct arena *arena = solver->arena;

	vec_each (spec, solver->specs) {
		const char *name = conda_spec_name(arena, *spec);

		strings_push(arena, &solver->requested, name);
		if (old && !strings_contain(&old->lines, arena_printf(arena, "package %s", *spec)))
			strings_push(arena, &solver->changed, name);
	}
}

static struct strings constraints_of(const struct solver *solver, enum holding holding)
{
	const struct resolution *resolution = solver->resolution;
	struct strings constraints = { 0 };

	vec_each (pin, &resolution->old) {
		AUTO(error) ignored = { 0 };
		struct conda_file_name file;

		if (resolution_may_move(resolution, pin->name) ||
		    !conda_file_name_parse(solver->arena, pin->path, &file, &ignored))
			continue;
		if (holding == HOLD_EVERY_BUILD)
			strings_pushf(solver->arena, &constraints, "%s ==%s %s", file.name,
				      file.version, file.build);
		else if (holding == HOLD_REQUESTED_VERSIONS &&
			 strings_contain(&solver->requested, file.name) &&
			 !strings_contain(&solver->changed, file.name))
			strings_pushf(solver->arena, &constraints, "%s ==%s", file.name,
				      file.version);
	}
	return constraints;
}

/* Otherwise it would choose for this machine's C library, kernel, processor and GPU. */
static void describe_target(struct solver *solver)
{
	const struct resolution *resolution = solver->resolution;
	struct strings *env = &solver->proxy.env;
	struct arena *arena = solver->arena;

	strings_pushf(arena, env, "CONDA_OVERRIDE_GLIBC=2.%u",
		      resolution->provided.glibc_minor ?: ASSUMED_GLIBC_MINOR);
	strings_pushf(arena, env, "CONDA_OVERRIDE_ARCHSPEC=%s", resolution->platform->machine);
	strings_push(arena, env, "CONDA_OVERRIDE_LINUX=" ASSUMED_KERNEL);
	strings_push(arena, env, "CONDA_OVERRIDE_CUDA=");
}

static bool run_micromamba(const struct solver *solver, const struct strings *constraints,
			   enum holding holding, struct process_result *result, struct error *err)
{
	const struct proxy *proxy = &solver->proxy;
	struct arena *arena = solver->arena;
	const char *settings_path = arena_printf(arena, "%s/%d.yml", proxy->folder, holding);
	AUTO_JSON settings = JSON_OBJECT(
		{ "pinned_packages", json_strings(constraints) },
		{ "local_repodata_ttl", json_int(86400) },
		/* Shards may lie at any https: URL, to which the proxy grants no tunnel. */
		{ "use_sharded_repodata", json_bool(false) },
		{ "remote_max_retries", json_int(0) });
	struct process micromamba = { .env = &proxy->env,
				      .folder = proxy->folder,
				      .install_hint = INSTALL_HINT };

	strings_extend(arena, &micromamba.argv,
		       &STRINGS("micromamba", "create", "--dry-run", "--json", "--yes", "--rc-file",
				settings_path, "--prefix",
				path_join(arena, proxy->folder, "prefix"), "--platform",
				conda_subdir(solver->resolution->platform), "--override-channels",
				"--strict-channel-priority"));
	vec_each (mirror, solver->mirrors)
		strings_pushf(arena, &micromamba.argv, "--channel=%s%s", proxy->index_url, *mirror);
	strings_extend(arena, &micromamba.argv, solver->specs);
	return file_create(settings_path, json_print(arena, settings), 0644, err) &&
	       process_run(arena, &micromamba, result, err) && proxy_check(proxy, err);
}

static bool read_solution(struct arena *arena, const cJSON *answer, struct conda_files *out,
			  struct error *err)
{
	*out = (struct conda_files){ 0 };
	json_each (record, json_get(json_get(answer, "actions"), "LINK")) {
		struct conda_file file;
		const char *url;

		if (!json_need_text(record, "url", &url, err) ||
		    !conda_file_parse(arena, url, json_text(record, "sha256"),
				      json_text(record, "md5"), &file, err))
			return fail_within(err, "micromamba's answer");
		vec_push(arena, out, file);
	}
	return out->len || fail(err, FAULT_INPUT, "micromamba chose no package");
}

static bool fail_as_micromamba(const struct solver *solver, const struct process_result *result,
			       const cJSON *answer, struct error *err)
{
	const char *mirrors = strings_join(solver->arena, solver->mirrors, "\" with \"");
	struct str explanation = str_trim(result->errors);

	json_each (entry, json_get(answer, "log_history")) {
		const char *message = json_text(entry, "message");

		if (!streq(json_text(entry, "level"), "warning") && message &&
		    strlen(message) > explanation.len)
			explanation = str_from(message);
	}
	if (json_get(answer, "solver_problems")) {
		fail(err, FAULT_INPUT, "the mirror \"%s\" cannot satisfy %s on %s", mirrors,
		     strings_join(solver->arena, solver->specs, ", "),
		     solver->resolution->platform->name);
		error_set_hint(err, "check the spelling, or ask for other versions");
	} else {
		fail(err, FAULT_INPUT, "micromamba failed with status %d", result->status);
		error_set_hint(err,
			       "check the specs, and that the mirror \"%s\" is a channel, with "
			       "noarch/repodata.json beneath its URL",
			       mirrors);
	}
	error_set_detail(err, "%.*s", STR_ARG(explanation));
	return false;
}

bool conda_solve(const struct conda_config *config, const struct resolution *resolution,
		 const struct strings *specs, struct conda_files *out, struct error *err)
{
	struct arena *arena = resolution->arena;
	AUTO(solver) solver = { .arena = arena,
				.resolution = resolution,
				.specs = specs,
				.mirrors = &config->mirrors };

	if (!proxy_start_routed(arena, resolution->fetcher, route, &solver, &solver.proxy, err))
		return false;
	strings_pushf(arena, &solver.proxy.env, "MAMBA_ROOT_PREFIX=%s/root", solver.proxy.folder);
	/* The proxy is silent until it has all of a file. */
	strings_push(arena, &solver.proxy.env, "MAMBA_NO_LOW_SPEED_LIMIT=1");
	describe_target(&solver);
	sort_out_specs(&solver);
	for (enum holding holding = HOLD_EVERY_BUILD;; holding++) {
		const struct strings constraints = constraints_of(&solver, holding);
		AUTO(error) unreadable = { 0 };
		struct process_result result;
		AUTO_JSON answer = NULL;

		if (!run_micromamba(&solver, &constraints, holding, &result, err))
			return false;
		const bool has_answer = json_parse(result.output, &answer, &unreadable);

		if (has_answer && !result.status)
			return read_solution(arena, answer, out, err);
		if (!constraints.len)
			return fail_as_micromamba(&solver, &result, answer, err);
		report(resolution->ctx->reporter, REPORT_NOTE,
		       "conda: the locked %s do not fit what is asked for now, and may move",
		       holding == HOLD_EVERY_BUILD ? "builds" : "versions");
	}
}
