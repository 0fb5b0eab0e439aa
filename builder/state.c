#include "builder/state.h"

#include "base/memory/map.h"
#include "base/text/pairs.h"
#include "sbom/packages/table.h"

#include <sys/stat.h>

/* What installed_complete() added to a parent recipe's image may be gone from its child's. */
static bool is_found_again(const struct component *component)
{
	return component->found_at &&
	       !package_type_is_distributions(package_type_named(component->ecosystem));
}

void image_state_inherit(struct image_state *state, const struct image_state *other)
{
	struct arena *arena = state->arena;

	state->tree = tree_clone(arena, other->tree);
	state->config = image_config_copy(arena, &other->config);
	state->base = other->base;
	state->inventory.os = other->inventory.os;
	vec_each (component, &other->inventory.components)
		if (!is_found_again(component))
			image_state_add_component(state, component);
	vec_each (gap, &other->unread_databases)
		vec_push(arena, &state->unread_databases, *gap);
	vec_each (hint, &other->layer_hints)
		vec_push(arena, &state->layer_hints, *hint);
	strings_extend(arena, &state->allowed_secrets, &other->allowed_secrets);
	strings_extend(arena, &state->step_names, &other->step_names);
}

void image_state_add_component(struct image_state *state, const struct component *component)
{
	struct component copy = *component;

	copy.depends_on = (struct strings){ 0 };
	strings_extend(state->arena, &copy.depends_on, &component->depends_on);
	vec_push(state->arena, &state->inventory.components, copy);
}

struct pins image_state_pins(const struct image_state *state, const char *ecosystem)
{
	return lock_select(state->arena, state->lock, ecosystem, state->platform);
}

bool plan_fail_unpinned(const struct plan *plan, const char *name, struct error *err)
{
	fail(err, FAULT_INPUT, "%s has no pin for \"%s\" as the recipe describes it",
	     plan->lock_path, name);
	return fail_hint(err,
			 "restore the lock from version control, or pin everything afresh with "
			 "`imgbuild lock %s --update`",
			 plan->path);
}

struct promises stage_promises(struct arena *arena, const struct stage *stage,
			       const struct lock *lock, const struct platform *platform)
{
	struct promises promises = { 0 };

	vec_each (operation, &stage->operations) {
		if (!operation->type->promise)
			continue;
		struct pins pins = lock_select(arena, lock, operation->type->ecosystem, platform);

		operation->type->promise(arena, &pins, &promises);
	}
	return promises;
}

bool image_state_provides(const struct image_state *state, struct provided *out, struct error *err)
{
	struct promises promises = { 0 };

	if (state->format->trusts_promises)
		promises = stage_promises(state->arena, state->stage, state->lock, state->platform);
	return provides_ask(state->arena, state->tree, state->ctx->store, state->platform,
			    &promises, out, err);
}

struct program_search image_state_search(const struct image_state *state, const char *path,
					 const struct promises *promises)
{
	path = path ?: pairs_get(&state->config.env, "PATH") ?: DEFAULT_PATH;
	return (struct program_search){ .tree = state->tree,
					.store = state->ctx->store,
					.promises = *promises,
					.folders = state->format->searches_path ? path : NULL };
}

void image_state_add_local_file(struct image_state *state, const char *path,
				const struct digest *digest)
{
	vec_push(state->arena, &state->local_files,
		 { .path = arena_strdup(state->arena, path), .digest = *digest });
}

void image_state_drop_replaced(struct image_state *state, const char *type)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, state->tree);
	struct map with_files = { 0 };
	size_t kept = 0;

	vec_each (entry, &entries)
		if (!S_ISDIR((*entry)->mode))
			map_add(&scratch, &with_files, (*entry)->origin->text);
	vec_each (component, &state->inventory.components)
		if (!origin_is_package(component->origin, type) ||
		    map_get(&with_files, component->origin->text))
			state->inventory.components.items[kept++] = *component;
	state->inventory.components.len = kept;
}

void image_state_begin_key(struct hasher *key, const struct image_state *state, const char *name)
{
	const struct sandbox_settings *sandbox = &state->sandbox;

	hasher_add_text(key, name);
	hasher_add_text(key, sandbox->platform->name);
	hasher_add_text(key, isolation_name(sandbox->isolation));
	hasher_add_uint(key, sandbox->epoch);
	hasher_add_uint(key, sandbox->is_uniform);
	/* Passing under looser limits says nothing about tighter ones. */
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		hasher_add_uint(key, limits_get(&sandbox->limits, limit));
}

struct editing {
	struct arena *arena;
	const struct image_state *state;
	tree_editor *edit;
	void *context;
	bool has_run;
};

static bool produce_changes(void *context, const struct cache_misses *misses, struct error *err)
{
	struct editing *job = context;
	struct image_state draft = *job->state;

	job->has_run = true;
	draft.arena = job->arena;
	draft.tree = tree_clone(job->arena, job->state->tree);
	if (!job->edit(job->context, &draft, err))
		return false;
	misses->items[0]->result = tree_changes_between(job->arena, job->state->tree, draft.tree,
							COMPARE_WITH_ORIGINS);
	return true;
}

bool image_state_edit_cached(struct image_state *state, const char *label, struct hasher *key,
			     tree_editor *edit, void *context, struct error *err)
{
	const struct digest before = tree_digest(state->tree);
	AUTO(arena) scratch = { 0 };
	struct editing job = {
		.arena = &scratch, .state = state, .edit = edit, .context = context
	};

	hasher_add_digest(key, &before);
	struct cache_entry entry = { .label = label, .key = hasher_finish(key) };

	if (!cache_get(state->arena, state->cache, &entry, 1, produce_changes, &job, err))
		return false;
	return job.has_run ? tree_changes_apply(state->tree, &entry.result, err)
			   : tree_changes_adopt(state->tree, &entry.result, err);
}
