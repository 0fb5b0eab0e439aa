/* [[file]]: text, links, folders, local files and the files of another stage. */
#include "base/io/file.h"
#include "base/text/path.h"
#include "builder/inputs/file/from_stage.h"
#include "builder/inputs/file/local.h"
#include "builder/inputs/input.h"
#include "builder/inputs/secrets.h"
#include "oci/tree/accounts.h"
#include "oci/tree/content.h"

#include <sys/stat.h>

#define NO_MODE (-1)

struct file {
	const struct toml *table;
	const char *path, *text, *link, *owner;
	bool directory;
	int mode;
	struct strings exclude;
	const char *source; /* a real path on the host, or a path in `stage` */
	const struct stage *stage;
	struct entries local; /* what a local source holds, once it is prepared */
};

struct files {
	VEC_OF(struct file);
	struct arena *arena;
	bool are_final; /* nothing later can take one out, or allow a secret in it */
};

static const struct origin *origin_of_file(const struct file *file)
{
	return origin_of(ORIGIN_FILE, file->path);
}

static bool check_trailing_slash(const struct file *file, bool is_folder, struct error *err)
{
	const struct toml *path = toml_get(file->table, "path");

	if (is_folder || !ends_with(path->string, "/"))
		return true;
	toml_fail(path, err, "\"%s\" names a folder, but this is one file", path->string);
	return fail_hint(err, "end \"path\" with the name that the file should have");
}

static bool add_declared(struct tree *tree, const struct store *store, const struct file *file,
			 struct tree_entry entry, struct error *err)
{
	const struct tree_entry *old = tree_follow(tree, file->path);
	int mode = file->directory ? 0755 : 0644;

	/* Declaring a folder that exists changes only what the declaration says. */
	if (file->directory && old && S_ISDIR(old->mode)) {
		mode = (int)(old->mode & 07777);
		entry.path = old->path;
		entry.uid = file->owner ? entry.uid : old->uid;
		entry.gid = file->owner ? entry.gid : old->gid;
	}
	entry.link = file->link;
	entry.mode = (file->link	? S_IFLNK
		      : file->directory ? S_IFDIR
					: S_IFREG) |
		     (file->mode == NO_MODE ? mode : file->mode);
	return (!file->text || content_set(store, &entry, str_from(file->text), err)) &&
	       tree_add(tree, &entry, err);
}

/* Puts @listed, from a source, beneath the file's path. */
static bool add_listed(struct tree *tree, const struct file *file, const struct identity *owner,
		       const struct tree_entry *listed, struct error *err)
{
	struct tree_entry entry = *listed;
	AUTO(arena) scratch = { 0 };

	entry.path = arena_printf(&scratch, "%s%s", file->path, listed->path);
	if (S_ISDIR(entry.mode) || !origin_survives_copy(entry.origin))
		entry.origin = origin_of_file(file);
	if (file->owner) {
		entry.uid = owner->uid;
		entry.gid = owner->gid;
	}
	if (S_ISREG(entry.mode) && file->mode != NO_MODE)
		entry.mode = S_IFREG | file->mode;
	if (entry.hardlink) /* two copies of one folder share no file */
		entry.hardlink = arena_printf(&scratch, "%s\n%s", file->path, entry.hardlink);
	/* Copying into /usr or /tmp leaves that folder's own mode and owner alone. */
	const struct tree_entry *old = S_ISDIR(entry.mode) ? tree_follow(tree, entry.path) : NULL;

	return (old && S_ISDIR(old->mode)) || tree_add(tree, &entry, err);
}

static bool add_local(struct image_state *state, const struct file *file,
		      const struct identity *owner, struct error *err)
{
	vec_each (item, &file->local) {
		const struct tree_entry *entry = *item;
		const struct digest digest =
			entry->link ? digest_of(str_from(entry->link)) : entry->content.digest;
		AUTO(arena) scratch = { 0 };

		if (state->format->skips_empty_output && local_is_empty_output(&file->local, item))
			continue;
		if (!add_listed(state->tree, file, owner, entry, err))
			return false;
		if (!S_ISDIR(entry->mode))
			image_state_add_local_file(
				state, arena_printf(&scratch, "%s%s", file->source, entry->path),
				&digest);
	}
	return true;
}

static bool add_from_stage(struct image_state *state, const struct file *file,
			   const struct identity *owner, struct error *err)
{
	const struct image_state *from = &state->stages[file->stage->index];
	AUTO(arena) scratch = { 0 };
	struct entries listed;

	if (!stage_list_files(&scratch, from, file->source, &file->exclude, &listed, err))
		return toml_fail_within(toml_get(file->table, "source"), err);
	if (!check_trailing_slash(file, S_ISDIR(tree_follow(from->tree, file->source)->mode), err))
		return false;
	vec_each (entry, &listed)
		if (!add_listed(state->tree, file, owner, *entry, err))
			return toml_fail_within(file->table, err);
	stage_inherit_owners(state, from, &listed);
	return true;
}

static bool apply_file(struct image_state *state, const struct file *file, struct error *err)
{
	struct identity owner = { 0 };

	if (file->owner && !accounts_resolve(state->arena, state->tree, state->ctx->store,
					     file->owner, &owner, err))
		return toml_fail_within(toml_get(file->table, "owner"), err);
	if (file->stage)
		return add_from_stage(state, file, &owner, err);
	if (file->source)
		return add_local(state, file, &owner, err) || toml_fail_within(file->table, err);
	const struct tree_entry entry = { .path = file->path,
					  .origin = origin_of_file(file),
					  .uid = owner.uid,
					  .gid = owner.gid };

	return add_declared(state->tree, state->ctx->store, file, entry, err) ||
	       toml_fail_within(file->table, err);
}

