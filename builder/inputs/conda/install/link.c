#include "builder/inputs/conda/install/link.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "oci/tree/listing.h"

#include <endian.h>

#define KEY_NAME "conda link 1"

/* The same text as conda and micromamba write. */
#define ENTRY_POINT                                                                       \
	"#!%s\n# -*- coding: utf-8 -*-\nimport re\nimport sys\n\nfrom %s import %.*s\n\n" \
	"if __name__ == '__main__':\n"                                                    \
	"    sys.argv[0] = re.sub(r'(-script\\.pyw?|\\.exe)?$', '', sys.argv[0])\n"       \
	"    sys.exit(%s())\n"

/* The magic numbers from which a .pyc file's header has its source's size, and flags (PEP 552). */
#define PYC_WITH_SIZE 3210
#define PYC_WITH_FLAGS 3392
#define PYC_OF_PYTHON_2 20000

struct linking {
	struct arena *arena;
	const struct store *store;
	const struct conda_layout *layout;
	struct conda_package *package;
	struct pack pack;
	struct map by_packed_path;
};

static void linking_release(struct linking *job)
{
	pack_release(&job->pack);
}

static void replace_all(struct str text, const char *old, const char *new, struct buf *out)
{
	for (const char *at; (at = memmem(text.ptr, text.len, old, strlen(old)));) {
		buf_append(out, text.ptr, at - text.ptr);
		buf_puts(out, new);
		text = str_skip(text, at - text.ptr + strlen(old));
	}
	buf_put_str(out, text);
}

/*
 * Appends @content with @prefix in place of each placeholder. In a binary, each C string is padded
 * to the length that it had, which fails with FAULT_INPUT if the prefix is the longer.
 */
static bool replace_prefix(struct buf *content, const struct conda_path *path, const char *prefix,
			   struct error *err)
{
	const size_t old_len = strlen(path->placeholder);
	struct str rest = buf_str(content);
	AUTO(buf) replaced = { 0 };

	if (path->mode == PLACEHOLDER_IN_TEXT) {
		replace_all(rest, path->placeholder, prefix, &replaced);
		buf_truncate(content, 0);
		buf_put_str(content, buf_str(&replaced));
		return true;
	}
	for (char *at; (at = memmem(rest.ptr, rest.len, path->placeholder, old_len));) {
		const struct str string = { at, strnlen(at, rest.ptr + rest.len - at) };

		if (strlen(prefix) > old_len) {
			fail(err, FAULT_INPUT, "has room for a prefix of only %zu characters",
			     old_len);
			return fail_hint(err, "choose a shorter \"prefix\"");
		}
		buf_truncate(&replaced, 0);
		replace_all(string, path->placeholder, prefix, &replaced);
		memset(at, 0, string.len);
		memcpy(at, buf_str(&replaced).ptr, replaced.len);
		rest = str_skip(rest, at - rest.ptr + string.len);
	}
	return true;
}

static bool set_content(struct linking *job, struct tree_entry *file, struct str bytes,
			struct error *err)
{
	if (!sink_write(pack_sink(&job->pack), bytes.ptr, bytes.len, err))
		return false;
	file->hardlink = NULL;
	pack_end_file(&job->pack, file);
	return true;
}

/* The module of "a/__pycache__/b.cpython-39.pyc" or "a/b.pyc", if the package has it unchanged. */
static const struct tree_entry *source_of(const struct linking *job, const char *bytecode)
{
	AUTO(arena) scratch = { 0 };
	const char *folder = path_parent(&scratch, bytecode), *name = path_name(bytecode);

	if (streq(path_name(folder), "__pycache__"))
		folder = path_parent(&scratch, folder);
	const struct conda_path *source = map_get(
		&job->by_packed_path,
		path_join(&scratch, folder,
			  arena_printf(&scratch, "%.*s.py", (int)strcspn(name, "."), name)));

	return source && !source->placeholder && S_ISREG(source->packed->mode) ? source->packed
									       : NULL;
}

/*
 * Packages ship bytecode that holds only while its source has the mtime in its header. Every file
 * of an image has TREE_MTIME, so Python would compile its whole library anew at each start.
 */
static bool restamp(struct buf *bytecode, const struct tree_entry *source)
{
	uint32_t header[4];

	if (bytecode->len < sizeof(header))
		return false;
	memcpy(header, bytecode->data, sizeof(header));
	const unsigned magic = le32toh(header[0]) & 0xffff;
	const bool is_python_3 = magic < PYC_OF_PYTHON_2,
		   has_flags = is_python_3 && magic >= PYC_WITH_FLAGS;
	uint32_t *mtime = &header[has_flags ? 2 : 1];

	if (has_flags && header[1]) /* it goes by a hash */
		return false;
	if (is_python_3 && magic >= PYC_WITH_SIZE && le32toh(mtime[1]) != source->content.size)
		return false;
	*mtime = htole32(TREE_MTIME);
	memcpy(bytecode->data, header, sizeof(header));
	return true;
}

static bool adapt_content(struct linking *job, const struct conda_path *path,
			  struct tree_entry *file, struct error *err)
{
	const char *packed = path->packed->path;
	const struct tree_entry *source = ends_with(packed, ".pyc") ? source_of(job, packed) : NULL;
	AUTO(buf) content = { 0 };

