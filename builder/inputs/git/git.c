/* [[git]]: the files of one commit, or a working repository that ends there. */
#include "mirrors/git/git.h"
#include "base/text/path.h"
#include "builder/inputs/copy_into.h"
#include "builder/inputs/git/checkout.h"
#include "builder/inputs/git/pinning.h"
#include "builder/prefetch.h"

static void add_exclusion(struct arena *arena, struct checkout *checkout, const char *line)
{
	AUTO(buf) whole = { 0 };

	for (const char *byte = checkout->source.to; checkout->source.to[1] && *byte; byte++)
		buf_printf(&whole, "%s%c", strchr("*?[\\", *byte) ? "\\" : "", *byte);
	buf_puts(&whole, path_exclusion(arena, line));
	strings_pushf(arena, &checkout->excluded, "%s", whole.data);
	strings_pushf(arena, &checkout->excluded, "%s/**", whole.data);
}

struct placing {
	struct image_state *state;
	const struct checkouts *tables;
	struct pins pins;
};

/* NULL unless the lock has a pin that says of @checkout what the recipe does. */
static const struct pin *pin_of(const struct placing *job, const struct checkout *checkout)
{
	const struct pin *pin = checkout_find_pin(&job->pins, checkout);
	const char *commit = pin ? pin_get(pin, "commit") : NULL;

	if (!commit || !streq(pin->name, checkout->source.name))
		return NULL;
	if (git_is_commit_id(checkout->ref) && !streq(checkout->ref, commit))
		return NULL;
	return streq(pin->version, checkout->ref) || streq(pin->version, commit) ? pin : NULL;
}

static struct component describe(const struct placing *job, const struct pin *pin)
{
	struct arena *arena = job->state->arena;
	struct component component = source_component(
		arena, pin, arena_printf(arena, "commit=%s", pin_get(pin, "commit")));

	component.origin = origin_of(ORIGIN_GIT, pin->name);
	vec_each (other, &job->pins)
		if (streq(other->name, pin->name) && !streq(other->version, pin->version))
			component.origin = origin_of(
				ORIGIN_GIT, arena_printf(arena, "%s@%s", pin->name, pin->version));
	return component;
}

static void warn_of_other_owner(const struct image_state *state, const struct copy_target *target)
{
	const struct tree_entry *folder = tree_follow(state->tree, target->folder);
	AUTO(error) ignored = { 0 };
	struct identity user;

	if (accounts_resolve(state->arena, state->tree, state->ctx->store, state->config.user,
			     &user, &ignored) &&
	    (user.uid != target->owner.uid || user.uid != folder->uid))
		report(state->ctx->reporter, REPORT_WARNING,
		       "git will refuse to work in %s, which does not belong to the image's user; "
		       "set \"owner\" in its [[git]]",
		       target->folder);
}

static bool add_files(struct image_state *state, const struct checkout *checkout,
		      const struct checkout_contents *contents, const struct origin *origin,
		      struct error *err)
{
	struct copy_target target = { checkout->source.to, origin, .file_mode = COPY_KEEP_MODE };

	if (!copy_target_set_owner(state, &target, checkout->source.owner, err) ||
	    !copy_target_create(state, &target, err))
		return false;
	if (checkout->history)
		warn_of_other_owner(state, &target);
	vec_each (file, &contents->files) {
		const char *path = file->entry->path;

		if (!digest_is_set(&file->lfs_object)) {
			if (!copy_into(state, &target, path, file->entry, err))
				return false;
			continue;
		}
		const struct tree_entry *supplied =
			tree_find(state->tree, path_join(state->arena, target.folder, path + 1));

		if (!supplied || !digest_eq(&supplied->content.digest, &file->lfs_object))
			return checkout_fail_lfs(checkout, file, err);
	}
	return true;
}

static bool link_supplied(const struct placing *job, const struct supplied_module *module,
			  struct component *parent, struct error *err)
{
	const struct source_table *source = &module->table->source;
	const struct pin *pin = pin_of(job, module->table);

