#include "builder/inputs/image.h"

#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/secrets.h"
#include "builder/inputs/step/cleanup.h"
#include "builder/installed.h"
#include "oci/tree/accounts.h"

#include <sys/stat.h>

/* As in a Dockerfile, a new entrypoint drops the base image's command. */
static bool apply_settings(const void *own, struct image_state *state, struct error *err UNUSED)
{
	const struct image_settings *settings = own;
	struct image_config *config = &state->config;
	struct arena *arena = state->arena;

	config->user = settings->config.user ?: config->user;
	config->workdir = settings->config.workdir ?: config->workdir;
	if (settings->sets_entrypoint)
		config->entrypoint = settings->config.entrypoint;
	if (settings->sets_entrypoint || settings->sets_cmd)
		config->cmd = settings->config.cmd;
	if (!pairs_get(&config->env, "PATH"))
		strings_push(arena, &config->env, "PATH=" DEFAULT_PATH);
	vec_each (pair, &settings->config.env)
		pairs_set(arena, &config->env, *pair);
	vec_each (pair, &settings->config.labels)
		pairs_set(arena, &config->labels, *pair);
	strings_extend(arena, &config->ports, &settings->config.ports);
	strings_extend(arena, &state->allowed_secrets, &settings->allow_secrets);
	return true;
}

static bool remove_matching(struct tree *tree, const char *pattern)
{
	AUTO(arena) scratch = { 0 };
	/* "/bin/…" names what lies in /usr/bin, so resolve the part before any wildcard. */
	const char *plain = arena_copy(&scratch, pattern, strcspn(pattern, "*?[\\"));
	const char *rest = pattern + (path_name(plain) - plain);
	const struct tree_entry *real = tree_follow(tree, path_parent(&scratch, plain));

	return real && tree_remove_matching(tree, &STRINGS(path_join(&scratch, real->path, rest)));
}

/* What `remove` names must be really gone, and not merely hidden in a lower layer. */
static void apply_removals(const struct image_settings *settings, struct image_state *state)
{
	AUTO(arena) scratch = { 0 };
	struct tree *base = state->base.tree && settings->remove.len
				    ? tree_clone(&scratch, state->base.tree)
				    : NULL;

	vec_each (pattern, &settings->remove) {
		bool is_in_base = base && remove_matching(base, *pattern);

		if (is_in_base)
			state->base.removed = *pattern;
		if (!remove_matching(state->tree, *pattern) && !is_in_base)
			report(state->ctx->reporter, REPORT_WARNING,
			       "remove: \"%s\" matches nothing", *pattern);
	}
}

static void set_default_command(const struct image_settings *settings, struct image_state *state)
{
	struct image_config *config = &state->config;

	if (!config->entrypoint.len && !config->cmd.len && !settings->sets_cmd &&
	    tree_follow(state->tree, "/bin/sh"))
		strings_push(state->arena, &config->cmd,
			     tree_follow(state->tree, "/bin/bash") ? "/bin/bash" : "/bin/sh");
}

/* A container needs its user, and its working folder. */
static bool settle_startup(const struct image_settings *settings, struct image_state *state,
			   struct error *err)
{
	const struct image_config *config = &state->config;
	struct identity user;

	if (!accounts_resolve(state->arena, state->tree, state->ctx->store, config->user, &user,
			      err))
		return fail_within(err, "%s: [image] user", settings->file);
	const struct tree_entry *workdir = tree_follow(state->tree, config->workdir ?: "/");
	const struct tree_entry missing = { .path = config->workdir,
					    .origin = origin_of(ORIGIN_IMAGE, "workdir"),
					    .mode = S_IFDIR | 0755,
					    .uid = user.uid,
					    .gid = user.gid };

	if (!workdir)
		return tree_add(state->tree, &missing, err);
	return S_ISDIR(workdir->mode) ||
	       fail(err, FAULT_INPUT, "%s: [image] workdir: %s is a file, not a folder",
		    settings->file, config->workdir);
}

static bool apply_finishing(const void *settings, struct image_state *state, struct error *err)
{
	if (!steps_clean_up(state, err) || !installed_update(state, err))
		return false;
	apply_removals(settings, state);
	/* An earlier stage is not shipped, and what is taken from it is searched in the last. */
	if (!state->stage->name) {
		if (!secrets_check(state->ctx, state->tree, &state->allowed_secrets, err))
			return false;
		set_default_command(settings, state);
	}
	return settle_startup(settings, state, err);
}

const struct operation_type image_settings_operation = { .name = "settings",
							 .apply = apply_settings };
const struct operation_type image_finishing_operation = { .name = "finishing",
							  .apply = apply_finishing };
