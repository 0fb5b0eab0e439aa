/* A requirements file, a pylock.toml, a uv.lock or a poetry.lock. */
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/inputs/python/import/requirements_file.h"
#include "builder/inputs/python/import/wanted.h"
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
	struct python_wanted wanted;

	accepted(requirements_file_read(arena, &name, &settings, err), err);
	if (!accepted(text_decode(arena, input, &input, err) &&
			      toml_parse(arena, "input", input, &document, err),
		      err))
		return;
	if (str_contains(input, "test"))
		strings_push(arena, &settings.extras, "test");
	if (accepted(python_wanted_read(arena, &settings, &target, &wanted, err), err))
		vec_each (release, &wanted.locked)
			assert(python_name_is_valid(str_from(release->name)) && release->files.len);
}
