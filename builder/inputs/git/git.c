/* [[git]]: the files of one commit, or a working repository that ends there. */
#include "mirrors/git/git.h"

#include "base/text/path.h"
#include "builder/inputs/copy_into.h"
#include "builder/inputs/git/checkout.h"
#include "builder/inputs/git/git.h"
#include "builder/prefetch.h"

#define MAX_CHECKOUTS 2000

static void add_exclusion(struct arena *arena, struct checkout *checkout, const char *line)
{
	AUTO(buf) whole = { 0 };

	for (const char *byte = checkout->source.to; checkout->source.to[1] && *byte; byte++)
		buf_printf(&whole, "%s%c", strchr("*?[\\", *byte) ? "\\" : "", *byte);
	buf_puts(&whole, path_exclusion(arena, line));
	strings_pushf(arena, &checkout->excluded, "%s", whole.data);
	strings_pushf(arena, &checkout->excluded, "%s/**", whole.data);
}

/* The place and the exclusions decide which submodules need pins. */
static bool request_checkouts(struct arena *arena, const void *config,
			      const struct promises *promises UNUSED, struct strings *lines,
			      struct error *err UNUSED)
{
	vec_each (checkout, (const struct checkouts *)config) {
		const struct source_table *source = &checkout->source;
		const struct toml *exclude = toml_get(source->table, "exclude");

		strings_pushf(arena, lines, "%s at %s from %s:%s to %s", source->name,
			      checkout->ref, source->mirror, source->path, source->to);
		if (checkout->history)
			strings_pushf(arena, lines, "%s with history %s", source->to,
				      checkout_history_text(arena, checkout));
		for (size_t i = 0; exclude && i < exclude->len; i++)
			strings_pushf(arena, lines, "%s without %s", source->to,
				      exclude->items[i].string);
	}
	strings_sort_unique(lines);
	return true;
}

/* "NAME=ID NAME=ID". A forge can tag an old commit at any time, so the pin must say which it has.
 */
static const char *format_tags(struct arena *arena, const struct git_tags *tags)
{
	struct strings pairs = { 0 };

	vec_each (tag, tags)
		strings_pushf(arena, &pairs, "%s=%s", tag->name, tag->id);
	return strings_join(arena, &pairs, " ");
}

/* NULL for a pin of only the files. */
static struct git_history *history_of(struct arena *arena, const struct pin *pin,
				      enum git_tag_choice choice)
{
	struct git_history *history = arena_new(arena, struct git_history);

	if (!pin_get(pin, "history"))
		return NULL;
	history->choice = choice;
	if (!str_to_uint(str_from(pin_get(pin, "history")), 10, &history->depth))
		history->depth = 0;
	for (struct str rest = str_from(pin_get(pin, "tags")), pair; str_next_word(&rest, &pair);) {
		const char *sign = memrchr(pair.ptr, '=', pair.len) ?: pair.ptr;

		vec_push(arena, &history->tags,
			 { .name = arena_copy(arena, pair.ptr, sign - pair.ptr),
			   .id = str_dup(arena, str_skip(pair, sign + 1 - pair.ptr)) });
	}
	return history;
}

static bool snapshot_pin(struct arena *arena, const struct fetcher *fetcher,
			 const struct checkout *checkout, const struct pin *held, struct pin *pin,
			 struct error *err)
{
	const struct source_table *source = &checkout->source;
	const struct git_wanted wanted = { .mirror = source->mirror,
					   .repository = source->path,
					   .ref = held ? pin_get(held, "commit") : checkout->ref,
					   .history = checkout->history };
	struct git_snapshot snapshot;

	if (!git_snapshot(arena, fetcher, &wanted, &snapshot, err))
		return false;
	if (!snapshot.commit) {
		fail(err, FAULT_INPUT, "%s has no tag, branch or commit \"%s\"", source->path,
		     checkout->ref);
		if (snapshot.near)
			return fail_hint(err, "did you mean %s?", snapshot.near);
		return !git_is_commit_id(checkout->ref) &&
		       fail_hint(err, "leave \"ref\" out for the default branch; a commit needs "
				      "all 40 of its digits, in lower case");
	}
	*pin = (struct pin){ .ecosystem = "git",
			     .version = held		  ? held->version
					: snapshot.is_tag ? checkout->ref
							  : snapshot.commit,
			     .mirror = source->mirror,
			     .path = source->path,
			     .file = snapshot.archive };
	pin_set(arena, pin, "ref", checkout->ref);
	pin_set(arena, pin, "commit", snapshot.commit);
	pin_set(arena, pin, "history", checkout_history_text(arena, checkout));
	pin_set(arena, pin, "tags", format_tags(arena, &snapshot.tags));
	return true;
}

/* The old pin if it must stay, or else one that was just made for another place or platform. */
static const struct pin *known_pin(const struct resolution *resolution,
				   const struct checkout *checkout)
{
	const struct pin *old = checkout_find_pin(&resolution->old, checkout);
	struct pins others = lock_select(resolution->arena, resolution->lock, "git", NULL);

	if (old && !resolution_may_move(resolution, old->name))
		return old;
	return checkout_find_pin(&resolution->pins, checkout)
		       ?: checkout_find_pin(&others, checkout);
}

