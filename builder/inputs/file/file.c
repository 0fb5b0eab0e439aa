/* [[file]]: text, links, folders and local files. Nothing but bytes comes from the host. */
#include "base/io/file.h"
#include "base/io/staging.h"
#include "base/text/path.h"
#include "builder/inputs/input.h"
#include "oci/tree/accounts.h"
#include "oci/tree/content.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define OUTPUT_LEVELS 16 /* how far beneath a folder to look for an output */
#define NO_MODE (-1)

struct file {
	const struct toml *table, *source;
	const char *path, *text, *link, *owner;
	bool directory;
	int mode;
	struct strings exclude;
};

struct files {
	VEC_OF(struct file);
};

struct copying {
	struct image_state *state;
	const struct file *file;
	struct tree_entry common; /* the origin and owner */
	const char *source;	  /* the real path of the top */
};

static bool parse_file(struct arena *arena, const struct toml *table, struct file *file,
		       struct error *err)
{
	const struct toml_field fields[] = {
		{ "path", TOML_IMAGE_PATH(&file->path), .required = true },
		{ "text", TOML_TEXT(&file->text) },
		{ "source", TOML_ANY(&file->source) },
		{ "link", TOML_TEXT(&file->link) },
		{ "directory", TOML_FLAG(&file->directory) },
		{ "mode", TOML_MODE(&file->mode) },
		{ "owner", TOML_USER(&file->owner) },
		{ "exclude", TOML_TEXTS(&file->exclude) },
		{ 0 },
	};

	*file = (struct file){ table, .mode = NO_MODE };
	if (!toml_read(arena, table, fields, err))
		return false;
	if (!!file->text + !!file->source + !!file->link + file->directory != 1)
		return toml_fail(
			table, err,
			"[[file]] needs exactly one of text, source, link and directory = true");
	if (file->link && file->mode != NO_MODE)
		return toml_fail(toml_get(table, "mode"), err, "a link has no mode");
	vec_each (line, &file->exclude)
		*line = path_exclusion(arena, *line);
	return file->source || !file->exclude.len ||
	       toml_fail(toml_get(table, "exclude"), err,
			 "\"exclude\" goes with a \"source\" folder");
}

static bool parse_files(struct arena *arena, const struct recipe *recipe UNUSED,
			const struct toml *tables, const void **config, struct error *err)
{
	struct files *files = arena_new(arena, struct files);

	*config = files;
	vec_each (table, tables) {
		struct file file;

		if (!parse_file(arena, table, &file, err))
			return false;
		vec_push(arena, files, file);
	}
	return true;
}

/* @path starts at the source folder, with a slash. */
static bool is_excluded(const struct file *file, const char *path)
{
	vec_each (pattern, &file->exclude)
		if (path_matches(*pattern, path))
			return true;
	return streq(path_name(path), ".git");
}

