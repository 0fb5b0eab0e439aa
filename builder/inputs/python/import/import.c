#include "builder/inputs/python/import/import.h"

#include "base/text/encoding.h"
#include "base/text/path.h"
#include "sbom/metadata/python.h"
#include "sbom/versions/pep440.h"

#define MAX_PACKAGES 10000

const struct toml *import_items(const struct toml *table, const char *key)
{
	static const struct toml none = { TOML_ARRAY };

	return toml_get(table, key) ?: &none;
}

static bool check_members(const struct toml *table, struct error *err)
{
	static const struct {
		enum toml_type type;
		const char *name, *keys;
	} kinds[] = {
		{ TOML_STRING, "a string", "name requires-python" },
		{ TOML_TABLE, "a table", "sdist source optional-dependencies dev-dependencies" },
		{ TOML_ARRAY, "an array",
		  "package packages wheels dependencies environments supported-markers extras "
		  "dependency-groups default-groups" },
	};

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		vec_each (member, table)
			for (struct str keys = str_from(kinds[i].keys), key;
			     str_next_word(&keys, &key);)
				if (str_is(key, member->key) && member->type != kinds[i].type)
					return toml_fail(member, err, "\"%s\" must be %s",
							 member->key, kinds[i].name);
	return true;
}

bool import_check_size(const struct toml *document, const char *key, struct error *err)
{
	return import_items(document, key)->len <= MAX_PACKAGES ||
	       toml_fail(document, err, "the file has more than %d packages", MAX_PACKAGES);
}

bool import_check_types(const struct toml *document, const char *key, struct error *err)
{
	if (!check_members(document, err) || !import_check_size(document, key, err))
		return false;
	vec_each (package, import_items(document, key))
		if (!check_members(package, err))
			return false;
	return true;
}

static const char *filename_of(struct arena *arena, const struct toml *file)
{
	struct str url = str_from(toml_text(file, "url") ?: toml_text(file, "path") ?: "");
	const char *path = str_dup(arena, str_take_until(&url, "?#"));
	const char *stated = toml_text(file, "name") ?: toml_text(file, "file");

	if (stated)
		return stated;
	return percent_decode(arena, str_from(path_name(path))) ?: "";
}

static bool add_file(struct arena *arena, const struct toml *table, struct python_release *release,
		     struct error *err)
{
	const char *filename = filename_of(arena, table);
	const struct toml *size = toml_get(table, "size"), *hashes = toml_get(table, "hashes");
	struct distribution file;

	/* Poetry lists all that the index has, eggs and installers for Windows too. */
	if (toml_get(table, "file") && !distribution_parse(arena, release->name, filename, &file))
		return true;
	if (!distribution_parse(arena, release->name, filename, &file) ||
	    (release->version && pep440_compare(file.version, release->version)))
		return toml_fail(table, err, "\"%s\" is not a wheel or an sdist of %s %s", filename,
				 release->name, release->version ?: "");
	/* Without any hash, the mirror's is pinned. One that cannot be checked is never dropped. */
	if ((hashes || toml_get(table, "hash")) &&
	    !digest_parse_hex(str_from(toml_text(hashes, "sha256")), &file.file.digest) &&
	    !digest_parse_name(str_from(toml_text(table, "hash")), &file.file.digest))
		return toml_fail(table, err, "%s has no valid SHA-256 hash", filename);
	if (size && !toml_read_uint(arena, size, &file.file.size, err))
		return false;
	release->version = file.version;
	vec_push(arena, &release->files, file);
	return true;
}

bool import_package(struct python_import *import, const struct toml *package, struct error *err)
{
	struct str name = str_from(toml_text(package, "name"));
	struct python_release release = { python_name(import->arena, name),
					  toml_text(package, "version") };
	const struct toml *sdist = toml_get(package, "sdist");

	if (!python_name_is_valid(name))
		return toml_fail(package, err, "the package has no valid \"name\"");
	vec_each (other, &import->releases)
		if (streq(other->name, release.name))
			return toml_fail(package, err, "two entries of \"%s\" apply to %s",
					 release.name,
					 python_target_text(import->arena, import->target));
	vec_each (wheel, toml_get(package, "files") ?: import_items(package, "wheels"))
		if (!add_file(import->arena, wheel, &release, err))
			return false;
	if (sdist && !add_file(import->arena, sdist, &release, err))
		return false;
	if (!release.files.len)
		return toml_fail(package, err, "\"%s\" has neither wheels nor an sdist",
				 release.name);
	vec_push(import->arena, &import->releases, release);
	return true;
}

