/* [conda]: an environment of conda packages, solved by micromamba or imported from a lockfile. */
#include "builder/inputs/conda/install/environment.h"
#include "builder/inputs/conda/resolve/import.h"
#include "builder/inputs/conda/resolve/resolve.h"
#include "builder/inputs/owner.h"
#include "builder/inputs/script_list.h"

static bool prepare(const void *config, const struct build_context *ctx UNUSED, struct error *err)
{
	const struct conda_config *conda = config;
	AUTO(arena) scratch = { 0 };
	struct conda_import import;

	if (!conda_import_load(&scratch, conda, &import, err))
		return false;
	if (!import.from_pypi.len || conda->has_python_table)
		return true;
	toml_fail(conda->lockfile, err, "%s also lists %s for pip, which [conda] does not install",
		  conda->lockfile->string, strings_join(&scratch, &import.from_pypi, ", "));
	return fail_hint(err, "list them as the packages of a [python] table");
}

static bool needs_sandbox(const void *config)
{
	const struct conda_config *conda = config;

	return conda->bytecode || conda->scripts.len;
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	strings_extend(arena, names, &((const struct conda_config *)config)->mirrors);
}

/* Of what it says, so that neither line ends nor the host in its URLs make the lock stale. */
static struct digest digest_of_files(const struct conda_files *files)
{
	AUTO(hasher) hasher = { 0 };

	vec_each (file, files) {
		hasher_add_text(&hasher, file->subdir);
		hasher_add_text(&hasher, file->path);
		hasher_add_digest(&hasher, &file->sha256);
		hasher_add_text(&hasher, file->md5);
	}
	return hasher_finish(&hasher);
}

static bool request(struct arena *arena, const void *config, const struct promises *promises,
		    struct strings *lines, struct error *err)
{
	const struct conda_config *conda = config;
	struct conda_import import;

	if (!conda_import_load(arena, conda, &import, err))
		return false;
	const struct digest digest = digest_of_files(&import.files);

	strings_pushf(arena, lines, "mirror %s", strings_join(arena, &conda->mirrors, " "));
	if (import.is_explicit)
		strings_pushf(arena, lines, "lockfile %s %.16s", conda->lockfile->string,
			      digest_hex(&digest).text);
	else if (promises->glibc)
		strings_pushf(arena, lines, "glibc %s", promises->glibc);
	vec_each (spec, &import.specs)
		strings_pushf(arena, lines, "package %s", *spec);
	return true;
}

static bool check_lock(const void *config, const struct lock *lock, struct error *err)
{
	const struct conda_config *conda = config;
	AUTO(arena) scratch = { 0 };
	const struct strings known = script_list_pinned_names(&scratch, lock, CONDA_ECOSYSTEM);

	return script_list_check(conda->table, &conda->scripts, &known, err);
}

static const char *release_of(struct arena *arena, const struct pin *pin)
{
	struct str version = str_from(pin->version);

	return str_dup(arena, str_take(&version, DIGITS "."));
}

/* The prefix comes first on PATH, so these take the place of Debian's. */
static void promise(struct arena *arena, const struct pins *pins, struct promises *promises)
{
	const struct pin *python = pins_find(pins, "python"), *node = pins_find(pins, "nodejs");

	if (conda_python_minor(python))
		promises->python = release_of(arena, python);
	if (node)
		promises->node = release_of(arena, node);
}

/* Reviewers read the lockfile, so the pins may not say anything else. */
static bool check_against_import(const struct conda_environment *env, struct error *err)
{
	const struct image_state *state = env->state;
	const char *name = env->config->lockfile->string;
	struct conda_files files;

	if (!conda_import_select(state->arena, &env->wanted, state->platform, &files, err))
		return fail_within(err, "%s", name);
	vec_each (file, &files) {
		const struct pin *pin = pins_find(&env->pins, file->name.name);

		if (!pin)
			return plan_fail_unpinned(state->plan, file->name.name, err);
		if (!streq(pin->path, file->path) ||
		    (digest_is_set(&file->sha256) && !digest_eq(&file->sha256, &pin->file.digest)))
			return fail(err, FAULT_REJECTED, "%s pins another file for %s than %s does",
				    state->plan->lock_path, pin->name, name);
	}
	return files.len == env->pins.len ||
	       fail(err, FAULT_REJECTED, "%s pins conda packages that %s does not list",
		    state->plan->lock_path, name);
}

static bool check_pins(const struct conda_environment *env, struct error *err)
{
	vec_each (spec, &env->wanted.specs) {
		const char *name = conda_spec_name(env->state->arena, *spec);

		if (!starts_with(name, "__") && !pins_find(&env->pins, name))
			return plan_fail_unpinned(env->state->plan, name, err);
	}
	return !env->wanted.is_explicit || check_against_import(env, err);
}

static bool apply(const void *config, struct image_state *state, struct error *err)
{
	AUTO(conda_environment) env = { .state = state,
					.config = config,
					.pins = image_state_pins(state, CONDA_ECOSYSTEM) };

	if (!conda_import_load(state->arena, env.config, &env.wanted, err) ||
	    !check_pins(&env, err))
		return false;
	if (env.wanted.path)
		image_state_add_local_file(state, env.wanted.path, &env.wanted.digest);
	if (!conda_install_files(&env, err) || !conda_compile_bytecode(&env, err))
		return false;
	return conda_write_records(&env, err) && conda_activate(&env, err);
}

static const struct operation_type conda_operation = {
	.name = "conda",
	.prepare = prepare,
	.needs_sandbox = needs_sandbox,
	.apply = apply,
	.ecosystem = CONDA_ECOSYSTEM,
	.resolves_on = RESOLVES_ON_BASE,
	.list_mirrors = list_mirrors,
	.request = request,
	.resolve = conda_resolve,
	.verify = conda_verify,
	.check_lock = check_lock,
	.promise = promise,
};

bool conda_parse(const struct table_scope *scope, const struct toml *table, struct error *err)
{
	struct conda_config *config = arena_new(scope->arena, struct conda_config);

	if (!conda_config_parse(scope, table, config, err))
		return false;
	scope_add(scope, &conda_operation, config, table);
	scope_add_owner(scope, table, &(struct owned_paths){ .trees = STRINGS(config->prefix) });
	return true;
}
