#include "builder/inputs/python/sdist.h"

#include "base/text/path.h"
#include "base/text/text.h"
#include "base/toml/toml.h"
#include "builder/inputs/mirrored_url.h"
#include "builder/inputs/python/direct_url.h"
#include "oci/tree/unpack.h"
#include "sbom/metadata/python.h"

/* A few old sdists were packed from inside the project's folder. */
static bool has_top_folder(const struct entries *entries)
{
	bool has_project_at_root = false;

	vec_each (entry, entries) {
		const char *path = (*entry)->path;

		if (path_matches("/*/PKG-INFO", path) && !strstr(path, ".egg-info/"))
			return true;
		has_project_at_root |= streq(path, "/setup.py") || streq(path, "/pyproject.toml");
	}
	return !has_project_at_root;
}

static bool read_files(struct arena *arena, const struct store *store, const struct pin *pin,
		       struct tree *tree, struct error *err)
{
	const struct unpack_source source = { pin->file.digest, .size = pin->file.size };
	struct unpacked unpacked;
	struct str top = { 0 }, folder, rest;

	if (!unpack(arena, store, &source, &unpacked, err))
		return false;
	if (pin_get(pin, "commit") && !mirrored_url_check_commit(pin, &unpacked.entries, err))
		return false;
	bool strips = !pin_get(pin, "commit") && has_top_folder(&unpacked.entries);

	vec_each (item, &unpacked.entries) {
		struct tree_entry entry = **item;
		bool is_nested = str_cut(str_from(entry.path + 1), '/', &folder, &rest);

		if (strips ? !is_nested : !folder.len)
			continue;
		if (strips && top.len && !str_eq(top, folder))
			return fail(err, FAULT_INPUT, "has more than one top folder");
		top = folder;
		entry.path = strips ? rest.ptr - 1 : entry.path;
		entry.origin = origin_of(ORIGIN_PYTHON, "source");
		entry.uid = entry.gid = 0;
		entry.xattrs = (struct xattrs){ 0 };
		if (!tree_add(tree, &entry, err))
			return false;
	}
	return true;
}

/* Adds @text, which applies only where both its own marker and @condition hold. */
static bool add_when(struct arena *arena, struct python_requirements *list, struct str text,
		     const char *condition, struct error *err)
{
	struct str requirement, marker;

	if (condition && str_cut(text, ';', &requirement, &marker))
		text = str_from(arena_printf(arena, "%.*s; (%.*s) and %s", STR_ARG(requirement),
					     STR_ARG(marker), condition));
	else if (condition)
		text = str_from(arena_printf(arena, "%.*s; %s", STR_ARG(text), condition));
	return python_requirements_add_any(arena, list, text, err);
}

static bool add_array(struct arena *arena, struct python_requirements *list,
		      const struct toml *array, const char *condition, struct error *err)
{
	if (!array)
		return true;
	vec_each (item, array)
		if (!add_when(arena, list, str_from(item->string), condition, err))
			return toml_fail_within(item, err);
	return true;
}

static bool read_build_system(struct arena *arena, const struct toml *table, struct sdist *out,
			      struct error *err)
{
	const struct toml *path = toml_get(table, "backend-path"),
			  *required = toml_get(table, "requires");

	out->backend = toml_text(table, "build-backend") ?: "setuptools.build_meta:__legacy__";
	if (path && !toml_read_texts(arena, path, &out->backend_path, err))
		return false;
	if (!toml_get(table, "build-backend") &&
	    !python_requirements_add(arena, &out->build_requirements,
				     str_from("setuptools>=40.8.0"), err))
		return false;
	for (size_t i = 0; required && i < required->len; i++)
		if (!python_requirements_add(arena, &out->build_requirements,
					     str_from(required->items[i].string), err))
			return toml_fail_within(&required->items[i], err);
	return true;
}

static bool read_project(struct arena *arena, const struct toml *project, struct sdist *out,
			 struct error *err)
{
	const struct toml *optional = toml_get(project, "optional-dependencies");

	if (!add_array(arena, &out->dependencies, toml_get(project, "dependencies"), NULL, err))
		return false;
	if (!optional)
		return true;
	vec_each (extra, optional)
		if (!add_array(arena, &out->dependencies, extra,
			       arena_printf(arena, "extra == '%s'", extra->key), err))
			return false;
	return true;
}

