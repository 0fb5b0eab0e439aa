/* What is installed, told to conda in conda-meta/ and to the SBOM. Neither names the mirror. */
#include "base/text/path.h"
#include "builder/inputs/conda/install/environment.h"
#include "sbom/licenses/license.h"
#include "sbom/purl.h"

/* NULL if the package came only as a dependency. */
static const char *spec_for(const struct conda_environment *env,
			    const struct conda_package *package)
{
	AUTO(arena) scratch = { 0 };

	vec_each (spec, &env->wanted.specs)
		if (streq(conda_spec_name(&scratch, *spec), package->pin->name))
			return *spec;
	return NULL;
}

static cJSON *describe_path(const struct conda_path *path, const struct tree_entry *installed,
			    const char *relative)
{
	const bool is_file = S_ISREG(installed->mode);

	return JSON_OBJECT(
		{ "_path", json_string(relative) },
		{ "path_type", json_string(is_file		      ? "hardlink"
					   : S_ISDIR(installed->mode) ? "directory"
								      : "softlink") },
		{ "sha256", is_file ? json_hex(&path->packed->content.digest) : NULL },
		{ "sha256_in_prefix", is_file ? json_hex(&installed->content.digest) : NULL },
		{ "size_in_bytes",
		  is_file ? json_int((int64_t)path->packed->content.size) : NULL });
}

static cJSON *describe_generated(const char *relative, const char *type)
{
	return JSON_OBJECT({ "_path", json_string(relative) }, { "path_type", json_string(type) });
}

static void add_paths(const struct conda_environment *env, const struct conda_package *package,
		      cJSON *record)
{
	const char *prefix = env->config->prefix,
		   *real_prefix = tree_follow(env->state->tree, prefix)->path;
	cJSON *files = cJSON_CreateArray(), *paths = cJSON_CreateArray();

	for (size_t i = 0; i < package->installed.len; i++) {
		const struct tree_entry *entry = package->installed.items[i];
		const char *relative = entry->path + strlen(prefix) + 1;

		json_append(files, json_string(relative));
		json_append(paths,
			    i < package->paths.len
				    ? describe_path(&package->paths.items[i], entry, relative)
				    : describe_generated(relative, "unix_python_entry_point"));
	}
	vec_each (entry, &package->compiled) {
		const char *relative = (*entry)->path + strlen(real_prefix) + 1;

		json_append(files, json_string(relative));
		json_append(paths, describe_generated(relative, "pyc_file"));
	}
	json_add(record, "files", files);
	json_add(record, "paths_data",
		 JSON_OBJECT({ "paths", paths }, { "paths_version", json_int(1) }));
}

static bool write_record(const struct conda_environment *env, const struct conda_package *package,
			 struct error *err)
{
	const struct conda_file_name *file = &package->file;
	const struct blob *blob = &package->pin->file;
	AUTO(arena) scratch = { 0 };
	AUTO_JSON record = JSON_OBJECT(
		{ "name", json_string(package->pin->name) },
		{ "version", json_string(package->pin->version) },
		{ "build", json_string(file->build) }, { "subdir", json_string(file->subdir) },
		{ "channel", json_string("<unknown>") }, /* conda's own word for it */
		{ "fn", json_string(file->file) }, { "sha256", json_hex(&blob->digest) },
		{ "size", json_int((int64_t)blob->size) },
		{ "requested_spec", json_string(spec_for(env, package) ?: "") });

	add_paths(env, package, record);
	json_each (member, package->index)
		if (!json_get(record, member->string))
			json_add(record, member->string, cJSON_Duplicate(member, true));
	return tree_write_file(env->state->tree, env->state->ctx->store,
			       arena_printf(&scratch, "%s/conda-meta/%s-%s-%s.json",
					    env->config->prefix, file->name, file->version,
					    file->build),
			       0644, package->origin, json_print_indented(&scratch, record), err);
}

/* conda knows an environment by this file, and keeps what its last line asks for. */
static bool write_history(const struct conda_environment *env, struct error *err)
{
	struct image_state *state = env->state;
	AUTO_JSON specs = json_strings(&env->wanted.specs);
	AUTO(buf) history = { 0 };

	buf_puts(&history, "==> 1980-01-02 00:00:00 <==\n# cmd: imgbuild\n");
	vec_each (package, &env->packages)
		buf_printf(&history, "+%s-%s-%s\n", (*package)->file.name, (*package)->file.version,
			   (*package)->file.build);
	if (env->wanted.specs.len)
		buf_printf(&history, "# update specs: %s\n", json_print(state->arena, specs).ptr);
	return tree_write_file(state->tree, state->ctx->store,
			       path_join(state->arena, env->config->prefix, "conda-meta/history"),
			       0644, CONDA_OWN_ORIGIN("history"), buf_str(&history), err);
}

static const char *purl_of(struct arena *arena, const struct conda_package *package)
{
	struct purl purl = { .type = CONDA_ECOSYSTEM,
			     .name = package->pin->name,
			     .version = package->pin->version };

	strings_pushf(arena, &purl.qualifiers, "build=%s", package->file.build);
	strings_pushf(arena, &purl.qualifiers, "subdir=%s", package->file.subdir);
	return purl_format(arena, &purl);
}

static void add_component(const struct conda_environment *env, const struct conda_package *package)
{
	struct arena *arena = env->state->arena;
	const struct strings needs = conda_package_needs(arena, package);
	struct str summary = str_trim(str_from(json_text(package->about, "summary")));
	struct component component = {
		.ecosystem = CONDA_ECOSYSTEM,
		.name = package->pin->name,
		.version = package->pin->version,
		.purl = purl_of(arena, package),
		.homepage = arena_strdup(arena, json_text(package->about, "home")),
		.summary = summary.len ? str_dup(arena, str_take_until(&summary, "\n")) : NULL,
		.license =
			license_expression(arena, str_from(json_text(package->index, "license"))),
		.artifact = package->pin->file,
		.origin = package->origin,
		.requested = spec_for(env, package),
	};

	vec_each (name, &needs) {
		const struct conda_package *needed = map_get(&env->by_name, *name);

		if (needed)
			strings_push(arena, &component.depends_on, purl_of(arena, needed));
	}
	vec_push(arena, &env->state->inventory.components, component);
}

bool conda_write_records(const struct conda_environment *env, struct error *err)
{
	vec_each (package, &env->packages) {
		if (!write_record(env, *package, err))
			return false;
		add_component(env, *package);
	}
	return write_history(env, err);
}