	if (!path->placeholder && !source)
		return true;
	buf_reserve(&content, path->packed->content.size);
	if (!content_stream(job->store, path->packed, buf_sink(&content), err))
		return false;
	if (!path->placeholder)
		return !restamp(&content, source) || set_content(job, file, buf_str(&content), err);
	return replace_prefix(&content, path, job->layout->prefix, err) &&
	       set_content(job, file, buf_str(&content), err);
}

static const char *place_of(const struct linking *job, const char *packed)
{
	const struct conda_layout *layout = job->layout;
	struct str rest = str_from(packed);

	if (job->package->is_noarch_python && str_eat_prefix(&rest, "/site-packages/"))
		return path_join(job->arena, layout->site_packages, rest.ptr);
	if (job->package->is_noarch_python && str_eat_prefix(&rest, "/python-scripts/"))
		return arena_printf(job->arena, "%s/bin/%s", layout->prefix, rest.ptr);
	return path_join(job->arena, layout->prefix, packed + 1);
}

static bool link_path(struct linking *job, const struct conda_path *path, struct error *err)
{
	const struct tree_entry *packed = path->packed;
	struct tree_entry *entry = arena_new(job->arena, struct tree_entry);

	*entry = (struct tree_entry){
		.path = place_of(job, packed->path),
		.origin = job->package->origin,
		/* No setuid bit, and no writing for others. */
		.mode = S_ISLNK(packed->mode) ? S_IFLNK | 0777 : packed->mode & (S_IFMT | 0775),
		.link = packed->link,
		.content = packed->content,
		.source = packed->source,
		.offset = packed->offset,
		.hardlink = packed->hardlink ? place_of(job, packed->hardlink) : NULL,
	};
	vec_push(job->arena, &job->package->installed, entry);
	return !S_ISREG(entry->mode) || adapt_content(job, path, entry, err) ||
	       fail_within(err, "%s", packed->path + 1);
}

static bool link_entry_point(struct linking *job, const char *definition, struct error *err)
{
	struct arena *arena = job->arena;
	struct tree_entry *file = arena_new(arena, struct tree_entry);
	struct str rest = str_from(definition), parts[3] = { 0 };

	if (str_next(&rest, '=', &parts[0]) && str_next(&rest, ':', &parts[1]))
		parts[2] = str_take_until(&rest, "["); /* extras mean nothing here */
	const char *command = str_dup(arena, str_trim(parts[0])),
		   *module = str_dup(arena, str_trim(parts[1])),
		   *function = str_dup(arena, str_trim(parts[2]));

	if (!*command || strchr(command, '/') || consists_of(command, ".") ||
	    !consists_of(module, LETTERS DIGITS "_.") ||
	    !consists_of(function, LETTERS DIGITS "_."))
		return fail(err, FAULT_INPUT,
			    "the entry point \"%s\" is not COMMAND = MODULE:FUNCTION", definition);
	*file = (struct tree_entry){
		.path = arena_printf(arena, "%s/bin/%s", job->layout->prefix, command),
		.origin = job->package->origin,
		.mode = S_IFREG | 0775,
	};
	vec_push(arena, &job->package->installed, file);
	return set_content(job, file,
			   str_from(arena_printf(arena, ENTRY_POINT, job->layout->python, module,
						 (int)strcspn(function, "."), function, function)),
			   err);
}

static bool link_all(struct linking *job, struct error *err)
{
	struct conda_package *package = job->package;

	vec_each (path, &package->paths)
		map_put(job->arena, &job->by_packed_path, path->packed->path, path);
	vec_each (path, &package->paths)
		if (!link_path(job, path, err))
			return false;
	vec_each (definition, &package->entry_points)
		if (!link_entry_point(job, *definition, err))
			return false;
	return pack_commit(&job->pack, err);
}

static struct digest cache_key(const struct conda_layout *layout,
			       const struct conda_package *package)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, KEY_NAME);
	hasher_add_digest(&hasher, &package->pin->file.digest);
	hasher_add_text(&hasher, layout->prefix);
	hasher_add_text(&hasher, package->is_noarch_python ? layout->python : NULL);
	hasher_add_text(&hasher, package->is_noarch_python ? layout->site_packages : NULL);
	return hasher_finish(&hasher);
}

bool conda_package_link(const struct store *store, const struct conda_layout *layout,
			bool ignore_cache, struct conda_package *package, struct error *err)
{
	AUTO(linking) job = { .arena = &package->arena,
			      .store = store,
			      .layout = layout,
			      .package = package,
			      .pack.writer.store = store };
	const struct digest key = cache_key(layout, package);
	struct tree_changes cached;

	if (package->is_noarch_python && !layout->python) {
		fail(err, FAULT_INPUT, "is a Python package, and the environment has no Python");
		return fail_hint(err, "add \"python\" to the packages of [conda]");
	}
	if (!ignore_cache && listing_load(job.arena, store, &key, &cached) &&
	    cached.written.len == package->paths.len + package->entry_points.len) {
		package->installed = cached.written;
		return true;
	}
	return link_all(&job, err) &&
	       listing_save(store, &key, &(struct tree_changes){ .written = package->installed },
			    err);
}
