#include "sbom/packages/deb_licenses.h"

#include "oci/tree/content.h"
#include "sbom/metadata/deb_copyright.h"

#define MAX_COPYRIGHT_SIZE (256 * MIB)

static const struct tree_entry *copyright_of(const struct tree *tree, const char *name)
{
	AUTO(arena) scratch = { 0 };
	const struct tree_entry *file =
		tree_follow(tree, arena_printf(&scratch, "/usr/share/doc/%s/copyright", name));

	return file && S_ISREG(file->mode) && file->content.size <= MAX_COPYRIGHT_SIZE ? file
										       : NULL;
}

static struct digest key_of(const struct tree_entry *const *files, size_t count)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, "licences of copyright files, " FINDERS_VERSION);
	for (size_t i = 0; i < count; i++)
		hasher_add_digest(&hasher,
				  files[i] ? &files[i]->content.digest : &(struct digest){ 0 });
	return hasher_finish(&hasher);
}

/*
 * A line for each of the @count @files, which may be NULL. There is a record for the whole list,
 * and one for each file, which serves when another package has changed.
 */
static bool read_lines(struct arena *arena, const struct package_search *search,
		       const struct tree_entry *const *files, size_t count, struct str *out,
		       struct error *err)
{
	const struct digest key = key_of(files, count);
	AUTO(buf) lines = { 0 };

	if (!search->ignore_cache && store_load_record(arena, search->store, &key, out))
		return true;
	for (size_t i = 0; i < count; i++) {
		AUTO(arena) scratch = { 0 };
		struct str text;

		if (!files[i]) {
			buf_putc(&lines, '\n');
		} else if (count > 1) {
			if (!read_lines(&scratch, search, &files[i], 1, &text, err))
				return false;
			buf_put_str(&lines, text);
		} else {
			if (!content_read(&scratch, search->store, files[i], &text, err))
				return false;
			buf_printf(&lines, "%s\n", copyright_license(&scratch, text) ?: "");
		}
	}
	*out = buf_keep(arena, &lines);
	return store_save_record(search->store, &key, *out, err);
}

bool deb_licenses_find(const struct package_search *search, const struct deb_packages *packages,
		       struct strings *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries files = { 0 };
	struct str lines = { 0 };

	vec_each (package, packages)
		vec_push(&scratch, &files, copyright_of(search->tree, (*package)->name));
	if (files.len && !read_lines(&scratch, search, files.items, files.len, &lines, err))
		return false;
	*out = (struct strings){ 0 };
	vec_each (file, &files) {
		struct str line = { 0 };

		str_next_line(&lines, &line);
		strings_push(search->arena, out, line.len ? str_dup(search->arena, line) : NULL);
		if (*file)
			content_note_read(search->store, *file);
	}
	return true;
}
