/* Java's libraries, named "GROUP/ARTIFACT". */
#include "sbom/versions/maven.h"
#include "base/memory/vec.h"
#include "base/text/path.h"
#include "sbom/metadata/jar.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

#define LOCAL_REPOSITORY "/.m2/repository"

/* Maven and OSV write "GROUP:ARTIFACT". */
static const char *normalize_name(struct arena *arena, struct str name)
{
	char *copy = str_dup(arena, name), *colon = strchr(copy, ':');

	if (colon)
		*colon = '/';
	return copy;
}

/* The folders that remain after those with which the usual servers begin a repository. */
static const char *group_of(struct arena *arena, struct str folders)
{
	struct strings parts = { 0 };
	struct str folder;

	if (str_eat_prefix(&folders, "/repository/") || str_eat_prefix(&folders, "/artifactory/"))
		str_take_until(&folders, "/");
	while (str_next(&folders, '/', &folder))
		if (str_is(folder, "maven2") || (!parts.len && str_is(folder, "m2")))
			parts.len = 0;
		else if (folder.len)
			strings_push(arena, &parts, str_dup(arena, folder));
	return parts.len ? strings_join(arena, &parts, ".") : NULL;
}

/* GROUP/AS/FOLDERS/ARTIFACT/VERSION/ARTIFACT-VERSION[-CLASSIFIER].jar */
static bool recognize(struct arena *arena, const char *path, struct artifact_name *out)
{
	struct str rest = str_from(path), stem;

	if (!file_stem(path, ".jar", &stem) && !file_stem(path, ".war", &stem))
		return false;
	take_last_field(&rest, '/');
	out->version = take_last_field(&rest, '/');
	struct str artifact = take_last_field(&rest, '/'), base = out->version;
	const char *group = group_of(arena, rest);

	str_eat_suffix(&base, "SNAPSHOT"); /* its files have a time there */
	if (!group || !str_eat_prefix(&stem, arena_printf(arena, "%.*s-%.*s", STR_ARG(artifact),
							  STR_ARG(base))))
		return false;
	out->name = str_from(arena_printf(arena, "%s/%.*s", group, STR_ARG(artifact)));
	return true;
}

/* The version begins at the first hyphen before a digit, and is empty if there is none. */
static struct artifact_name split_file_name(const char *path)
{
	struct str stem = str_from(path_name(path));

	take_last_field(&stem, '.');
	for (size_t at = 1; at + 1 < stem.len; at++)
		if (stem.ptr[at] == '-' && strchr(DIGITS, stem.ptr[at + 1]))
			return (struct artifact_name){ .name = { stem.ptr, at },
						       .version = str_skip(stem, at + 1) };
	return (struct artifact_name){ .name = stem };
}

/* The libraries that it names may be only those that were merged into it. */
static bool names_itself(const struct jar *jar, const struct artifact_name *stated)
{
	vec_each (library, &jar->libraries)
		if (!stated->version.len ||
		    (library->artifact && strstr(path_name(jar->path), library->artifact)))
			return true;
	return false;
}

/* Gradle and Ant write no coordinates. A guessed group would match no advisory, and look clean. */
static void add_unnamed(const struct package_file *file, const struct jar *jar,
			const struct artifact_name *stated)
{
	struct arena *arena = file->search->arena;
	const char *in_repository = strstr(jar->path, LOCAL_REPOSITORY "/");
	struct artifact_name placed;

	if (in_repository &&
	    recognize(file->scratch, in_repository + strlen(LOCAL_REPOSITORY), &placed)) {
		search_add(file, (struct component){ .name = str_dup(arena, placed.name),
						     .version = str_dup(arena, placed.version) });
		return;
	}
	search_add_as_is(file,
			 (struct component){ .ecosystem = "generic",
					     .name = str_dup(arena, stated->name),
					     .version = stated->version.len
								? str_dup(arena, stated->version)
								: NULL });
	search_add_gap(file->search, file->type, jar->path,
		       "it does not state its Maven coordinates");
}

static void add_library(const struct package_file *file, const struct jar_library *library)
{
	struct arena *arena = file->search->arena;

	search_add(file, (struct component){ .name = library->group && library->artifact
							     ? arena_printf(arena, "%s/%s",
									    library->group,
									    library->artifact)
							     : NULL,
					     .version = arena_strdup(arena, library->version),
					     .license = arena_strdup(arena, library->license) });
}

static bool read_archive(const struct package_file *file, struct error *err)
{
	struct jars jars = { 0 };

	if (!jars_read(file->scratch, file->search->store, file->entry, &jars, err))
		return false;
	vec_each (item, &jars) {
		const struct jar *jar = *item;
		const struct artifact_name stated = split_file_name(jar->path);

		vec_each (library, &jar->libraries)
			add_library(file, library);
		if (jar->problem)
			search_add_gap(file->search, file->type, jar->path, "%s", jar->problem);
		else if (jar->has_classes && !names_itself(jar, &stated))
			add_unnamed(file, jar, &stated);
	}
	return true;
}

static bool find(struct package_search *search, struct error *err)
{
	vec_each (entry, &search->entries)
		if (is_jar_name((*entry)->path) &&
		    !search_read(search, "maven", *entry, read_archive, err))
			return false;
	return true;
}

const struct package_type maven_type = {
	.name = "maven",
	.normalize_name = normalize_name,
	.compare_versions = maven_version_compare,
	.osv_name = "Maven",
	.recognize = recognize,
	.find = find,
};
