#include "builder/inputs/git/pinning.h"

#include "builder/inputs/git/checkout.h"
#include "mirrors/git/git.h"

#define MAX_CHECKOUTS 2000

/* The place and the exclusions decide which submodules need pins. */
bool checkouts_request(struct arena *arena, const void *config,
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

bool checkouts_resolve(const void *config, struct resolution *resolution, struct error *err)
{
	vec_each (table, (const struct checkouts *)config)
		if (!resolve_checkout(resolution, config, table, err))
			return toml_fail_within(table->source.table, err);
	return true;
}

bool checkouts_verify(const void *config UNUSED, struct resolution *resolution,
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