static bool apply_files(const void *config, struct image_state *state, struct error *err)
{
	vec_each (file, (const struct files *)config)
		if (!apply_file(state, file, err))
			return false;
	return true;
}

static bool read_source(struct arena *arena, const struct store *store, struct file *file,
			struct error *err)
{
	const struct toml *source = toml_get(file->table, "source");

	if (local_is_never_copied(store, file->source))
		return toml_fail(source, err,
				 "\"%s\" is git's or imgbuild's own, and is never copied",
				 source->string);
	return local_read(arena, store, file->source, &file->exclude, &file->local, err) ||
	       toml_fail_within(file->table, err);
}

/* Adds the file to a tree that holds only those before it. */
static bool dry_run(struct tree *tree, const struct store *store, const struct file *file,
		    struct error *err)
{
	const struct tree_entry *old = tree_find(tree, file->path);

	/* In the image, the folder that the earlier files made may be a link, which can be
	 * replaced. */
	if (old && S_ISDIR(old->mode) && !file->directory &&
	    !(file->local.len && S_ISDIR(file->local.items[0]->mode)))
		tree_remove(tree, old->path);
	vec_each (entry, &file->local)
		if (!add_listed(tree, file, &(struct identity){ 0 }, *entry, err))
			return false;
	return file->source || add_declared(tree, store, file,
					    (struct tree_entry){ .path = file->path,
								 .origin = origin_of_file(file) },
					    err);
}

static bool prepare_files(const void *config, const struct build_context *ctx, struct error *err)
{
	const struct files *files = config;
	AUTO(arena) scratch = { 0 };
	struct tree *alone = tree_new(&scratch);

	vec_each (file, files) {
		if (file->source && !file->stage &&
		    !read_source(files->arena, ctx->store, file, err))
			return false;
		if (!dry_run(alone, ctx->store, file, err))
			return toml_fail_within(file->table, err);
	}
	return !files->are_final || secrets_check(ctx, alone, &(struct strings){ 0 }, err);
}

static const struct operation_type files_operation = { .name = "file",
						       .prepare = prepare_files,
						       .apply = apply_files };

static bool parse_source(const struct table_scope *scope, struct file *file, struct error *err)
{
	const struct toml *source = toml_get(file->table, "source"),
			  *stage = toml_get(file->table, "stage");

	if (stage && !source)
		return toml_fail(stage, err,
				 "\"stage\" goes with a \"source\", the path in that stage");
	if (!source)
		return check_trailing_slash(file, file->directory, err);
	if (stage)
		return toml_read_image_path(scope->arena, source, &file->source, err) &&
		       scope->need_stage(scope, stage, &file->stage, err);
	const struct local_root root = scope->local_root(scope, source);

	return local_find(scope->arena, &root, source, &file->source, err) &&
	       check_trailing_slash(file, file_is_folder(file->source), err);
}

static bool parse_file(const struct table_scope *scope, const struct toml *table, struct file *file,
		       struct error *err)
{
	const struct toml *source = NULL, *stage;
	const struct toml_field fields[] = {
		{ "path", TOML_IMAGE_PATH(&file->path), .required = true },
		{ "text", TOML_TEXT(&file->text) },
		{ "source", TOML_ANY(&source) },
		{ "stage", TOML_ANY(&stage) },
		{ "link", TOML_TEXT(&file->link) },
		{ "directory", TOML_FLAG(&file->directory) },
		{ "mode", TOML_MODE(&file->mode) },
		{ "owner", TOML_USER(&file->owner) },
		{ "exclude", TOML_TEXTS(&file->exclude) },
		{ 0 },
	};

	*file = (struct file){ .table = table, .mode = NO_MODE };
	if (!toml_read(scope->arena, table, fields, err))
		return false;
	if (!!file->text + !!source + !!file->link + file->directory != 1)
		return toml_fail(
			table, err,
			"[[file]] needs exactly one of text, source, link and directory = true");
	if (file->link && file->mode != NO_MODE)
		return toml_fail(toml_get(table, "mode"), err, "a link has no mode");
	if (!source && file->exclude.len)
		return toml_fail(toml_get(table, "exclude"), err,
				 "\"exclude\" goes with a \"source\" folder");
	vec_each (line, &file->exclude)
		*line = path_exclusion(scope->arena, *line);
	return parse_source(scope, file, err);
}

/* The search is repeated on the finished image, so it pays only where there is work to spare. */
static bool are_final(const struct table_scope *scope)
{
	const struct toml *base = toml_get(scope->tables, "base");

	if (scope->stage->name || scope->settings->remove.len || scope->settings->allow_secrets.len)
		return false;
	if (toml_get(scope->tables, "run") || toml_get(base, "stage") || toml_get(base, "recipe"))
		return false;
	vec_each (operation, &scope->stage->operations)
		if (operation->type->ecosystem)
			return true;
	return toml_get(scope->tables, "download") || toml_get(scope->tables, "git");
}

bool files_parse(const struct table_scope *scope, const struct toml *tables, struct error *err)
{
	struct files *files = arena_new(scope->arena, struct files);

	*files = (struct files){ .arena = scope->arena, .are_final = are_final(scope) };
	vec_each (table, tables) {
		struct file file;

		if (!parse_file(scope, table, &file, err))
			return false;
		vec_push(scope->arena, files, file);
	}
	scope_add(scope, &files_operation, files, tables);
	return true;
}
