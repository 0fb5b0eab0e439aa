#include "builder/recipe/starter.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/inputs/conda/resolve/import.h"
#include "builder/inputs/npm/resolve/package_lock.h"
#include "builder/inputs/python/requirement.h"
#include "sbom/versions/pep440.h"

#define WORKDIR "/workspace"

/* The first is the default. */
static const struct {
	const char *name, *python;
} suites[] = {
	{ .name = "bookworm", .python = "3.11.2" },
	{ .name = "trixie", .python = "3.13.5" },
};

static const char head[] =
	"# Build it with `imgbuild recipe.toml`. The first build writes recipe.lock: commit both.\n"
	"\n"
	"[image]\n"
	"name = \"sandbox\"\n"
	"user = \"agent\"\n"
	"workdir = \"" WORKDIR "\"\n"
	"env = { LANG = \"C.UTF-8\" }\n"
	"\n"
	"# Debian's Essential set, these packages and what they depend on.\n"
	"[apt]\n";

static const char tail[] =
	"\n"
	"[[user]]\n"
	"name = \"agent\"\n"
	"uid = 1000\n"
	"\n"
	"# A file can also be a copy (source = \"./tools\"), a link or a directory.\n"
	"[[file]]\n"
	"path = \"/etc/motd\"\n"
	"text = \"Built by imgbuild.\\n\"\n";

struct draft {
	struct arena *arena;
	const char *folder;
	struct reporter *reporter;

	const char *suite;
	struct strings apt_packages;
	struct buf tables; /* those after [apt] */
	struct strings imported;
	bool has_conda, has_conda_python;
	struct strings for_pip; /* what conda's file leaves to pip */
};

static void draft_release(struct draft *draft)
{
	buf_release(&draft->tables);
}

static void write_text(struct buf *out, const char *key, const char *value)
{
	buf_printf(out, "%s = ", key);
	toml_write_string(out, value);
	buf_putc(out, '\n');
}

static void write_list(struct buf *out, const char *key, const struct strings *values)
{
	buf_printf(out, "%s = [", key);
	vec_each (value, values) {
		buf_puts(out, value == values->items ? "" : ", ");
		toml_write_string(out, *value);
	}
	buf_puts(out, "]\n");
}

static const char *path_of(const struct draft *draft, const char *name)
{
	return path_tidy(draft->arena, path_join(draft->arena, draft->folder, name));
}

/* The first of @names that the folder has, or NULL. */
static const char *find_file(const struct draft *draft, struct strings names)
{
	vec_each (name, &names)
		if (file_exists(path_of(draft, *name)) && !file_is_folder(path_of(draft, *name)))
			return *name;
	return NULL;
}

static void use_lockfile(struct draft *draft, const char *name)
{
	write_text(&draft->tables, "lockfile", name);
	strings_push(draft->arena, &draft->imported, name);
}

static void leave_out(const struct draft *draft, const char *name, const struct error *why)
{
	report(draft->reporter, REPORT_WARNING, "the recipe leaves out %s: %s%s%s", name,
	       why->message, why->hint ? "; " : "", why->hint ?: "");
}

static bool lists_python(struct arena *arena, const struct conda_import *import)
{
	vec_each (spec, &import->specs)
		if (strings_contain(&STRINGS("python", "pip"), conda_spec_name(arena, *spec)))
			return true;
	vec_each (file, &import->files)
		if (streq(file->name.name, "python"))
			return true;
	return false;
}

static void add_conda(struct draft *draft)
{
	const char *name = find_file(draft, STRINGS("pixi.lock", "conda-lock.yml",
						    "environment.yml", "environment.yaml"));
	AUTO(error) err = { 0 };
	struct conda_import import;
	struct str text;

	if (!name)
		return;
	if (!text_read_file(draft->arena, path_of(draft, name), TOML_MAX_SIZE, &text, &err) ||
	    !conda_import_parse(draft->arena, name, text, NULL, &import, &err)) {
		leave_out(draft, name, &err);
		return;
	}
	buf_puts(&draft->tables, "\n[conda]\n");
	use_lockfile(draft, name);
	draft->has_conda = true;
	draft->has_conda_python = lists_python(draft->arena, &import);
	draft->for_pip = import.from_pypi;
}

/* The `requires-python` of the lockfile or else of the project. "" takes any version. */
static const char *required_python(const struct draft *draft, const char *lockfile)
{
	const struct strings names = STRINGS(lockfile ?: "pyproject.toml", "pyproject.toml");

	vec_each (name, &names) {
		AUTO(error) ignored = { 0 };
		struct toml document;

		if (!toml_load(draft->arena, path_of(draft, *name), &document, &ignored))
			continue;
		const char *required =
			toml_text(toml_get(&document, "project") ?: &document, "requires-python");

		if (required && python_specifiers_are_valid(required))
			return required;
	}
	return "";
}

