/* Java's libraries, named "GROUP/ARTIFACT". */
#include "sbom/versions/maven.h"
#include "base/memory/vec.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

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

const struct package_type maven_type = {
	.name = "maven",
	.normalize_name = normalize_name,
	.compare_versions = maven_version_compare,
	.osv_name = "Maven",
	.recognize = recognize,
};