bool import_check_python(const struct python_import *import, const struct toml *table,
			 struct error *err)
{
	const char *required = toml_text(table, "requires-python");

	if (!required || pep440_satisfies(import->target->version, required))
		return true;
	toml_fail(toml_get(table, "requires-python"), err, "needs Python %s, and the image has %s",
		  required, import->target->version);
	return fail_hint(err, "lock the project for the image's Python, or use a suite or base "
			      "with another one");
}

bool import_marker(const struct toml *marker, const struct marker_scope *scope, bool *holds,
		   struct error *err)
{
	*holds = true;
	if (!marker)
		return true;
	if (marker->type != TOML_STRING)
		return toml_fail(marker, err, "a marker must be a string");
	*holds = python_marker_holds(marker->string, scope);
	return python_marker_check(marker->string, err) || toml_fail_within(marker, err);
}

bool import_check_environments(const struct python_import *import, const char *key,
			       struct error *err)
{
	const struct toml *markers = import_items(import->settings->document, key);
	const struct marker_scope scope = { import->target };

	vec_each (marker, markers) {
		bool holds;

		if (!import_marker(marker, &scope, &holds, err))
			return false;
		if (holds)
			return true;
	}
	return !markers->len || toml_fail(markers, err, "the file was not locked for %s",
					  python_target_text(import->arena, import->target));
}

bool import_check_offered(const struct python_import *import, const char *kind,
			  const struct strings *wanted, const struct strings *offered,
			  struct error *err)
{
	vec_each (name, wanted) {
		if (strings_contain(offered, *name))
			continue;
		fail(err, FAULT_INPUT, "%s has no %s \"%s\"", import->settings->lockfile, kind,
		     *name);
		return fail_hint(err, "it has %s",
				 offered->len ? strings_join(import->arena, offered, ", ")
					      : "none");
	}
	return true;
}

bool import_from_url(struct python_import *import, const struct toml *package,
		     const struct import_source *source, struct error *err)
{
	struct python_requirements *list = &import->from_urls;
	const char *version = toml_text(package, "version");
	struct str hash = str_from(source->hash), url = str_from(source->url);
	AUTO(buf) text = { 0 };

	str_eat_prefix(&hash, "sha256:");
	str_eat_prefix(&url, "git+");
	buf_printf(&text, "%s @ %s%.*s", toml_text(package, "name") ?: "",
		   source->commit ? "git+" : "", STR_ARG(url));
	if (source->commit)
		buf_printf(&text, "@%s", source->commit);
	if (hash.len)
		buf_printf(&text, "#sha256=%.*s", STR_ARG(hash));
	if (source->subdirectory)
		buf_printf(&text, "%csubdirectory=%s", hash.len ? '&' : '#', source->subdirectory);
	if (!python_requirements_add_any(import->arena, list, buf_str(&text), err))
		return toml_fail_within(package, err);
	if (version && pep440_is_valid(version))
		list->items[list->len - 1].specifiers =
			arena_printf(import->arena, "==%s", version);
	return true;
}

void import_from_path(struct python_import *import, const struct toml *package, const char *path)
{
	vec_push(import->arena, &import->paths,
		 { .name = python_name(import->arena, str_from(toml_text(package, "name"))),
		   .path = path });
}

bool import_refuse_source(const struct toml *package, const char *source, struct error *err)
{
	toml_fail(package, err, "\"%s\" comes from a source of the kind \"%s\"",
		  toml_text(package, "name") ?: "", source);
	return fail_hint(err, "only an index, a git repository, a URL or a folder can be imported");
}
