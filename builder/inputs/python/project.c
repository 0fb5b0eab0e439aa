#include "builder/inputs/python/project.h"

#include "base/io/file.h"
#include "base/text/path.h"

static bool parse_project(struct arena *arena, const struct toml *item, struct python_project *out,
			  struct error *err)
{
	struct str rest = str_trim(str_from(item->string));
	struct toml folder = *item;
	struct python_requirement with_extras;

	folder.string = str_dup(arena, str_trim(str_take_until(&rest, "[")));
	if (*folder.string != '/') {
		toml_fail(item, err, "\"%s\" is not a folder of the image", item->string);
		return fail_hint(err,
				 "put the project there with [[git]] or [[file]], and write its "
				 "place, as in \"/app\" or \"/app[test]\"");
	}
	if (!toml_read_image_path(arena, &folder, &out->folder, err))
		return false;
	if (streq(out->folder, "/"))
		return toml_fail(item, err, "a project needs a folder of its own");
	if (!python_requirement_parse(arena, str_from(arena_printf(arena, "a%.*s", STR_ARG(rest))),
				      &with_extras, err) ||
	    (rest.len && rest.ptr[rest.len - 1] != ']'))
		return toml_fail(item, err, "\"%.*s\" is not a list of extras", STR_ARG(rest));
	out->extras = with_extras.extras;
	return true;
}

bool python_projects_read(struct arena *arena, const struct toml *list, void *out,
			  struct error *err)
{
	struct python_projects *projects = out;

	if (!toml_read_texts(arena, list, &(struct strings){ 0 }, err))
		return false;
	vec_each (item, list) {
		struct python_project project = { .is_editable = streq(list->key, "editable") };

		if (!parse_project(arena, item, &project, err))
			return false;
		vec_each (other, projects)
			if (streq(other->folder, project.folder))
				return toml_fail(item, err, "%s is listed twice", project.folder);
		vec_push(arena, projects, project);
	}
	return true;
}

/* What one [[file]] puts at @path; empty if nothing. Its own parser reports what is malformed. */
static bool read_declared(const struct table_scope *scope, const struct toml *table,
			  const char *path, struct str *out, struct error *err)
{
	struct arena *arena = scope->arena;
	const char *place = toml_text(table, "path");
	AUTO(error) ignored = { 0 };

	*out = (struct str){ 0 };
	if (!place || !path_normalize(arena, place, &place, &ignored) ||
	    !path_is_within(path, place) || toml_get(table, "stage"))
		return true;
	if (!toml_text(table, "source")) {
		*out = str_from(streq(path, place) ? toml_text(table, "text") : NULL);
		return true;
	}
	struct toml source = *toml_get(table, "source");
	struct imported_files files = { .root = scope->local_root(scope, &source) };

	source.string = arena_printf(arena, "%s%s", source.string,
				     streq(place, "/") ? path : path + strlen(place));
	return !file_exists(path_join(arena, files.root.folder, source.string)) ||
	       python_import_file(arena, &source, &files, out, err);
}

bool python_project_read_definition(const struct table_scope *scope, struct python_project *project,
				    struct error *err)
{
	const struct strings names =
		STRINGS("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt");
	const struct toml *tables = toml_get(scope->tables, "file");
	AUTO(buf) all = { 0 };

	for (size_t i = 0; tables && i < tables->len; i++) {
		vec_each (name, &names) {
			struct str text;

			if (!read_declared(scope, &tables->items[i],
					   path_join(scope->arena, project->folder, *name), &text,
					   err))
				return false;
			buf_put_str(&all, text);
		}
	}
	if (all.len)
		project->definition = digest_of(buf_str(&all));
	return true;
}

const char *python_project_request(struct arena *arena, const struct python_project *project)
{
	AUTO(buf) line = { 0 };

	buf_printf(&line, "%s %s", project->is_editable ? "editable" : "project", project->folder);
	if (project->extras.len)
		buf_printf(&line, "[%s]", strings_join(arena, &project->extras, ","));
	if (digest_is_set(&project->definition))
		buf_printf(&line, " %.16s", digest_hex(&project->definition).text);
	return buf_keep(arena, &line).ptr;
}
