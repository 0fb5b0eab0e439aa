#include "builder/inputs/python/install/toolchain.h"

#include "base/text/path.h"
#include "oci/tree/elf.h"

#define LIBRARIES "/libraries"

struct extraction {
	struct arena *arena;
	const struct store *store;
	const struct tree *image;
	const struct python_target *target;
	const char *home; /* the interpreter's own prefix */
	struct tree *tree;
	struct entries unlinked; /* files whose libraries are still to be added */
};

static bool copy(struct extraction *job, const struct tree_entry *file, const char *path,
		 struct error *err)
{
	const struct tree_entry plain = { path,
					  origin_of(ORIGIN_PYTHON, "toolchain"),
					  S_IFREG | 0755,
					  .content = file->content,
					  .source = file->source,
					  .offset = file->offset };

	if (tree_find(job->tree, path))
		return true;
	vec_push(job->arena, &job->unlinked, file);
	return tree_add(job->tree, &plain, err);
}

/* Red Hat's builds keep it in lib64. */
static const char *library_folder(const struct extraction *job)
{
	const char *usual =
		path_join(job->arena, job->home,
			  arena_printf(job->arena, "lib/python%s/", job->target->series));

	if (tree_follow(job->image, arena_printf(job->arena, "%sencodings", usual)))
		return usual;
	return path_join(job->arena, job->home,
			 arena_printf(job->arena, "lib64/python%s/", job->target->series));
}

/* What starting up imports, and what a coding line or a name beyond ASCII makes it import. */
static bool copy_modules(struct extraction *job, struct error *err)
{
	const struct strings prefixes = STRINGS(
		"abc.py", "codecs.py", "io.py", "linecache.py", "encodings/",
		"lib-dynload/unicodedata.", "lib-dynload/_codecs_", "lib-dynload/_multibytecodec.");
	const char *library = library_folder(job);
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, job->image);

	vec_each (entry, &entries) {
		struct str name = str_from((*entry)->path);

		if (!S_ISREG((*entry)->mode) || !str_eat_prefix(&name, library))
			continue;
		vec_each (prefix, &prefixes)
			if (starts_with(name.ptr, *prefix) &&
			    !copy(job, tree_find(job->image, (*entry)->path), (*entry)->path, err))
				return false;
	}
	return true;
}

/* One that is missing is left for the loader to report. */
static bool copy_needs(struct extraction *job, const struct tree_entry *file, struct error *err)
{
	struct linkage linkage;

	if (!linkage_read(job->arena, job->store, file, &linkage, err))
		return false;
	const struct tree_entry *loader =
		linkage.loader ? tree_follow(job->image, linkage.loader) : NULL;

	if (loader && !copy(job, loader, linkage.loader, err))
		return false;
	vec_each (name, &linkage.libraries) {
		const struct tree_entry *library =
			tree_follow(job->image,
				    arena_printf(job->arena, "%s/lib/%s", job->home, *name))
				?: provided_library(job->image, job->target->platform, *name);

		if (library && !copy(job, library, path_join(job->arena, LIBRARIES, *name), err))
			return false;
	}
	return true;
}

bool toolchain_extract(struct arena *arena, const struct store *store, const struct tree *image,
		       const struct python_target *target, struct toolchain *out, struct error *err)
{
	const struct tree_entry *python = tree_follow(image, target->executable);
	const char *home = path_parent(arena, path_parent(arena, python->path));
	struct extraction job = { arena, store, image, target, home, tree_new(arena) };

	*out = (struct toolchain){ job.tree, python->path };
	strings_pushf(arena, &out->env, "PYTHONHOME=%s", home);
	strings_push(arena, &out->env, "LD_LIBRARY_PATH=" LIBRARIES);
	if (!copy(&job, python, python->path, err) || !copy_modules(&job, err))
		return false;
	while (job.unlinked.len)
		if (!copy_needs(&job, job.unlinked.items[--job.unlinked.len], err))
			return false;
	return true;
}
