#include "builder/state.h"

#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/input.h"
#include "builder/secrets.h"
#include "oci/tree/accounts.h"
#include "oci/tree/listing.h"

#include <limits.h>

void assembly_init(struct assembly *assembly, struct arena *arena, const struct workshop *workshop,
		   const struct recipe *recipe, const struct lock *lock,
		   const struct platform *platform)
{
	*assembly = (struct assembly){
		.arena = arena,
		.workshop = workshop,
		.recipe = recipe,
		.lock = lock,
		.platform = platform,
		.sandbox = { .isolation = workshop->isolation,
			     .platform = platform,
			     .limits = recipe->limits,
			     .epoch = lock->epoch,
			     .store = workshop->store,
			     .jobs = workshop->jobs,
			     .reporter = workshop->reporter,
			     .spare = &assembly->spare_site },
		.layer_options = { workshop->store, recipe->codec, workshop->jobs,
				   workshop->ignore_cache },
		.tree = tree_new(arena),
		.inventory = { recipe->name, recipe->version, platform->architecture,
			       .created = lock->epoch },
	};
}

/* As in a Dockerfile, a new entrypoint drops the base image's command. */
static void apply_settings(struct assembly *assembly)
{
	const struct recipe *recipe = assembly->recipe;
	struct image_config *config = &assembly->config;
	struct arena *arena = assembly->arena;

	config->user = recipe->config.user ?: config->user;
	config->workdir = recipe->config.workdir ?: config->workdir;
	if (recipe->sets_entrypoint)
		config->entrypoint = recipe->config.entrypoint;
	if (recipe->sets_entrypoint || recipe->sets_cmd)
		config->cmd = recipe->config.cmd;
	if (!pairs_get(&config->env, "PATH"))
		strings_push(arena, &config->env, "PATH=" DEFAULT_PATH);
	vec_each (pair, &recipe->config.env)
		pairs_set(arena, &config->env, *pair);
	vec_each (pair, &recipe->config.labels)
		pairs_set(arena, &config->labels, *pair);
	strings_extend(arena, &config->ports, &recipe->config.ports);
}

static void apply_removals(struct assembly *assembly)
{
	struct arena *arena = assembly->arena;

	vec_each (pattern, &assembly->recipe->remove) {
		/* "/bin/…" names what lies in /usr/bin, so resolve the part before any wildcard. */
		const char *plain = arena_copy(arena, *pattern, strcspn(*pattern, "*?[\\"));
		const char *folder = path_parent(arena, plain),
			   *rest = *pattern + (path_name(plain) - plain);
		const struct tree_entry *real = tree_follow(assembly->tree, folder);

		if (!real || !tree_remove_matching(assembly->tree,
						   &STRINGS(path_join(arena, real->path, rest))))
			report(assembly->workshop->reporter, REPORT_WARNING,
			       "remove: \"%s\" matches nothing", *pattern);
	}
}

/* Makes sure that a container can start: its user exists, and so does its working folder. */
static bool settle_startup(struct assembly *assembly, struct error *err)
{
	const struct recipe *recipe = assembly->recipe;
	struct image_config *config = &assembly->config;
	struct identity user;

	if (!config->entrypoint.len && !config->cmd.len && !recipe->sets_cmd &&
	    tree_follow(assembly->tree, "/bin/sh"))
		strings_push(assembly->arena, &config->cmd,
			     tree_follow(assembly->tree, "/bin/bash") ? "/bin/bash" : "/bin/sh");
	if (!accounts_resolve(assembly->arena, assembly->tree, assembly->workshop->store,
			      config->user, &user, err))
		return fail_within(err, "%s: [image] user", recipe->path);
	const struct tree_entry *workdir = tree_follow(assembly->tree, config->workdir ?: "/");

	if (workdir)
		return S_ISDIR(workdir->mode) ||
		       fail(err, FAULT_INPUT, "%s: [image] workdir: %s is a file, not a folder",
			    recipe->path, config->workdir);
	return tree_add(assembly->tree,
			&(struct tree_entry){ config->workdir, "image:workdir", S_IFDIR | 0755,
					      user.uid, user.gid },
			err);
}

static bool apply_sections(struct assembly *assembly, bool base, bool final, struct error *err)
{
	vec_each (section, &assembly->recipe->sections) {
		const struct input *input = section->input;

		if (input->is_base != base || input->is_final != final)
			continue;
		AUTO(phase) phase = phase_begin(assembly->workshop->reporter, input->key);

		if (!input->apply(section->config, assembly, err))
			return false;
	}
	return true;
}

static bool apply_recipe(struct assembly *assembly, struct error *err)
{
	if (!apply_sections(assembly, true, false, err))
		return false;
	apply_settings(assembly);
	if (!apply_sections(assembly, false, false, err))
		return false;
	apply_removals(assembly);
	return secrets_check(assembly, err) && settle_startup(assembly, err) &&
	       apply_sections(assembly, false, true, err);
}

bool assembly_run(struct assembly *assembly, struct error *err)
{
	bool applied = apply_recipe(assembly, err);

	sandbox_site_release(&assembly->spare_site);
	return applied;
}

struct pins assembly_pins(const struct assembly *assembly, const char *ecosystem)
{
	return lock_select(assembly->arena, assembly->lock, ecosystem, assembly->platform);
}

void assembly_add_local_file(struct assembly *assembly, const char *path,
			     const struct digest *digest)
{
	char context[PATH_MAX];
	const char *name = path_name(path);

	/* Named from the context down, which keeps the host's folders out of the provenance. */
	if (realpath(assembly->recipe->context, context) && path_is_within(path, context))
		name = path + strlen(context) + (context[1] != '\0');
	vec_push(assembly->arena, &assembly->local_files,
		 { .name = arena_strdup(assembly->arena, name), .digest = *digest });
	strings_push(assembly->arena, &assembly->local_paths, arena_strdup(assembly->arena, path));
}

void stage_key_begin(struct hasher *key, const struct assembly *assembly, const char *name)
{
	const struct sandbox_settings *sandbox = &assembly->sandbox;

	hasher_add_text(key, name);
	hasher_add_text(key, sandbox->platform->name);
	hasher_add_text(key, isolation_name(sandbox->isolation));
	hasher_add_uint(key, sandbox->epoch);
	/* A stage that passed under looser limits says nothing about tighter ones. */
	hasher_update(key, &sandbox->limits, sizeof(sandbox->limits));
}

struct tree *stage_load(struct assembly *assembly, const char *label, const struct digest *key)
{
	if (assembly->workshop->ignore_cache)
		return NULL;
	struct tree *tree = tree_load(assembly->arena, assembly->workshop->store, key);

	if (tree) {
		strings_push(assembly->arena, &assembly->cached_stages, label);
		report(assembly->workshop->reporter, REPORT_DETAIL, "%s: from the cache", label);
	}
	return tree;
}

bool stage_save(const struct assembly *assembly, const struct digest *key, const struct tree *tree,
		struct error *err)
{
	return tree_save(assembly->workshop->store, key, tree, err);
}
