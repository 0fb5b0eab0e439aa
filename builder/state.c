#include "builder/state.h"

#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/input.h"
#include "builder/inputs/secrets.h"
#include "oci/tree/accounts.h"
#include "oci/tree/listing.h"

#include <limits.h>

void image_state_init(struct image_state *state, struct arena *arena,
		      const struct build_context *ctx, const struct recipe *recipe,
		      const struct lock *lock, const struct platform *platform)
{
	*state = (struct image_state){
		.arena = arena,
		.ctx = ctx,
		.recipe = recipe,
		.lock = lock,
		.platform = platform,
		.sandbox = { .isolation = ctx->isolation,
			     .platform = platform,
			     .limits = recipe->limits,
			     .epoch = lock->epoch,
			     .store = ctx->store,
			     .jobs = ctx->jobs,
			     .reporter = ctx->reporter,
			     .spare = &state->spare_scratch },
		.layer_options = { ctx->store, recipe->codec, ctx->jobs, ctx->ignore_cache },
		.tree = tree_new(arena),
		.inventory = { recipe->name, recipe->version, platform->architecture,
			       .created = lock->epoch },
	};
}

/* As in a Dockerfile, a new entrypoint drops the base image's command. */
static void apply_settings(struct image_state *state)
{
	const struct recipe *recipe = state->recipe;
	struct image_config *config = &state->config;
	struct arena *arena = state->arena;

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

static void apply_removals(struct image_state *state)
{
	struct arena *arena = state->arena;

	vec_each (pattern, &state->recipe->remove) {
		/* "/bin/…" names what lies in /usr/bin, so resolve the part before any wildcard. */
		const char *plain = arena_copy(arena, *pattern, strcspn(*pattern, "*?[\\"));
		const char *folder = path_parent(arena, plain),
			   *rest = *pattern + (path_name(plain) - plain);
		const struct tree_entry *real = tree_follow(state->tree, folder);

		if (!real || !tree_remove_matching(state->tree,
						   &STRINGS(path_join(arena, real->path, rest))))
			report(state->ctx->reporter, REPORT_WARNING,
			       "remove: \"%s\" matches nothing", *pattern);
	}
}

/* Makes sure that a container can start: its user exists, and so does its working folder. */
static bool settle_startup(struct image_state *state, struct error *err)
{
	const struct recipe *recipe = state->recipe;
	struct image_config *config = &state->config;
	struct identity user;

	if (!config->entrypoint.len && !config->cmd.len && !recipe->sets_cmd &&
	    tree_follow(state->tree, "/bin/sh"))
		strings_push(state->arena, &config->cmd,
			     tree_follow(state->tree, "/bin/bash") ? "/bin/bash" : "/bin/sh");
	if (!accounts_resolve(state->arena, state->tree, state->ctx->store, config->user, &user,
			      err))
		return fail_within(err, "%s: [image] user", recipe->path);
	const struct tree_entry *workdir = tree_follow(state->tree, config->workdir ?: "/");

	if (workdir)
		return S_ISDIR(workdir->mode) ||
		       fail(err, FAULT_INPUT, "%s: [image] workdir: %s is a file, not a folder",
			    recipe->path, config->workdir);
	return tree_add(state->tree,
			&(struct tree_entry){ config->workdir, origin_of(ORIGIN_IMAGE, "workdir"),
					      S_IFDIR | 0755, user.uid, user.gid },
			err);
}

static bool apply_sections(struct image_state *state, bool base, bool final, struct error *err)
{
	vec_each (section, &state->recipe->sections) {
		const struct input *input = section->input;

		if (input->is_base != base || input->is_final != final)
			continue;
		AUTO(phase) phase = phase_begin(state->ctx->reporter, input->key);

		if (!input->apply(section->config, state, err))
			return false;
	}
	return true;
}

static bool apply_recipe(struct image_state *state, struct error *err)
{
	if (!apply_sections(state, true, false, err))
		return false;
	apply_settings(state);
	if (!apply_sections(state, false, false, err))
		return false;
	apply_removals(state);
	return secrets_check(state, err) && settle_startup(state, err) &&
	       apply_sections(state, false, true, err);
}

bool image_state_run(struct image_state *state, struct error *err)
{
	bool applied = apply_recipe(state, err);

	sandbox_scratch_release(&state->spare_scratch);
	return applied;
}

struct pins image_state_pins(const struct image_state *state, const char *ecosystem)
{
	return lock_select(state->arena, state->lock, ecosystem, state->platform);
}

void image_state_add_local_file(struct image_state *state, const char *path,
				const struct digest *digest)
{
	char context[PATH_MAX];
	const char *name = path_name(path);

	/* Named from the context down, which keeps the host's folders out of the provenance. */
	if (realpath(state->recipe->context, context) && path_is_within(path, context))
		name = path + strlen(context) + (context[1] != '\0');
	vec_push(state->arena, &state->local_files,
		 { .name = arena_strdup(state->arena, name), .digest = *digest });
	strings_push(state->arena, &state->local_paths, arena_strdup(state->arena, path));
}

void stage_key_begin(struct hasher *key, const struct image_state *state, const char *name)
{
	const struct sandbox_settings *sandbox = &state->sandbox;

	hasher_add_text(key, name);
	hasher_add_text(key, sandbox->platform->name);
	hasher_add_text(key, isolation_name(sandbox->isolation));
	hasher_add_uint(key, sandbox->epoch);
	/* A stage that passed under looser limits says nothing about tighter ones. */
	hasher_update(key, &sandbox->limits, sizeof(sandbox->limits));
}

struct tree *stage_load(struct image_state *state, const char *label, const struct digest *key)
{
	if (state->ctx->ignore_cache)
		return NULL;
	struct tree *tree = tree_new(state->arena);
	struct tree_changes listing;
	AUTO(error) ignored = { 0 };

	if (!listing_load(state->arena, state->ctx->store, key, &listing) ||
	    !tree_changes_apply(tree, &listing, &ignored))
		return NULL;

	if (tree) {
		strings_push(state->arena, &state->cached_stages, label);
		report(state->ctx->reporter, REPORT_DETAIL, "%s: from the cache", label);
	}
	return tree;
}

bool stage_save(const struct image_state *state, const struct digest *key, const struct tree *tree,
		struct error *err)
{
	AUTO(arena) scratch = { 0 };

	return listing_save(state->ctx->store, key,
			    &(struct tree_changes){ .written = tree_list(&scratch, tree) }, err);
}
