#include "base/io/file.h"
#include "base/text/path.h"
#include "cli/command.h"

static const char recipe[] =
	"# Build it with `imgbuild recipe.toml`. The first build writes recipe.lock: commit both.\n"
	"\n"
	"[image]\n"
	"name = \"sandbox\"\n"
	"user = \"agent\"\n"
	"workdir = \"/workspace\"\n"
	"env = { LANG = \"C.UTF-8\" }\n"
	"\n"
	"# Debian's Essential set, these packages and what they depend on.\n"
	"[apt]\n"
	"suite = \"bookworm\"\n"
	"packages = [\"ca-certificates\", \"jq\"]\n"
	"\n"
	"[[user]]\n"
	"name = \"agent\"\n"
	"uid = 1000\n"
	"\n"
	"# A file can also be a copy (source = \"./tools\"), a link or a directory.\n"
	"[[file]]\n"
	"path = \"/etc/motd\"\n"
	"text = \"Built by imgbuild.\\n\"\n";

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
	if (!folder_create(folder, err) || !file_create(path, str_from(recipe), 0666, err))
		return false;
	if (app->json)
		app_print_json(app, JSON_OBJECT({ "recipe", json_string(path) }));
	else
		app_print(app, "%s", path);
	report(app->reporter, REPORT_NOTE, "build it with `imgbuild %s`", path);
	return true;
}

const struct command init_command = {
	.name = "init",
	.operands = "[DIR]",
	.max_operands = 1,
	.summary = "Write a small recipe to start from",
	.run = run,
};
