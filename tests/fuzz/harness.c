#include "tests/fuzz/harness.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "oci/layers/tar.h"

#include "oci/tree/content.h"
#include <fcntl.h>
#include <limits.h>

static struct store store;
static char folder[PATH_MAX];
static struct arena input_arena;

static struct str exact_copy(struct arena *arena, struct str text)
{
	return text.len ? (struct str){ memcpy(arena_alloc(arena, text.len), text.ptr, text.len),
					text.len }
			: str_from("");
}

const char *take_line(struct arena *arena, struct str *rest)
{
	struct str line;

	return str_next(rest, '\n', &line) ? str_dup(arena, line) : "";
}

struct parts parts_of(struct arena *arena, struct str input)
{
	struct parts parts = { 0 };

	while (input.len) {
		const char *name = str_eat_prefix(&input, "== ") ? take_line(arena, &input) : "";
		struct str content = { input.ptr, 0 }, line;

		for (struct str ahead = input;
		     !str_eat_prefix(&ahead, "== ") && str_next(&ahead, '\n', &line); input = ahead)
			content.len = ahead.ptr - content.ptr;
		vec_push(arena, &parts, { name, exact_copy(arena, content) });
	}
	return parts;
}

static void remove_folder(void)
{
	file_remove_all(AT_FDCWD, folder);
}

const struct store *scratch_store(void)
{
	AUTO(error) err = { 0 };

	if (!*folder) {
		snprintf(folder, sizeof(folder), "%s/imgbuild-fuzz-XXXXXX",
			 getenv("TMPDIR") ?: "/tmp");
		require(mkdtemp(folder) || fail_errno(&err, "cannot create %s", folder), &err);
		atexit(remove_folder);
	}
	require(store.path || store_open(&store, path_join(&input_arena, folder, "store"), &err),
		&err);
	return &store;
}

const char *scratch_file(struct arena *arena, const char *name, struct str content)
{
	const char *path = path_join(arena, scratch_store()->work_path, name);
	AUTO(error) err = { 0 };

	require(file_create(path, content, 0600, &err), &err);
	return path;
}

static struct tree_entry member_of(struct arena *arena, const struct part *part)
{
	char *path = arena_printf(arena, "/%s", part->name);
	char *symlink = strstr(path, " -> "), *hardlink = strstr(path, " => ");
	char *arrow = symlink ?: hardlink;

	if (arrow)
		*arrow = '\0';
	if (symlink)
		return (struct tree_entry){ path, .mode = S_IFLNK | 0777, .link = arrow + 4 };
	if (hardlink)
		return (struct tree_entry){ path, .mode = S_IFREG | 0644,
					    .hardlink = arena_printf(arena, "/%s", arrow + 4) };
	if (ends_with(path, "/"))
		return (struct tree_entry){ path, .mode = S_IFDIR | 0755 };
	return (struct tree_entry){ path, .mode = S_IFREG | 0644,
				    .content.size = part->content.len };
}

struct str tar_of(struct arena *arena, struct parts parts)
{
	AUTO(error) err = { 0 };
	AUTO(buf) tar = { 0 };

	vec_each (part, &parts) {
		const struct tree_entry member = member_of(arena, part);

		require(tar_write_header(&member, buf_sink(&tar), &err), &err);
		buf_append(&tar, part->content.ptr, member.content.size);
		require(tar_write_padding(member.content.size, buf_sink(&tar), &err), &err);
	}
	require(tar_write_end(buf_sink(&tar), &err), &err);
	return buf_keep(arena, &tar);
}

struct blob stored(struct str bytes)
{
	AUTO(error) err = { 0 };
	struct blob blob;

	require(store_put(scratch_store(), bytes, &blob, &err), &err);
	return blob;
}

void add_file(struct tree *tree, const char *path, const struct part *part)
{
	struct tree_entry file = { .path = path,
				   .origin = origin_of(ORIGIN_BASE, "input"),
				   .mode = S_IFREG | 0755 };
	AUTO(error) err = { 0 };

	require(content_set(scratch_store(), &file, part->content, &err), &err);
	accepted(tree_add(tree, &file, &err), &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
	AUTO(error) err = { 0 };

	fuzz(&input_arena, exact_copy(&input_arena, (struct str){ (const char *)bytes, len }),
	     &err);
	if (store.path) {
		store_release(&store);
		file_remove_all(AT_FDCWD, path_join(&input_arena, folder, "store"));
	}
	arena_release(&input_arena);
	return 0;
}
