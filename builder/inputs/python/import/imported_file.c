#include "builder/inputs/python/import/imported_file.h"

#include "base/io/user_file.h"
#include "base/text/text.h"

bool python_import_file(struct arena *arena, const struct toml *name,
			struct imported_files *imported, struct str *text, struct error *err)
{
	const char *path;
	struct str saved;

	if (!local_find(arena, &imported->root, name, &path, err) ||
	    !file_read_input(arena, path, TOML_MAX_SIZE, &saved, err))
		return false;
	if (!text_decode(arena, saved, text, err))
		return fail_within(err, "%s", name->string);
	vec_push(arena, imported, { path, digest_of(saved), digest_of(*text) });
	return true;
}
