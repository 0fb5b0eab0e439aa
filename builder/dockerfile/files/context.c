#include "builder/dockerfile/files/context.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/suggest.h"
#include "base/text/text.h"
#include "builder/inputs/file/local.h"
#include "builder/lock/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define MAX_SYMLINKS 40 /* as in Linux */

struct listing {
	const struct context_folder *context;
	const struct store *store;
	struct tree *tree;
};

static const char *real_folder(struct arena *arena, const char *path)
{
	char real[PATH_MAX];

	return realpath(path, real) && file_is_folder(real) ? arena_strdup(arena, real) : NULL;
}

/* Of a file that need not exist. */
static const char *real_place(struct arena *arena, const char *path)
{
	return path_join(arena, real_folder(arena, path_parent(arena, path)) ?: "/",
			 path_name(path));
}

bool context_open(struct arena *arena, const char *folder, const char *dockerfile,
		  const char *lock_path, struct context_folder *out, struct error *err)
{
	const char *own = dockerfile ? arena_printf(arena, "%s.dockerignore", dockerfile) : NULL;
	const char *path =
		own && file_exists(own) ? own : path_join(arena, folder, ".dockerignore");
	struct str text;

	*out = (struct context_folder){
		.path = real_folder(arena, folder),
		.lock_path = real_place(arena, lock_path),
	};
	if (!out->path)
		return fail(err, FAULT_INPUT, "the context %s is not a folder", folder);
	if (!file_exists(path))
		return true;
	if (!text_read_file(arena, path, IGNORE_MAX_SIZE, &text, err))
		return false;
	out->ignore_path = real_place(arena, path);
	out->ignore_digest = digest_of(text);
	return ignore_parse(arena, path, text, &out->ignored, err);
}