/* An old pin that differs only in its history, whose commit must stay. */
static const struct pin *held_pin(const struct resolution *resolution,
				  const struct checkout *checkout)
{
	vec_each (pin, &resolution->old)
		if (checkout_has_source(checkout, pin) &&
		    git_is_commit_id(pin_get(pin, "commit")) &&
		    !resolution_may_move(resolution, pin->name))
			return pin;
	return NULL;
}

static bool has_download(const struct lock *lock, const struct digest *digest)
{
	vec_each (pin, &lock->pins)
		if (streq(pin->ecosystem, "download") && digest_eq(&pin->file.digest, digest))
			return true;
	return false;
}

static bool resolve_checkout(struct resolution *resolution, const struct checkouts *tables,
			     const struct checkout *checkout, struct error *err)
{
	const struct fetcher *fetcher = resolution->fetcher;
	const struct pin *known = known_pin(resolution, checkout);
	struct pin pin = known ? *known : (struct pin){ 0 };
	struct arena *arena = resolution->arena;
	struct checkout_contents contents;

	/* Submodules may share submodules, so a few repositories can ask for countless checkouts.
	 */
	if (checkout->depth && resolution->pins.len >= MAX_CHECKOUTS)
		return fail(err, FAULT_INPUT, "there are more than %d checkouts, with submodules",
			    MAX_CHECKOUTS);
	if (!known &&
	    !snapshot_pin(arena, fetcher, checkout, held_pin(resolution, checkout), &pin, err))
		return false;
	pin.name = checkout->source.name;
	vec_push(arena, &resolution->pins, pin);
	if (!checkout_read(arena, resolution->ctx, tables, checkout, &pin, &contents, err))
		return fail_within(err, "%s", pin.name);
	vec_each (file, &contents.files)
		if (digest_is_set(&file->lfs_object) &&
		    !has_download(resolution->lock, &file->lfs_object))
			return checkout_fail_lfs(checkout, file, err) ||
			       fail_within(err, "%s", pin.name);
	vec_each (module, &contents.submodules)
		if (!resolve_checkout(resolution, tables, module, err))
			return fail_within(err, "submodule %s", module->source.to);
	return true;
}

static bool resolve_checkouts(const void *config, struct resolution *resolution, struct error *err)
{
	vec_each (table, (const struct checkouts *)config)
		if (!resolve_checkout(resolution, config, table, err))
			return toml_fail_within(table->source.table, err);
	return true;
}

static bool verify_checkouts(const void *config UNUSED, struct resolution *resolution,
			     struct strings *problems, struct error *err)
{
	struct arena *arena = resolution->arena;

	vec_each (pin, &resolution->old) {
		const struct git_wanted wanted = { .mirror = pin->mirror,
						   .repository = pin->path,
						   .ref = pin_get(pin, "ref") ?: "",
						   .history = history_of(arena, pin,
									 TAGS_STILL_THERE) };
		const char *commit = pin_get(pin, "commit") ?: "none";
		struct git_snapshot found;

		if (!git_snapshot_within(arena, resolution->fetcher, &wanted, commit, &found, err))
			return false;
		if (!found.commit)
			strings_pushf(arena, problems,
				      "%s: on the mirror \"%s\", %s does not lead to the commit %s",
				      pin->name, pin->mirror, wanted.ref, commit);
		else if (wanted.history && found.tags.len != wanted.history->tags.len)
			strings_pushf(arena, problems,
				      "%s: on the mirror \"%s\", a pinned tag is gone or names "
				      "another commit",
				      pin->name, pin->mirror);
		else if (!digest_eq(&found.archive.digest, &pin->file.digest))
			strings_pushf(arena, problems, "%s: the archive of %s is %s, not %s",
				      pin->name, commit, digest_name(&found.archive.digest).text,
				      digest_name(&pin->file.digest).text);
	}
	return true;
}

bool git_fetch_archive(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	const struct fetch by_hash = { pin->mirror, .expected = pin->file, .optional = true };
	AUTO(arena) scratch = { 0 };
	const struct git_wanted wanted = { .mirror = pin->mirror,
					   .repository = pin->path,
					   .ref = pin_get(pin, "commit"),
					   .history = history_of(&scratch, pin, TAGS_AS_GIVEN) };
	struct git_snapshot snapshot;
	struct fetched fetched;

	if (!git_is_commit_id(wanted.ref))
		return fail(err, FAULT_INPUT, "its pin has no \"commit\" of 40 hexadecimal digits");
	if (!fetch(&scratch, fetcher, &by_hash, &fetched, err))
		return false;
	if (digest_is_set(&fetched.blob.digest))
		return true;
	if (!git_snapshot(&scratch, fetcher, &wanted, &snapshot, err))
		return false;
	if (!snapshot.commit)
		return fail(err, FAULT_UNAVAILABLE, "mirror \"%s\": %s has no commit %s",
			    pin->mirror, pin->path, wanted.ref);
	return digest_expect(&pin->file.digest, &snapshot.archive.digest, err);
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

	return commit && streq(pin->name, checkout->source.name) &&
			       (streq(pin->version, checkout->ref) ||
				streq(pin->version, commit)) &&
			       (!git_is_commit_id(checkout->ref) || streq(checkout->ref, commit))
		       ? pin
		       : NULL;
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
	.request = request_checkouts,
	.resolve = resolve_checkouts,
	.verify = verify_checkouts,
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
