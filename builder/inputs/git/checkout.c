#include "builder/inputs/git/checkout.h"

#include "base/text/path.h"
#include "builder/inputs/git/modules.h"
#include "oci/tree/content.h"
#include "oci/tree/unpack.h"

#include <inttypes.h>

#define MAX_SUBMODULE_DEPTH 8

struct opened {
	struct arena *arena;
	const struct store *store;
	const struct checkouts *tables;
	const struct checkout *checkout;
	struct entries entries;
};

const char *checkout_history_text(struct arena *arena, const struct checkout *checkout)
{
	if (!checkout->history)
		return NULL;
	return checkout->history->depth ? arena_printf(arena, "%" PRIu64, checkout->history->depth)
					: "all";
}

bool checkout_has_source(const struct checkout *checkout, const struct pin *pin)
{
	return streq(pin->mirror, checkout->source.mirror) &&
	       streq(pin->path, checkout->source.path) && streq(pin_get(pin, "ref"), checkout->ref);
}

const struct pin *checkout_find_pin(const struct pins *pins, const struct checkout *checkout)
{
	AUTO(arena) scratch = { 0 };
	const char *history = checkout_history_text(&scratch, checkout);
	const struct pin *found = NULL;

	vec_each (pin, pins)
		if (checkout_has_source(checkout, pin) && streq(pin_get(pin, "history"), history) &&
		    (!found || streq(pin->name, checkout->source.name)))
			found = pin;
	return found;
}

static struct str mark_of(const struct tree_entry *entry, const char *name)
{
	vec_each (xattr, &entry->xattrs)
		if (streq(xattr->name, name))
			return xattr->value;
	return (struct str){ 0 };
}

static bool is_excluded(const struct checkout *checkout, const char *image_path)
{
	vec_each (pattern, &checkout->excluded)
		if (path_matches(*pattern, image_path))
			return true;
	return false;
}

static bool find_url(const struct opened *opened, const char *path, const char **url,
		     struct error *err)
{
	struct str text = { 0 };

	vec_each (entry, &opened->entries)
		if (streq((*entry)->path, "/.gitmodules") &&
		    !content_read(opened->arena, opened->store, *entry, &text, err))
			return false;
	*url = git_modules_url(opened->arena, text, path);
	return true;
}

static bool add_submodule(const struct opened *opened, const char *path, const char *commit,
			  struct checkout_contents *out, struct error *err)
{
	struct arena *arena = opened->arena;
	const struct checkout *parent = opened->checkout;
	struct checkout module = *parent;
	const char *url;

	module.source.to = path_join(arena, parent->source.to, path);
	module.ref = commit;
	module.history = NULL;
	vec_each (table, opened->tables) {
		if (streq(table->source.to, module.source.to)) {
			vec_push(arena, &out->supplied, { table, commit });
			return true;
		}
	}
	if (!find_url(opened, path, &url, err))
		return false;
	module.source.name = module.source.path =
		url ? git_modules_sibling(arena, parent->source.path, url) : NULL;
	if (!module.source.path) {
		fail(err, FAULT_INPUT, "the submodule \"%s\" has no relative URL within the mirror",
		     path);
		return fail_hint(err,
				 "add a [[git]] for it with ref = \"%s\" and to = \"%s\", or list "
				 "it in \"exclude\"",
				 commit, module.source.to);
	}
	if (++module.depth > MAX_SUBMODULE_DEPTH)
		return fail(err, FAULT_INPUT, "the submodule \"%s\" is nested more than %d deep",
			    path, MAX_SUBMODULE_DEPTH);
	vec_push(arena, &out->submodules, module);
	return true;
}

/* In a working repository, a submodule or large file that is left out stays as git leaves it. */
static bool keep_placeholder(struct arena *arena, const struct checkout_file *file,
			     struct checkout_contents *out, struct error *err)
{
	vec_push(arena, &out->files, *file);
	if (S_ISDIR(file->entry->mode) || mark_of(file->entry, GIT_XATTR_LFS).len)
		return true;
	fail(err, FAULT_INPUT, "\"%s\" is excluded, but the history would still hold it",
	     file->entry->path + 1);
	return fail_hint(err, "with \"history\", exclude only submodules and Git LFS files");
}

bool checkout_read(struct arena *arena, const struct build_context *ctx,
		   const struct checkouts *tables, const struct checkout *checkout,
		   const struct pin *pin, struct checkout_contents *out, struct error *err)
{
	const struct unpack_source source = { pin->file.digest, .size = pin->file.size };
	const char *commit = pin_get(pin, "commit") ?: "none";
	struct unpacked archive;

	*out = (struct checkout_contents){ 0 };
	if (!artifact_get(ctx, pin, err) || !unpack(arena, ctx->store, &source, &archive, err))
		return false;
	const struct opened opened = { arena, ctx->store, tables, checkout, archive.entries };

	if (!archive.entries.len ||
	    !str_is(mark_of(archive.entries.items[0], GIT_XATTR_COMMIT), commit))
		return fail(err, FAULT_REJECTED, "the pinned archive is not of the commit %s",
			    commit);
	for (size_t i = 1; i < archive.entries.len; i++) {
		struct checkout_file file = { archive.entries.items[i] };
		const char *path = file.entry->path + 1;
		struct str linked = mark_of(file.entry, GIT_XATTR_COMMIT);

		if (path_is_within(file.entry->path, "/.git")) {
			if (!checkout->history)
				return fail(err, FAULT_REJECTED,
					    "the pinned archive has history, which the recipe does "
					    "not ask for");
			vec_push(arena, &out->files, file);
			continue;
		}
		if (is_excluded(checkout, path_join(arena, checkout->source.to, path))) {
			if (checkout->history && !keep_placeholder(arena, &file, out, err))
				return false;
			continue;
		}
		if (linked.len && !add_submodule(&opened, path, str_dup(arena, linked), out, err))
			return false;
		digest_parse_hex(mark_of(file.entry, GIT_XATTR_LFS), &file.lfs_object);
		vec_push(arena, &out->files, file);
	}
	return true;
}

bool checkout_fail_lfs(const struct checkout *checkout, const struct checkout_file *file,
		       struct error *err)
{
	fail(err, FAULT_INPUT, "\"%s\" is a Git LFS pointer, not the file itself",
	     file->entry->path + 1);
	return fail_hint(
		err,
		"add a [[download]] for it with sha256 = \"%s\" and to = \"%s%s\", or list "
		"it in \"exclude\"",
		digest_hex(&file->lfs_object).text, checkout->source.to, file->entry->path);
}