static void add_interpreter(struct draft *draft, const char *required)
{
	strings_push(draft->arena, &draft->apt_packages, "libstdc++6");
	for (size_t i = 0; i < ARRAY_LEN(suites); i++) {
		if (*required && !draft->has_conda && !pep440_satisfies(suites[i].python, required))
			continue;
		draft->suite = suites[i].name;
		strings_push(draft->arena, &draft->apt_packages, "python3");
		return;
	}
	buf_puts(&draft->tables, "\n# Debian has no Python of this version.\n[conda]\n");
	write_list(&draft->tables, "packages",
		   &STRINGS(arena_printf(draft->arena, "python %s", required)));
}

/* An environment.yml may also give pip flags, such as "-r requirements.txt" and "-e .". */
static struct strings pip_requirements(const struct draft *draft, const char **lockfile)
{
	struct strings requirements = { 0 };

	vec_each (line, &draft->for_pip) {
		struct str rest = str_from(*line);

		if (str_eat_prefix(&rest, "-r "))
			*lockfile = str_dup(draft->arena, str_trim(rest));
		else if (strchr(LETTERS DIGITS, **line) && !starts_with(*line, "git+"))
			strings_push(draft->arena, &requirements, *line);
		else
			report(draft->reporter, REPORT_WARNING,
			       "the recipe leaves out \"%s\", which is no requirement with a name",
			       *line);
	}
	return requirements;
}

static void add_python(struct draft *draft)
{
	const char *lockfile = find_file(
		draft, STRINGS("pylock.toml", "uv.lock", "poetry.lock", "requirements.txt"));
	const struct strings packages = pip_requirements(draft, &lockfile);

	if (!lockfile && !draft->for_pip.len)
		return;
	if (!draft->has_conda_python)
		add_interpreter(draft, required_python(draft, lockfile));
	buf_puts(&draft->tables,
		 "\n# A package without a wheel also needs its compilers in [apt].\n"
		 "[python]\n");
	if (lockfile)
		use_lockfile(draft, lockfile);
	if (packages.len || !lockfile)
		write_list(&draft->tables, "packages", &packages);
	if (draft->has_conda_python)
		write_text(&draft->tables, "prefix", "/opt/conda");
}

static void copy_workspace(struct draft *draft, const char *location)
{
	buf_puts(&draft->tables, "\n[[file]]\n");
	write_text(&draft->tables, "path", path_join(draft->arena, WORKDIR, location));
	write_text(&draft->tables, "source", location);
	write_list(&draft->tables, "exclude", &STRINGS("node_modules"));
}

static void add_npm(struct draft *draft)
{
	const char *name = find_file(draft, STRINGS("npm-shrinkwrap.json", "package-lock.json"));
	AUTO(npm_lock) lock = { 0 };
	AUTO(error) err = { 0 };
	struct str text;

	if (!name)
		return;
	if (!text_read_file(draft->arena, path_of(draft, name), NPM_LOCK_MAX_SIZE, &text, &err) ||
	    !npm_lock_parse(draft->arena, text, true, &lock, &err)) {
		leave_out(draft, name, &err);
		return;
	}
	strings_push(draft->arena, &draft->apt_packages, "nodejs");
	buf_puts(&draft->tables,
		 "\n# Install scripts run only for the packages that `scripts` lists.\n"
		 "[npm]\n");
	use_lockfile(draft, name);
	write_text(&draft->tables, "prefix", WORKDIR);
	write_text(&draft->tables, "owner", "agent");
	vec_each (node, &lock.nodes)
		if ((*node)->kind == NPM_WORKSPACE)
			copy_workspace(draft, (*node)->location);
}

struct starter starter_for_folder(struct arena *arena, const char *folder,
				  struct reporter *reporter)
{
	AUTO(draft) draft = {
		.arena = arena, .folder = folder, .reporter = reporter, .suite = suites[0].name
	};
	AUTO(buf) text = { 0 };

	strings_extend(arena, &draft.apt_packages, &STRINGS("ca-certificates", "jq"));
	add_conda(&draft);
	add_python(&draft);
	add_npm(&draft);
	strings_sort_unique(&draft.apt_packages);

	buf_puts(&text, head);
	write_text(&text, "suite", draft.suite);
	write_list(&text, "packages", &draft.apt_packages);
	buf_put_str(&text, buf_str(&draft.tables));
	buf_puts(&text, tail);
	return (struct starter){ .text = buf_keep(arena, &text).ptr, .imported = draft.imported };
}
