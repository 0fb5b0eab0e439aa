#include "builder/inputs/python/settings.h"

#include "base/io/file.h"
#include "builder/inputs/python/import/requirements_file.h"
#include "sbom/metadata/python.h"

/* Scripts start with "#!PREFIX/bin/python", which older kernels cut at 127 bytes. */
#define MAX_PREFIX_LEN 100

typedef bool requirement_adder(struct arena *arena, struct python_requirements *list,
			       struct str text, struct error *err);

static bool read_each(struct arena *arena, const struct toml *list, requirement_adder *add,
		      struct python_requirements *out, struct error *err)
{
	struct strings texts = { 0 };

	if (!toml_read_texts(arena, list, &texts, err))
		return false;
	for (size_t i = 0; i < texts.len; i++)
		if (!add(arena, out, str_from(texts.items[i]), err))
			return toml_fail_within(i < list->len ? &list->items[i] : list, err);
	return true;
}

static bool read_packages(struct arena *arena, const struct toml *list, void *out,
			  struct error *err)
{
	return read_each(arena, list, python_requirements_add_any, out, err);
}

static bool read_build_packages(struct arena *arena, const struct toml *list, void *out,
				struct error *err)
{
	return read_each(arena, list, python_requirements_add, out, err);
}

static bool read_names(struct arena *arena, const struct toml *list, void *out, struct error *err)
{
	struct strings *names = out;

	if (!toml_read_texts(arena, list, names, err))
		return false;
	vec_each (name, names)
		*name = python_name(arena, str_from(*name));
	strings_sort_unique(names);
	return true;
}

static bool read_lockfile(struct arena *arena, const struct toml *name, struct python_settings *out,
			  struct error *err)
{
	struct toml *document = arena_new(arena, struct toml);
	struct str text;

	if (!ends_with(name->string, ".toml") && !ends_with(name->string, "uv.lock") &&
	    !ends_with(name->string, "poetry.lock") && !ends_with(name->string, "pdm.lock"))
		return requirements_file_read(arena, name, out, err);
	if (!python_import_file(arena, name, &out->imported, &text, err) ||
	    !toml_parse(arena, name->string, text, document, err))
		return false;
	out->document = document;
	if (toml_get(document, "lock-version") || toml_get(document, "version") ||
	    toml_get(toml_get(document, "metadata"), "content-hash"))
		return true;
	toml_fail(name, err, "%s is not a pylock.toml, a uv.lock or a poetry.lock", name->string);
	return fail_hint(err, "export one of those, or a requirements.txt, from its own tool");
}

static bool check_table(const struct toml *table, const struct python_settings *settings,
			struct error *err)
{
	if (!toml_get(table, "packages") && !settings->lockfile && !settings->projects.len)
		return toml_fail(table, err,
				 "[python] needs \"packages\", \"lockfile\", \"projects\" or "
				 "\"editable\"");
	if (toml_get(table, "mirrors") && toml_get(table, "mirror"))
		return toml_fail(toml_get(table, "mirror"), err,
				 "give either \"mirror\" or \"mirrors\"");
	if (!settings->mirrors.len)
		return toml_fail(toml_get(table, "mirrors"), err, "\"mirrors\" is empty");
	if (!consists_of(settings->prefix, PYTHON_NAME_BYTES "/+") ||
	    strlen(settings->prefix) > MAX_PREFIX_LEN || streq(settings->prefix, "/"))
		return toml_fail(toml_get(table, "prefix"), err,
				 "\"prefix\" must be a folder of its own, written in at most %d "
				 "letters, digits and \"/-_.+\"",
				 MAX_PREFIX_LEN);
	return true;
}

static bool read_keys(struct arena *arena, const struct toml *table, struct python_settings *out,
		      struct error *err)
{
	const char *mirror = "pypi", *read_elsewhere;
	const struct toml_field fields[] = {
		{ "packages", read_packages, &out->packages },
		{ "lockfile", TOML_TEXT(&out->lockfile) },
		{ "extras", read_names, &out->extras },
		{ "groups", read_names, &out->groups },
		{ "projects", python_projects_read, &out->projects },
		{ "editable", python_projects_read, &out->projects },
		{ "build_packages", read_build_packages, &out->build_packages },
		{ "build_stage", TOML_TEXT(&read_elsewhere) },
		{ "env", TOML_ENVIRONMENT(&out->env) },
		{ "interpreter", TOML_IMAGE_PATH(&out->interpreter) },
		{ "prefix", TOML_IMAGE_PATH(&out->prefix) },
		{ "owner", TOML_USER(&read_elsewhere) },
		{ "mirror", TOML_TEXT(&mirror) },
		{ "mirrors", TOML_TEXTS(&out->mirrors) },
		{ "bytecode", TOML_FLAG(&out->bytecode) },
		{ 0 },
	};

