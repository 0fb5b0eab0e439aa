#include "builder/inputs/conda/resolve/import.h"

#include "base/io/user_file.h"
#include "base/memory/map.h"
#include "base/text/text.h"
#include "builder/inputs/conda/resolve/import_yaml.h"

/* URL, URL#MD5, URL#SHA256 or URL#sha256:SHA256 */
static bool read_explicit_line(struct arena *arena, struct str line, struct conda_import *out,
			       struct error *err)
{
	struct str url = str_take_until(&line, "#" BLANKS);
	struct conda_file file;

	str_eat_prefix(&line, "#");
	const bool is_sha256 =
		str_eat_prefix(&line, "sha256:") || strcspn(str_dup(arena, line), BLANKS) > 32;

	str_eat_prefix(&line, "md5:");
	const char *hash = str_dup(arena, str_take_until(&line, BLANKS));

	return conda_file_parse(arena, str_dup(arena, url), is_sha256 ? hash : NULL,
				is_sha256 ? NULL : hash, &file, err) &&
	       conda_import_add_file(arena, &file, out, err);
}

static bool read_list_line(struct arena *arena, struct str line, struct conda_import *out,
			   struct error *err)
{
	if (str_eat_prefix(&line, "#")) {
		line = str_trim(line);
		if (str_eat_prefix(&line, "pip ") && str_contains(line, " @ ")) /* conda-lock's */
			return conda_import_add_pypi(
				arena, str_dup(arena, str_take_until(&line, " ")), out, err);
		return true;
	}
	if (!line.len || str_is(line, "@EXPLICIT"))
		return true;
	if (out->is_explicit)
		return read_explicit_line(arena, line, out, err);
	return conda_import_add_spec(arena, str_take_until(&line, "#"), out, err);
}

static bool is_explicit_list(struct str text)
{
	for (struct str line; str_next_line(&text, &line);)
		if (str_is(str_trim(line), "@EXPLICIT"))
			return true;
	return false;
}

static bool read_list(struct arena *arena, const char *file, struct str text,
		      struct conda_import *out, struct error *err)
{
	unsigned number = 1;

	for (struct str line; str_next_line(&text, &line); number++)
		if (!read_list_line(arena, str_trim(line), out, err))
			return fail_within(err, "%s:%u", file, number);
	return true;
}

bool conda_import_parse(struct arena *arena, const char *file, struct str text,
			const char *environment, struct conda_import *out, struct error *err)
{
	*out = (struct conda_import){ .is_explicit = is_explicit_list(text) };
	const bool is_list = out->is_explicit || ends_with(file, ".txt");

	if (is_list ? !read_list(arena, file, text, out, err)
		    : !conda_import_yaml(arena, file, text, environment, out, err))
		return false;
	if (!out->files.len && !out->specs.len)
		return fail(err, FAULT_INPUT, "%s lists no conda package for Linux", file);
	strings_sort_unique(&out->channels);
	strings_sort_unique(&out->from_pypi);
	return true;
}

static void add_own_specs(struct arena *arena, const struct conda_config *config,
			  struct conda_import *out)
{
	struct strings names = { 0 }, specs = { 0 };

	vec_each (spec, &config->specs) {
		strings_push(arena, &names, conda_spec_name(arena, *spec));
		strings_push(arena, &specs, str_dup(arena, str_trim(str_from(*spec))));
	}
	vec_each (spec, &out->specs)
		if (!strings_contain(&names, conda_spec_name(arena, *spec)))
			strings_push(arena, &specs, *spec);
	strings_sort_unique(&specs);
	out->specs = specs;
}

static bool read_lockfile(struct arena *arena, const struct conda_config *config,
			  struct conda_import *out, struct error *err)
{
	const char *name = config->lockfile->string, *path;
	struct str saved, text;

	if (!local_find(arena, &config->root, config->lockfile, &path, err) ||
	    !file_read_input(arena, path, TOML_MAX_SIZE, &saved, err))
		return false;
	if (!text_decode(arena, saved, &text, err))
		return fail_within(err, "%s", name);
	if (!conda_import_parse(arena, name, text, config->environment, out, err))
		return false;
	out->path = path;
	out->digest = digest_of(saved);
	if (!out->is_explicit || !config->specs.len)
		return true;
	toml_fail(toml_get(config->table, "packages"), err,
		  "%s is solved already, so \"packages\" cannot add to it", name);
	return fail_hint(err, "add them with the tool that wrote it");
}

bool conda_import_load(struct arena *arena, const struct conda_config *config,
		       struct conda_import *out, struct error *err)
{
	*out = (struct conda_import){ 0 };
	if (config->lockfile && !read_lockfile(arena, config, out, err))
		return false;
	add_own_specs(arena, config, out);
	return true;
}

bool conda_import_select(struct arena *arena, const struct conda_import *import,
			 const struct platform *platform, struct conda_files *out,
			 struct error *err)
{
	const char *subdir = conda_subdir(platform);
	struct map names = { 0 };

	*out = (struct conda_files){ 0 };
	vec_each (file, &import->files) {
		if (file->subdir && !streq(file->subdir, subdir))
			continue;
		if (!streq(file->name.subdir, subdir) && !streq(file->name.subdir, "noarch")) {
			fail(err, FAULT_INPUT, "%s is not for %s", file->path, platform->name);
			return fail_hint(err, "an explicit list is for one platform; pixi.lock and "
					      "conda-lock.yml hold several");
		}
		if (!map_add(arena, &names, file->name.name))
			return fail(err, FAULT_INPUT, "%s is listed twice", file->name.name);
		vec_push(arena, out, *file);
	}
	if (out->len)
		return true;
	fail(err, FAULT_INPUT, "there are no packages for %s", subdir);
	return fail_hint(err, "add that platform with the tool that wrote the file");
}
