/* A requirements file, a pylock.toml or a uv.lock. */
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/inputs/python/requirements_file.h"
#include "builder/inputs/python/resolve/import.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/python_target.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const char *folder = path_parent(arena, scratch_file(arena, "input", input));

	const struct toml name = { TOML_STRING, "lockfile", "recipe", .string = "input" };
	const struct python_target target = sample_python();
	struct toml document;
	struct python_settings settings = { .lockfile = "input",
					    .document = &document,
					    .imported.root = { .folder = folder,
							       .context = folder } };
	struct python_import import = { arena, &settings, &target };

	accepted(requirements_file_read(arena, &name, &settings, err), err);
	if (!accepted(text_decode(arena, input, &input, err) &&
			      toml_parse(arena, "input", input, &document, err),
		      err))
		return;
	if (str_contains(input, "test"))
		strings_push(arena, &settings.extras, "test");
	if (accepted((toml_get(&document, "lock-version") ? import_pylock : import_uv_lock)(&import,
											    err),
		     err))
		vec_each (release, &import.releases)
			assert(python_name_is_valid(str_from(release->name)) && release->files.len);
}