	if (!pin)
		return plan_fail_unpinned(job->state->plan, source->name, err);
	if (!streq(pin_get(pin, "commit"), module->commit)) {
		fail(err, FAULT_INPUT,
		     "the submodule at %s is the commit %s, but %s is pinned at %s", source->to,
		     module->commit, source->name, pin_get(pin, "commit"));
		return fail_hint(err,
				 "give that [[git]] ref = \"%s\", or list the submodule in "
				 "\"exclude\" to replace it",
				 module->commit);
	}
	strings_push(job->state->arena, &parent->depends_on, describe(job, pin).purl);
	return true;
}

static bool apply_checkout(const struct placing *job, const struct checkout *checkout,
			   struct error *err)
{
	struct image_state *state = job->state;
	const struct pin *pin = pin_of(job, checkout);
	struct arena *arena = state->arena;
	struct checkout_contents contents;

	if (!pin)
		return plan_fail_unpinned(state->plan, checkout->source.name, err);
	struct component component = describe(job, pin);

	if (!checkout->depth)
		source_table_describe(arena, &checkout->source, &component);
	if (!checkout_read(arena, state->ctx, job->tables, checkout, pin, &contents, err) ||
	    !add_files(state, checkout, &contents, component.origin, err))
		return fail_within(err, "%s", pin->name);
	vec_each (module, &contents.supplied)
		if (!link_supplied(job, module, &component, err))
			return false;
	vec_each (module, &contents.submodules) {
		if (!apply_checkout(job, module, err))
			return false;
		strings_push(arena, &component.depends_on, describe(job, pin_of(job, module)).purl);
	}
	vec_push(arena, &state->inventory.components, component);
	return true;
}

static bool apply_checkouts(const void *config, struct image_state *state, struct error *err)
{
	const struct placing job = { state, config, image_state_pins(state, "git") };

	if (!prefetch_all(state->ctx, &job.pins, err))
		return false;
	vec_each (table, job.tables)
		if (!apply_checkout(&job, table, err))
			return toml_fail_within(table->source.table, err);
	return true;
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	vec_each (checkout, (const struct checkouts *)config)
		strings_push(arena, names, checkout->source.mirror);
}

static const struct operation_type git_operation = {
	.name = "git",
	.apply = apply_checkouts,
	.ecosystem = "git",
	.list_mirrors = list_mirrors,
	.request = checkouts_request,
	.resolve = checkouts_resolve,
	.verify = checkouts_verify,
};

static bool read_history(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	struct git_history *history = arena_new(arena, struct git_history);
	const bool is_number = value->type == TOML_INTEGER && value->integer > 0;

	if (!is_number && value->type != TOML_BOOL)
		return toml_fail(value, err,
				 "\"history\" must be true, false or a number of commits from 1");
	history->depth = is_number ? value->integer : 0;
	*(const struct git_history **)out = is_number || value->truth ? history : NULL;
	return true;
}

bool git_parse(const struct table_scope *scope, const struct toml *tables, struct error *err)
{
	struct arena *arena = scope->arena;
	struct checkouts *checkouts = arena_new(arena, struct checkouts);

	scope_add(scope, &git_operation, checkouts, tables);
	vec_each (table, tables) {
		struct checkout checkout = { .source.table = table, .ref = "HEAD" };
		struct strings exclude = { 0 };
		const struct toml_field fields[] = {
			SOURCE_TABLE_FIELDS(&checkout.source),
			{ "repository", TOML_MIRROR_PATH(&checkout.source.path), .required = true },
			{ "ref", TOML_LABEL(&checkout.ref) },
			{ "exclude", TOML_TEXTS(&exclude) },
			{ "history", read_history, &checkout.history },
			{ 0 },
		};

		if (!toml_read(arena, table, fields, err))
			return false;
		scope_note_new_keys(scope, table, STRINGS("history"));
		checkout.source.name = checkout.source.name ?: checkout.source.path;
		vec_each (pattern, &exclude)
			add_exclusion(arena, &checkout, *pattern);
		vec_push(arena, checkouts, checkout);
	}
	return true;
}