static bool store_local_file(struct copying *copying, const char *host_path,
			     struct tree_entry *entry, struct error *err)
{
	AUTO_FD fd = open(host_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO(store_writer) writer = { .store = copying->state->ctx->store };
	struct stat info;

	if (fd < 0 || fstat(fd, &info) != 0)
		return fail_errno(err, "cannot open %s", host_path);
	entry->content.size = info.st_size;
	if (!digest_of_file(fd, info.st_size, &entry->content.digest, err))
		return fail_within(err, "%s", host_path);
	if (!store_has(writer.store, &entry->content.digest) &&
	    !(fd_stream(fd, 0, info.st_size, store_sink(&writer), err) &&
	      store_commit(&writer, NULL, &entry->content, err)))
		return fail_within(err, "%s", host_path);
	entry->source = entry->content.digest;
	entry->mode = S_IFREG | (copying->file->mode != NO_MODE ? copying->file->mode
				 : info.st_mode & S_IXUSR	? 0755
								: 0644);
	image_state_add_local_file(copying->state, host_path, &entry->content.digest);
	return true;
}

static bool copy_local(struct copying *copying, const char *host_path, struct error *err);

static bool copy_folder(struct copying *copying, const char *host_path, struct tree_entry *entry,
			struct error *err)
{
	AUTO_FD folder = open(host_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct image_state *state = copying->state;
	AUTO(arena) scratch = { 0 };
	struct strings names;

	if (folder < 0)
		return fail_errno(err, "cannot open %s", host_path);
	if (!folder_list(&scratch, folder, &names, err))
		return false;
	/* Copying into /usr or /tmp leaves that folder's own mode and owner alone. */
	const struct tree_entry *old = tree_follow(state->tree, entry->path);

	entry->mode = S_IFDIR | 0755;
	if (!(old && S_ISDIR(old->mode)) && !tree_add(state->tree, entry, err))
		return false;
	vec_each (name, &names) {
		const char *child = path_join(&scratch, host_path, *name);

		if (!is_excluded(copying->file, child + strlen(copying->source)) &&
		    !copy_local(copying, child, err))
			return false;
	}
	return true;
}

/* "out/" and ".cache/" appear with the first build, and must not change an image. */
static bool holds_only_outputs(const struct store *store, const char *host_path, int levels)
{
	AUTO_FD folder = open(host_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings names;

	if (folder < 0 || !folder_list(&scratch, folder, &names, &ignored))
		return false;
	if (streq(host_path, store->path) || strings_contain(&names, OUTPUT_MARKER))
		return true;
	vec_each (name, &names)
		if (!levels ||
		    !holds_only_outputs(store, path_join(&scratch, host_path, *name), levels - 1))
			return false;
	return names.len > 0;
}

static bool copy_local(struct copying *copying, const char *host_path, struct error *err)
{
	struct tree_entry entry = copying->common;
	AUTO(arena) scratch = { 0 };
	char target[PATH_MAX] = "";
	struct stat info;

	entry.path = arena_printf(&scratch, "%s%s", copying->file->path,
				  host_path + strlen(copying->source));
	if (lstat(host_path, &info) != 0)
		return fail_errno(err, "cannot examine %s", host_path);
	if (S_ISDIR(info.st_mode))
		return holds_only_outputs(copying->state->ctx->store, host_path, OUTPUT_LEVELS) ||
		       copy_folder(copying, host_path, &entry, err);
	if (S_ISLNK(info.st_mode)) {
		if (readlink(host_path, target, sizeof(target) - 1) < 0)
			return fail_errno(err, "cannot read the link %s", host_path);
		entry.mode = S_IFLNK;
		entry.link = target;
		struct digest digest = digest_of(str_from(target));

		image_state_add_local_file(copying->state, host_path, &digest);
	} else if (!S_ISREG(info.st_mode)) {
		fail(err, FAULT_INPUT, "%s is a device, socket or pipe", host_path);
		return fail_hint(err, "leave it out with \"exclude\"");
	} else if (!store_local_file(copying, host_path, &entry, err)) {
		return false;
	}
	return tree_add(copying->state->tree, &entry, err);
}

static bool add_declared(struct image_state *state, const struct file *file,
			 struct tree_entry entry, struct error *err)
{
	const struct tree_entry *old = tree_follow(state->tree, file->path);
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
	return (!file->text || content_set(state->ctx->store, &entry, str_from(file->text), err)) &&
	       tree_add(state->tree, &entry, err);
}

/* @source is the real path of the file's source, or NULL. */
static bool check_meaning(const struct store *store, const struct file *file, const char *source,
			  struct error *err)
{
	const struct toml *path = toml_get(file->table, "path");

	if (ends_with(path->string, "/") && !file->directory &&
	    !(source && file_is_folder(source))) {
		toml_fail(path, err, "\"%s\" names a folder, but this is one file", path->string);
		return fail_hint(err, "end \"path\" with the name that the file should have");
	}
	if (source &&
	    (streq(path_name(source), ".git") || holds_only_outputs(store, source, OUTPUT_LEVELS)))
		return toml_fail(file->source, err,
				 "\"%s\" is git's or imgbuild's own, and is never copied",
				 file->source->string);
	return true;
}

static bool apply_file(struct image_state *state, const struct file *file, struct error *err)
{
	struct copying copying = { state, file };
	struct identity owner = { 0 };

	if (file->owner && !accounts_resolve(state->arena, state->tree, state->ctx->store,
					     file->owner, &owner, err))
		return toml_fail_within(toml_get(file->table, "owner"), err);
	if (file->source &&
	    !recipe_find_local(state->arena, state->recipe, file->source, &copying.source, err))
		return false;
	if (!check_meaning(state->ctx->store, file, copying.source, err))
		return false;
	copying.common = (struct tree_entry){ file->path, origin_of(ORIGIN_FILE, file->path),
					      .uid = owner.uid, .gid = owner.gid };
	return (file->source ? copy_local(&copying, copying.source, err)
			     : add_declared(state, file, copying.common, err)) ||
	       toml_fail_within(file->table, err);
}

static bool apply_files(const void *config, struct image_state *state, struct error *err)
{
	vec_each (file, (const struct files *)config)
		if (!apply_file(state, file, err))
			return false;
	return true;
}

const struct input file_input = {
	.key = "file", .repeats = true, .parse = parse_files, .apply = apply_files
};