/* A section of setuptools' requires.txt is headed "[EXTRA]", "[:MARKER]" or "[EXTRA:MARKER]". */
static const char *section_condition(struct arena *arena, struct str heading)
{
	struct strings terms = { 0 };
	struct str extra, marker;

	str_eat_suffix(&heading, "]");
	if (str_cut(heading, ':', &extra, &marker))
		strings_pushf(arena, &terms, "(%.*s)", STR_ARG(marker));
	if (extra.len)
		strings_pushf(arena, &terms, "extra == '%.*s'", STR_ARG(extra));
	return terms.len ? strings_join(arena, &terms, " and ") : NULL;
}

static bool read_egg_info(struct arena *arena, const struct store *store, struct sdist *out,
			  struct error *err)
{
	struct entries entries = tree_list(arena, out->files);
	const char *condition = NULL;
	struct str text = { 0 };

	vec_each (entry, &entries)
		if ((path_matches("/*.egg-info/requires.txt", (*entry)->path) ||
		     path_matches("/*/*.egg-info/requires.txt", (*entry)->path)) &&
		    !text.len &&
		    !tree_read_file(arena, out->files, store, (*entry)->path, &text, err))
			return false;
	for (struct str line; str_next_line(&text, &line);) {
		line = str_trim(line);
		if (str_eat_prefix(&line, "["))
			condition = section_condition(arena, line);
		else if (line.len && !add_when(arena, &out->dependencies, line, condition, err))
			return fail_within(err, "requires.txt");
	}
	return true;
}

/* Older sdists only record what their author's machine saw; the built wheel has the last word. */
static bool read_dependencies(struct arena *arena, const struct store *store,
			      const struct toml *project, struct sdist *out, struct error *err)
{
	struct str info;

	if (!tree_read_file(arena, out->files, store, "/PKG-INFO", &info, err))
		return false;
	struct strings declared = metadata_values(arena, info, "Requires-Dist");

	vec_each (text, &declared)
		if (!python_requirements_add_any(arena, &out->dependencies, str_from(*text), err))
			return fail_within(err, "PKG-INFO");
	if (declared.len)
		return true;
	return toml_get(project, "dependencies") ? read_project(arena, project, out, err)
						 : read_egg_info(arena, store, out, err);
}

static bool read_pyproject(struct arena *arena, const struct store *store, struct toml *pyproject,
			   struct sdist *out, struct error *err)
{
	const char *path = arena_printf(arena, "%s/pyproject.toml", out->folder);
	struct str saved, text;

	if (!tree_read_file(arena, out->files, store, path, &saved, err) ||
	    !text_decode(arena, saved, &text, err))
		return false;
	return toml_parse(arena, "pyproject.toml", text, pyproject, err) &&
	       read_build_system(arena, toml_get(pyproject, "build-system"), out, err);
}

bool sdist_read_folder(struct arena *arena, const struct store *store, const struct tree *tree,
		       const char *folder, struct sdist *out, struct error *err)
{
	struct toml pyproject;

	*out = (struct sdist){ .files = tree, .folder = folder };
	if (!tree_follow(tree, arena_printf(arena, "%s/pyproject.toml", folder)) &&
	    !tree_follow(tree, arena_printf(arena, "%s/setup.py", folder))) {
		fail(err, FAULT_INPUT, "%s has neither a pyproject.toml nor a setup.py",
		     *folder ? folder : "it");
		return *folder &&
		       fail_hint(err, "name the folder that holds the project's pyproject.toml");
	}
	return read_pyproject(arena, store, &pyproject, out, err);
}

static bool read_archive(struct arena *arena, const struct store *store, const struct pin *pin,
			 struct sdist *out, struct error *err)
{
	struct tree *files = tree_new(arena);
	struct direct_url url;
	struct toml pyproject;

	*out = (struct sdist){ .files = files, .folder = "" };
	if (!read_files(arena, store, pin, files, err))
		return false;
	if (pin_get(pin, PIN_FROM))
		return direct_url_parse(arena, pin_get(pin, PIN_FROM), &url, err) &&
		       sdist_read_folder(arena, store, files, url.subdirectory, out, err);
	return read_pyproject(arena, store, &pyproject, out, err) &&
	       read_dependencies(arena, store, toml_get(&pyproject, "project"), out, err);
}

bool sdist_read(struct arena *arena, const struct store *store, const struct pin *pin,
		struct sdist *out, struct error *err)
{
	return read_archive(arena, store, pin, out, err) ||
	       fail_within(err, "%s", path_name(pin->path));
}
