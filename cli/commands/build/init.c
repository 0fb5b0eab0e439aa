#include "base/io/file.h"
#include "base/text/path.h"
#include "builder/dockerfile/dockerfile.h"
#include "builder/recipe/starter.h"
#include "cli/command.h"

static void tell_next_steps(struct app *app, const char *path, const struct starter *starter,
			    const char *dockerfile)
{
	if (starter->imported.len)
		report(app->reporter, REPORT_NOTE, "it installs the packages of %s",
		       strings_join(&app->arena, &starter->imported, ", "));
	report(app->reporter, REPORT_NOTE, "build it with `imgbuild %s`", path);
	if (dockerfile)
		report(app->reporter, REPORT_NOTE,
		       "%s needs no recipe: `imgbuild %s` locks and builds it as it is", dockerfile,
		       dockerfile);
}

static bool run(struct app *app, const void *args UNUSED, struct error *err)
{
	const char *folder = app->operands.len ? app->operands.items[0] : ".";
	const char *path = path_join(&app->arena, folder, "recipe.toml");

	if (ends_with(folder, ".toml") && !file_is_folder(folder)) {
		fail(err, FAULT_USAGE, "init takes a folder, and %s looks like a file", folder);
		return fail_hint(err, "run `imgbuild init`, then rename recipe.toml");
	}
	if (file_exists(path)) {
		fail(err, FAULT_INPUT, "%s exists already", path);
		return fail_hint(err, "build it with `imgbuild %s`, or name another folder", path);
	}
	const struct starter starter = starter_for_folder(&app->arena, folder, app->reporter);
	const char *dockerfile = dockerfile_find(&app->arena, folder);

	if (!folder_create(folder, err) || !file_create(path, str_from(starter.text), 0666, err))
		return false;
	if (app->json)
		app_print_json(app, JSON_OBJECT({ "recipe", json_string(path) },
						{ "imported", json_strings(&starter.imported) },
						{ "dockerfile", json_string(dockerfile) }));
	else
		app_print(app, "%s", path);
	tell_next_steps(app, path, &starter, dockerfile);
	return true;
}

const struct command init_command = {
	.name = "init",
	.operands = "[DIR]",
	.max_operands = 1,
	.summary = "Write a small recipe to start from",
	.details = "The recipe imports the folder's lockfiles: requirements.txt, uv.lock,\n"
		   "poetry.lock, pylock.toml, package-lock.json, environment.yml,\n"
		   "conda-lock.yml or pixi.lock.\n"
		   "A Dockerfile needs no recipe: `imgbuild Dockerfile` builds it unchanged.",
	.run = run,
};