	if (!toml_read(arena, table, fields, err))
		return false;
	if (!toml_get(table, "mirrors"))
		strings_push(arena, &out->mirrors, mirror);
	return check_table(table, out, err);
}

bool python_settings_parse(const struct table_scope *scope, const struct toml *table,
			   struct python_settings *out, struct error *err)
{
	const struct toml *selection = toml_get(table, "extras") ?: toml_get(table, "groups"),
			  *lockfile = toml_get(table, "lockfile"),
			  *build_stage = toml_get(table, "build_stage");

	*out = (struct python_settings){ .prefix = "/opt/venv",
					 .bytecode = true,
					 .image = scope->settings,
					 .imported.root =
						 scope->local_root(scope, lockfile ?: table),
					 .sets_groups = toml_get(table, "groups") != NULL };
	scope_note_new_keys(
		scope, table,
		STRINGS("projects", "editable", "build_stage", "env", "interpreter", "mirrors"));
	if (!read_keys(scope->arena, table, out, err))
		return false;
	if (lockfile && !read_lockfile(scope->arena, lockfile, out, err))
		return false;
	if (build_stage && !scope->need_stage(scope, build_stage, &out->build_stage, err))
		return false;
	vec_each (project, &out->projects)
		if (!python_project_read_definition(scope, project, err))
			return false;
	return !selection || out->document ||
	       toml_fail(selection, err,
			 "\"%s\" selects from a pylock.toml, a uv.lock or a poetry.lock only",
			 selection->key);
}

static bool has_url(const struct python_requirements *list)
{
	vec_each (requirement, list)
		if (requirement->url)
			return true;
	return false;
}

static bool locks_a_url(const struct toml *packages)
{
	for (size_t i = 0; packages && i < packages->len; i++) {
		const struct toml *package = &packages->items[i],
				  *source = toml_get(package, "source");

		if (toml_get(package, "vcs") || toml_get(package, "archive") ||
		    toml_get(source, "git"))
			return true;
		if (toml_get(source, "url") && !streq(toml_text(source, "type"), "legacy"))
			return true;
	}
	return false;
}

bool python_settings_have_sources(const struct python_settings *settings)
{
	if (settings->projects.len || has_url(&settings->packages) ||
	    has_url(&settings->requirements))
		return true;
	return locks_a_url(toml_get(settings->document, "package")
				   ?: toml_get(settings->document, "packages"));
}

static void add_requirement_lines(struct arena *arena, const char *label,
				  const struct python_requirements *list, struct strings *lines)
{
	vec_each (requirement, list)
		strings_pushf(arena, lines, "%s %s", label,
			      python_requirement_text(arena, requirement));
}

void python_settings_request(struct arena *arena, const struct python_settings *settings,
			     struct strings *lines)
{
	struct strings own = { 0 };
	AUTO(hasher) hasher = { 0 };

	vec_each (file, &settings->imported)
		hasher_add_digest(&hasher, &file->decoded);
	struct digest imported = hasher_finish(&hasher);

	strings_pushf(arena, &own, "mirror %s", strings_join(arena, &settings->mirrors, " "));
	if (settings->lockfile)
		strings_pushf(arena, &own, "lockfile %s %.16s", settings->lockfile,
			      digest_hex(&imported).text);
	if (settings->interpreter)
		strings_pushf(arena, &own, "interpreter %s", settings->interpreter);
	vec_each (project, &settings->projects)
		strings_push(arena, &own, python_project_request(arena, project));
	/* It can change what a backend says. */
	vec_each (pair, &settings->env)
		if (python_settings_have_sources(settings))
			strings_pushf(arena, &own, "env %s", *pair);
	add_requirement_lines(arena, "package", &settings->packages, &own);
	add_requirement_lines(arena, "build package", &settings->build_packages, &own);
	if (settings->extras.len)
		strings_pushf(arena, &own, "extras %s",
			      strings_join(arena, &settings->extras, " "));
	if (settings->sets_groups)
		strings_pushf(arena, &own, "groups [%s]",
			      strings_join(arena, &settings->groups, " "));
	strings_sort_unique(&own);
	vec_each (line, &own)
		if (settings->environment)
			strings_pushf(arena, lines, "%s: %s", settings->environment, *line);
		else
			strings_push(arena, lines, *line);
}
