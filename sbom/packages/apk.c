/* Alpine's packages, and those of the distributions that use apk. */
#include "sbom/versions/apk.h"
#include "sbom/licenses/license.h"
#include "sbom/metadata/deb822.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

#include <limits.h>

/* NAME-VERSION-rN.apk */
static bool recognize(struct arena *arena UNUSED, const char *path, struct artifact_name *out)
{
	struct str stem;

	if (!file_stem(path, ".apk", &stem) ||
	    !split_name_version_release(stem, &out->name, &out->version))
		return false;
	return str_contains(out->version, "-r");
}

/* A package is a paragraph of lines such as "P:sudo". */
static const char *field(struct arena *arena, struct str paragraph, const char *prefix)
{
	for (struct str line; str_next_line(&paragraph, &line);)
		if (str_eat_prefix(&line, prefix) && line.len)
			return str_dup(arena, line);
	return NULL;
}

static const char *package_purl(const struct package_search *search,
				const struct component *component, const char *architecture)
{
	struct arena *arena = search->arena;
	struct purl purl = { .type = "apk",
			     .namespace =
				     lowercase(arena, str_from(search->found->os.name ?: "alpine")),
			     .name = lowercase(arena, str_from(component->name)),
			     .version = component->version,
			     .qualifiers = search_qualifiers(search, architecture) };

	if (!streq(component->source_name, component->name))
		strings_pushf(arena, &purl.qualifiers, "upstream=%s", component->source_name);
	return purl_format(arena, &purl);
}

static void add_package(const struct package_file *file, struct str paragraph)
{
	struct arena *arena = file->search->arena;
	struct component component = {
		.name = field(arena, paragraph, "P:"),
		.version = field(arena, paragraph, "V:"),
		.supplier = field(arena, paragraph, "m:"),
		.homepage = field(arena, paragraph, "U:"),
		.summary = field(arena, paragraph, "T:"),
		.license =
			license_expression(arena, str_from(field(file->scratch, paragraph, "L:"))),
	};

	component.source_name = field(arena, paragraph, "o:") ?: component.name;
	component.source_version = component.version;
	if (component.name)
		component.purl = package_purl(file->search, &component,
					      field(file->scratch, paragraph, "A:"));
	search_add(file, component);
}

/* "F:" names a folder, and each "R:" after it a file there. */
static void note_files(struct package_search *search, struct str paragraph)
{
	AUTO(buf) path = { 0 };
	struct str folder = str_from("");

	for (struct str line; str_next_line(&paragraph, &line);) {
		if (str_eat_prefix(&line, "F:")) {
			folder = line;
		} else if (folder.len < PATH_MAX && str_eat_prefix(&line, "R:")) {
			buf_truncate(&path, 0);
			buf_printf(&path, "/%.*s/%.*s", STR_ARG(folder), STR_ARG(line));
			search_note_owned(search, path.data);
		}
	}
}

static bool read_database(const struct package_file *file, struct error *err UNUSED)
{
	for (struct str rest = file->text, paragraph; deb822_next_stanza(&rest, &paragraph);) {
		add_package(file, paragraph);
		if (file->search->wants_owners)
			note_files(file->search, paragraph);
	}
	return true;
}

static bool find(struct package_search *search, struct error *err)
{
	const struct strings places = STRINGS("/lib/apk/db/installed", "/usr/lib/apk/db/installed");

	vec_each (path, &places) {
		const struct tree_entry *entry = search_take_database(search, *path);

		if (!search_read_text(search, "apk", entry, read_database, err))
			return false;
	}
	return true;
}

const struct package_type apk_type = {
	.name = "apk",
	.namespace = NAMESPACE_IS_VENDOR,
	.usual_vendor = "alpine",
	.is_lower_case = true,
	.compare_versions = apk_version_compare,
	.recognize = recognize,
	.find = find,
};
