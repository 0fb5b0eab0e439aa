#include "builder/dockerfile/instructions/local.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "builder/inputs/file/local.h"

struct local_files {
	const struct evaluation *now;
	const struct context_folder *context;
	const char *private_file; /* the first that only its owner may read */
	const char *git_folder;
};

/* Checked before the file is stored, so that the cache never holds it either. */
static bool check_not_secret(const struct dockerfile_options *options, const char *host_path,
			     uint64_t size, struct error *err)
{
	vec_each (secret, &options->secrets) {
		AUTO(arena) scratch = { 0 };
		struct str content;

		if (!size || size != secret->value.len)
			continue;
		if (!file_read(&scratch, host_path, size, &content, err))
			return false;
		if (str_eq(content, secret->value)) {
			fail(err, FAULT_REJECTED, "%s holds the secret \"%s\"", host_path,
			     secret->id);
			err->reason = "secret";
			return fail_hint(err, "list it in .dockerignore, or keep it elsewhere");
		}
	}
	return true;
}

static bool take_file(struct local_files *files, const char *host_path, struct tree_entry *entry,
		      struct error *err)
{
	const struct evaluation *now = files->now;
	struct stat info;

	if (lstat(host_path, &info) != 0)
		return fail_errno(err, "cannot examine %s", host_path);
	if (!check_not_secret(&now->document->options, host_path, info.st_size, err) ||
	    !local_read_file(now->state->ctx->store, host_path, entry, err))
		return false;
	if (!(info.st_mode & (S_IRGRP | S_IROTH)) && !files->private_file)
		files->private_file = arena_strdup(now->arena, entry->path + 1);
	image_state_add_local_file(now->state, host_path, &entry->content.digest);
	return true;
}

static bool take(void *context, struct tree_entry *entry, struct error *err)
{
	struct local_files *files = context;
	const struct evaluation *now = files->now;
	AUTO(arena) scratch = { 0 };
	const char *host_path = path_join(&scratch, files->context->path, entry->path + 1);

	if (S_ISDIR(entry->mode) && streq(path_name(entry->path), ".git") && !files->git_folder)
		files->git_folder = arena_strdup(now->arena, entry->path + 1);
	if (S_ISLNK(entry->mode)) {
		const struct digest digest = digest_of(str_from(entry->link));

		image_state_add_local_file(now->state, host_path, &digest);
	}
	return !S_ISREG(entry->mode) || take_file(files, host_path, entry, err);
}

static bool fail_missing(const struct context_folder *context, const char *source,
			 struct error *err)
{
	fail(err, FAULT_INPUT, "the context has no %s", source);
	err->reason = REASON_NO_LOCAL_FILE;
	return context_advise(context, source, err);
}

/* With --parents, "**" may stand for any number of folders. */
static const char *part_to_list(struct arena *arena, const struct copy *copy, const char *source)
{
	const char *stars = copy->keeps_parents ? strstr(source, "**") : NULL;

	return stars ? arena_copy(arena, source, stars + 1 - source) : source;
}

bool local_copy(const struct evaluation *now, const struct context_folder *context,
		struct copy copy, const char *source, struct error *err)
{
	struct local_files files = { .now = now, .context = context };
	AUTO(arena) scratch = { 0 };
	struct tree *listed = tree_new(&scratch);

	copy.from = listed;
	copy.take = take;
	copy.context = &files;
	if (!context_list(context, copy.store, part_to_list(&scratch, &copy, source), listed, err))
		return false;
	if (!copy_source(&copy, source, err))
		return streq(err->reason, REASON_NO_SOURCE) && fail_missing(context, source, err);
	if (context->ignore_path)
		image_state_add_local_file(now->state, context->ignore_path,
					   &context->ignore_digest);
	if (files.git_folder)
		evaluation_warn(now,
				"%s differs from clone to clone, and so may the image; list it "
				"in .dockerignore",
				files.git_folder);
	if (files.private_file && !copy.chmod && copy.to == now->state->tree)
		evaluation_warn(now,
				"%s is private here, but anyone can read it in the image; "
				"--chmod sets a mode",
				files.private_file);
	return true;
}

bool local_check(const struct context_folder *context, const struct store *store,
		 const char *source, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct tree *listed = tree_new(&scratch);
	const char *path = path_resolve(&scratch, "/", source);

	if (glob_has_wildcards(path))
		return true;
	return context_list(context, store, path, listed, err) &&
	       (tree_follow(listed, path) || fail_missing(context, source, err));
}