static bool is_lock(const struct context_folder *context, const char *host_path)
{
	char start[sizeof(LOCK_HEADING)] = "";

	if (streq(host_path, context->lock_path))
		return true;
	if (!ends_with(host_path, ".lock"))
		return false;
	AUTO_FD fd = open(host_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 && streq(start, LOCK_HEADING);
}

/* Locks and outputs appear with the first build, and must not change the next. */
static bool is_our_own(const struct listing *listing, const char *host_path, mode_t mode)
{
	struct str lock = str_from(host_path);
	AUTO(arena) scratch = { 0 };

	if (!S_ISDIR(mode))
		return is_lock(listing->context, host_path);
	return (str_eat_suffix(&lock, ".d") &&
		is_lock(listing->context, str_dup(&scratch, lock))) ||
	       local_holds_only_outputs(listing->store, host_path);
}

static const char *on_host(struct arena *arena, const struct listing *listing, const char *path)
{
	return path_join(arena, listing->context->path, path + 1);
}

/* Leaves the mode zero for what is missing, or is to be treated so. */
static bool examine(struct arena *arena, const struct listing *listing, struct tree_entry *entry,
		    struct error *err)
{
	const char *host_path = on_host(arena, listing, entry->path);
	char target[PATH_MAX] = "";
	struct stat info;

	if (lstat(host_path, &info) != 0)
		return errno == ENOENT || fail_errno(err, "cannot examine %s", host_path);
	if (is_our_own(listing, host_path, info.st_mode))
		return true;
	if (S_ISLNK(info.st_mode) && readlink(host_path, target, sizeof(target) - 1) < 0)
		return fail_errno(err, "cannot read the link %s", host_path);
	entry->link = S_ISLNK(info.st_mode) ? arena_strdup(arena, target) : NULL;
	if (S_ISDIR(info.st_mode) || S_ISREG(info.st_mode) || S_ISFIFO(info.st_mode) || entry->link)
		entry->mode = (info.st_mode & S_IFMT) |
			      (S_ISDIR(info.st_mode) || (info.st_mode & S_IXUSR) ? 0755 : 0644);
	return true;
}

/* What deleting a build's output leaves must not change the next image. */
static bool is_emptied_output(const struct listing *listing, const char *path)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings names;

	if (!streq(path, "/out"))
		return false;
	AUTO_FD fd = open(on_host(&scratch, listing, path),
			  O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && folder_list(&scratch, fd, &names, &ignored) && !names.len;
}

static bool visit(const struct listing *listing, const char *folder, const char *rest,
		  unsigned links, struct error *err);

/* @rest is what remains of the source after @path, or NULL within a folder that is wanted whole. */
static bool visit_entry(const struct listing *listing, const char *path, const char *rest,
			unsigned links, struct error *err)
{
	const struct ignore_list *ignored = &listing->context->ignored;
	bool is_ignored = ignore_matches(ignored, path + 1);
	struct tree_entry entry = { .path = path };
	AUTO(arena) scratch = { 0 };

	if (is_ignored && !ignore_may_except_beneath(ignored, path + 1))
		return true;
	if (!path_check(path, err) || !examine(&scratch, listing, &entry, err))
		return false;
	if (!rest && is_emptied_output(listing, path))
		return true;
	if (entry.mode && !is_ignored && !tree_add(listing->tree, &entry, err))
		return false;
	if (S_ISDIR(entry.mode))
		return visit(listing, path, rest, links, err);
	if (!entry.link || is_ignored || !rest || links == MAX_SYMLINKS)
		return true;
	return visit(listing, *entry.link == '/' ? "/" : path_parent(&scratch, path),
		     arena_printf(&scratch, "%s/%s", entry.link, rest), links + 1, err);
}

/* Visits those of a folder's entries that @pattern matches; with NULL, all. */
static bool visit_matches(const struct listing *listing, const char *folder,
			  const struct glob *pattern, const char *rest, unsigned links,
			  struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *host_path = on_host(&scratch, listing, folder);
	AUTO_FD fd = open(host_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct strings names;

	if (fd < 0)
		return fail_errno(err, "cannot open %s", host_path);
	if (!folder_list(&scratch, fd, &names, err))
		return false;
	vec_each (name, &names)
		if ((!pattern || glob_matches(pattern, *name, GLOB_AT_END)) &&
		    !visit_entry(listing, path_join(&scratch, folder, *name), rest, links, err))
			return false;
	return true;
}

/* Links are followed here and never by the kernel, so each starts again from the context. */
static bool visit(const struct listing *listing, const char *folder, const char *rest,
		  unsigned links, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct glob pattern;

	rest = rest ? rest + strspn(rest, "/") : "";
	if (!*rest)
		return visit_matches(listing, folder, NULL, NULL, links, err);
	const char *name = arena_copy(&scratch, rest, strcspn(rest, "/"));

	rest += strlen(name);
	if (streq(name, ".") || streq(name, ".."))
		return visit(listing, path_resolve(&scratch, folder, name), rest, links, err);
	if (!strpbrk(name, "*?[\\"))
		return visit_entry(listing, path_join(&scratch, folder, name), rest, links, err);
	return glob_compile(&scratch, name, GLOB_SOURCE, &pattern, err) &&
	       visit_matches(listing, folder, &pattern, rest, links, err);
}

bool context_list(const struct context_folder *context, const struct store *store,
		  const char *source, struct tree *tree, struct error *err)
{
	const struct listing listing = { .context = context, .store = store, .tree = tree };
	AUTO(arena) scratch = { 0 };

	return visit(&listing, "/", path_resolve(&scratch, "/", source), 0, err);
}

bool context_advise(const struct context_folder *context, const char *source, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *path = path_resolve(&scratch, "/", source) + 1,
		   *host_path = path_join(&scratch, context->path, path);

	if (file_exists(host_path) && ignore_matches(&context->ignored, path))
		return fail_hint(err, "%s leaves it out", path_name(context->ignore_path));
	if (file_exists(host_path))
		return fail_hint(err, "no link is followed out of the context, and imgbuild's own "
				      "locks and outputs are never copied");
	if (starts_with(source, "../"))
		return fail_hint(
			err, "no source can leave the context; name a wider one with --context");
	const char *near = suggest_file(&scratch, host_path);

	if (near)
		return fail_hint(err, "did you mean %s?", near);
	return fail_hint(err, "sources start from %s; --context names another folder",
			 context->path);
}
