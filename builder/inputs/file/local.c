#include "builder/inputs/file/local.h"

#include "base/io/file.h"
#include "base/io/staging.h"
#include "base/text/path.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define OUTPUT_LEVELS 16 /* how far beneath a folder to look for an output */

struct reading {
	struct arena *arena;
	const struct store *store;
	const char *source;
	const struct strings *exclude;
	struct entries *entries;
};

/* "out/" and ".cache/" appear with the first build, and must not change an image. */
static bool holds_only_outputs(const struct store *store, const char *host_path, int levels)
{
	AUTO_FD folder = open(host_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings names;

	if (folder < 0 || !folder_list(&scratch, folder, &names, &ignored))
		return false;
	if (streq(host_path, store->path) || strings_contain(&names, OUTPUT_MARKER) ||
	    store_is_at(folder))
		return true;
	vec_each (name, &names)
		if (!levels ||
		    !holds_only_outputs(store, path_join(&scratch, host_path, *name), levels - 1))
			return false;
	return names.len > 0;
}

bool local_is_never_copied(const struct store *store, const char *path)
{
	return streq(path_name(path), ".git") || holds_only_outputs(store, path, OUTPUT_LEVELS);
}

bool local_is_empty_output(const struct entries *entries, const struct tree_entry *const *item)
{
	const bool is_last = item + 1 == entries->items + entries->len;

	if (!S_ISDIR((*item)->mode) || !ends_with((*item)->path, "/out"))
		return false;
	return is_last || !path_is_within(item[1]->path, (*item)->path);
}

bool local_holds_only_outputs(const struct store *store, const char *path)
{
	return holds_only_outputs(store, path, OUTPUT_LEVELS);
}

bool local_read_file(const struct store *store, const char *host_path, struct tree_entry *entry,
		     struct error *err)
{
	AUTO_FD fd = open(host_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO(store_writer) writer = { .store = store };
	struct stat info;

	if (fd < 0 || fstat(fd, &info) != 0)
		return fail_errno(err, "cannot open %s", host_path);
	entry->mode = S_IFREG | (info.st_mode & S_IXUSR ? 0755 : 0644);
	entry->content.size = info.st_size;
	if (!digest_of_file(fd, info.st_size, &entry->content.digest, err))
		return fail_within(err, "%s", host_path);
	if (!store_has(store, &entry->content.digest) &&
	    !(fd_stream(fd, 0, info.st_size, store_sink(&writer), err) &&
	      store_commit(&writer, NULL, &entry->content, err)))
		return fail_within(err, "%s", host_path);
	entry->source = entry->content.digest;
	return true;
}

static bool read_link(struct arena *arena, const char *host_path, struct tree_entry *entry,
		      struct error *err)
{
	char target[PATH_MAX] = "";

	if (readlink(host_path, target, sizeof(target) - 1) < 0)
		return fail_errno(err, "cannot read the link %s", host_path);
	entry->mode = S_IFLNK;
	entry->link = arena_strdup(arena, target);
	return true;
}

static bool read_entry(const struct reading *reading, const char *host_path, struct error *err);

static bool read_folder(const struct reading *reading, const char *host_path, struct error *err)
{
	AUTO_FD folder = open(host_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	struct strings names;

	if (folder < 0)
		return fail_errno(err, "cannot open %s", host_path);
	if (!folder_list(&scratch, folder, &names, err))
		return false;
	vec_each (name, &names) {
		const char *child = path_join(&scratch, host_path, *name);
		bool is_excluded = streq(*name, ".git");

		vec_each (pattern, reading->exclude)
			is_excluded |= path_matches(*pattern, child + strlen(reading->source));
		if (!is_excluded && !read_entry(reading, child, err))
			return false;
	}
	return true;
}

static bool read_entry(const struct reading *reading, const char *host_path, struct error *err)
{
	struct tree_entry *entry = arena_new(reading->arena, struct tree_entry);
	struct stat info;

	if (lstat(host_path, &info) != 0)
		return fail_errno(err, "cannot examine %s", host_path);
	if (S_ISDIR(info.st_mode) && holds_only_outputs(reading->store, host_path, OUTPUT_LEVELS))
		return true;
	entry->path = arena_strdup(reading->arena, host_path + strlen(reading->source));
	vec_push(reading->arena, reading->entries, entry);
	if (S_ISREG(info.st_mode))
		return local_read_file(reading->store, host_path, entry, err);
	if (S_ISLNK(info.st_mode))
		return read_link(reading->arena, host_path, entry, err);
	if (S_ISDIR(info.st_mode)) {
		entry->mode = S_IFDIR | 0755;
		return path_check(entry->path, err) && read_folder(reading, host_path, err);
	}
	fail(err, FAULT_INPUT, "%s is a device, socket or pipe", host_path);
	return fail_hint(err, "leave it out with \"exclude\"");
}

bool local_read(struct arena *arena, const struct store *store, const char *source,
		const struct strings *exclude, struct entries *out, struct error *err)
{
	const struct reading reading = {
		.arena = arena, .store = store, .source = source, .exclude = exclude, .entries = out
	};

	*out = (struct entries){ 0 };
	return read_entry(&reading, source, err);
}
