#include "builder/sources.h"

#include "base/text/path.h"
#include "base/text/suggest.h"
#include "base/text/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#define MAX_SOURCE_SIZE (4 * MIB)

const struct source_file *source_files_find(const struct source_files *files, const char *name)
{
	vec_each (file, files)
		if (streq(file->name, name))
			return file;
	return NULL;
}

static void add_attached(struct arena *arena, const char *name, const cJSON *json,
			 struct source_files *out)
{
	name = arena_strdup(arena, name);
	vec_push(arena, out,
		 { .path = name,
		   .name = name,
		   .identity = name,
		   .text = str_from(arena_strdup(arena, json_text(json, "text") ?: "")) });
}

void source_files_from_evidence(struct arena *arena, const cJSON *predicate,
				struct source_files *out)
{
	const cJSON *recipe = json_get(predicate, "recipe"), *lock = json_get(predicate, "lock");

	*out = (struct source_files){ 0 };
	if (!json_text(recipe, "text"))
		return;
	add_attached(arena, path_name(json_text(recipe, "name") ?: "recipe"), recipe, out);
	add_attached(arena, path_name(json_text(lock, "name") ?: "lock"), lock, out);
	json_each (file, json_get(predicate, "files"))
		add_attached(arena, json_text(file, "name") ?: "", file, out);
}

/* Fills in the text and the identity. */
static bool read_text(struct arena *arena, const struct source_reader *reader,
		      struct source_file *file, struct error *err)
{
	char real[PATH_MAX];

	if (reader->attached) {
		const struct source_file *attached =
			source_files_find(reader->attached, file->name);

		if (!attached)
			return fail(err, FAULT_REJECTED, "%s is not among the image's sources",
				    file->name);
		file->identity = file->name;
		file->text = attached->text;
		return true;
	}
	file->identity = realpath(file->path, real) ? arena_strdup(arena, real) : file->path;
	return text_read_file(arena, file->path, MAX_SOURCE_SIZE, &file->text, err);
}

bool source_read(struct arena *arena, const struct source_reader *reader, const char *path,
		 struct source_file *out, struct error *err)
{
	*out = (struct source_file){ .path = arena_strdup(arena, path) };
	out->name = path_name(out->path);
	return read_text(arena, reader, out, err);
}

/* The tidier spelling is shown, unless a link among the folders makes it another file. */
static const char *path_beside(struct arena *arena, const char *holder, const char *named)
{
	const char *path = path_join(arena, path_parent(arena, holder), named),
		   *tidy = path_tidy(arena, path);
	char real[PATH_MAX], real_tidy[PATH_MAX];

	if (!realpath(path, real))
		return tidy;
	return realpath(tidy, real_tidy) && streq(real, real_tidy) ? tidy : path;
}

static bool check_within_context(const struct source_reader *reader, const char *path,
				 struct error *err)
{
	char context[PATH_MAX], real[PATH_MAX];

	if (reader->attached || !reader->context || !realpath(path, real) ||
	    !realpath(reader->context, context) || path_is_within(real, context))
		return true;
	fail(err, FAULT_INPUT, "%s lies outside %s", path, context);
	return fail_hint(err, "name a wider folder with --context");
}

bool source_read_named(struct arena *arena, const struct source_reader *reader,
		       const struct source_file *holder, const struct toml *value,
		       struct source_file *out, struct error *err)
{
	const char *named;

	if (!toml_read_text(arena, value, &named, err))
		return false;
	if (!*named || *named == '/' || strstr(named, "://")) {
		toml_fail(value, err, "\"%s\" is not a relative path", named);
		return fail_hint(err,
				 "name the recipe from this file's folder, as in \"../base.toml\"");
	}
	*out = (struct source_file){
		.path = path_beside(arena, holder->path, named),
		.name = path_tidy(arena, path_join(arena, path_parent(arena, holder->name), named)),
	};
	return (check_within_context(reader, out->path, err) &&
		read_text(arena, reader, out, err)) ||
	       toml_fail_within(value, err);
}

bool local_find(struct arena *arena, const struct local_root *root, const struct toml *value,
		const char **out, struct error *err)
{
	char context[PATH_MAX], real[PATH_MAX];
	const char *named;

	if (!toml_read_text(arena, value, &named, err))
		return false;
	if (!realpath(root->context, context))
		return fail(err, FAULT_INPUT, "cannot find the context %s: %s", root->context,
			    strerror(errno));
	if (!realpath(path_join(arena, root->folder, named), real)) {
		toml_fail(value, err, "cannot find \"%s\": %s", named, strerror(errno));
		err->reason = REASON_NO_LOCAL_FILE;
		const char *near = suggest_file(arena, path_join(arena, root->folder, named));

		if (*named == '~' || strpbrk(named, "*?$"))
			return fail_hint(err,
					 "name one file or folder: ~, $ and * are not expanded");
		return near ? fail_hint(err, "did you mean %s?", near)
			    : fail_hint(err, "the path starts from the recipe's folder");
	}
	if (!path_is_within(real, context)) {
		toml_fail(value, err, "\"%s\" lies outside %s", named, context);
		return fail_hint(err,
				 "move it beneath that folder, or name a wider one with --context");
	}
	*out = arena_strdup(arena, real);
	return true;
}
