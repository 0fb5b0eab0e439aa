#include "builder/inputs/python/settings.h"

#include "base/io/file.h"
#include "builder/inputs/python/requirements_file.h"
#include "sbom/metadata/python.h"

/* Scripts start with "#!PREFIX/bin/python", which older kernels cut at 127 bytes. */
#define MAX_PREFIX_LEN 100

static bool read_requirements(struct arena *arena, const struct toml *list, void *out,
			      struct error *err)
{
	struct strings texts = { 0 };

	if (!toml_read_texts(arena, list, &texts, err))
		return false;
	for (size_t i = 0; i < texts.len; i++)
		if (!python_requirements_add(arena, out, str_from(texts.items[i]), err))
			return toml_fail_within(i < list->len ? &list->items[i] : list, err);
	return true;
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
	if (toml_get(document, "lock-version") || toml_get(document, "version"))
		return true;
	toml_fail(name, err, "%s is neither a pylock.toml nor a uv.lock", name->string);
	return fail_hint(err, "export one of those, or a requirements.txt, from its own tool");
}

static bool check_table(const struct toml *table, const struct python_settings *settings,
			struct error *err)
{
	if (!toml_get(table, "packages") == !settings->lockfile)
		return toml_fail(table, err, "[python] needs either \"packages\" or \"lockfile\"");
	if (!consists_of(settings->prefix, PYTHON_NAME_BYTES "/+") ||
	    strlen(settings->prefix) > MAX_PREFIX_LEN || streq(settings->prefix, "/"))
		return toml_fail(toml_get(table, "prefix"), err,
				 "\"prefix\" must be a folder of its own, written in at most %d "
				 "letters, digits and \"/-_.+\"",
				 MAX_PREFIX_LEN);
	return true;
}

bool python_settings_parse(struct arena *arena, struct local_root root, const struct toml *table,
			   struct python_settings *out, struct error *err)
{
	const struct toml_field fields[] = {
		{ "packages", read_requirements, &out->requirements },
		{ "lockfile", TOML_TEXT(&out->lockfile) },
		{ "extras", read_names, &out->extras },
		{ "groups", read_names, &out->groups },
		{ "build_packages", read_requirements, &out->build_packages },
		{ "prefix", TOML_IMAGE_PATH(&out->prefix) },
		{ "mirror", TOML_TEXT(&out->mirror) },
		{ "bytecode", TOML_FLAG(&out->bytecode) },
		{ 0 },
	};
	const struct toml *selection = toml_get(table, "extras") ?: toml_get(table, "groups");

	*out = (struct python_settings){ "/opt/venv", "pypi", .bytecode = true,
					 .imported.root = root,
					 .sets_groups = toml_get(table, "groups") != NULL };
	if (!toml_read(arena, table, fields, err) || !check_table(table, out, err) ||
	    (out->lockfile && !read_lockfile(arena, toml_get(table, "lockfile"), out, err)))
		return false;
	return !selection || out->document ||
	       toml_fail(selection, err, "\"%s\" selects from a pylock.toml or a uv.lock only",
			 selection->key);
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

	strings_pushf(arena, &own, "mirror %s", settings->mirror);
	if (settings->lockfile)
		strings_pushf(arena, &own, "lockfile %s %.16s", settings->lockfile,
			      digest_hex(&imported).text);
	else
		add_requirement_lines(arena, "package", &settings->requirements, &own);
	add_requirement_lines(arena, "build package", &settings->build_packages, &own);
	if (settings->extras.len)
		strings_pushf(arena, &own, "extras %s",
			      strings_join(arena, &settings->extras, " "));
	if (settings->sets_groups)
		strings_pushf(arena, &own, "groups [%s]",
			      strings_join(arena, &settings->groups, " "));
	strings_sort_unique(&own);
	strings_extend(arena, lines, &own);
}
