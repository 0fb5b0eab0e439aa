#include "sbom/metadata/dpkg_database.h"

#include "base/text/path.h"
#include "sbom/metadata/deb822.h"

#include <sys/stat.h>

struct strings dpkg_status_files(struct arena *arena, const struct tree *tree)
{
	AUTO(arena) scratch = { 0 };
	const struct tree_entry *folder = tree_follow(tree, DPKG_FOLDER "/status.d");
	struct strings files = { 0 };

	strings_push(arena, &files, DPKG_FOLDER "/status");
	if (!folder)
		return files;
	struct entries entries = tree_list(&scratch, tree);

	vec_each (entry, &entries)
		if (!S_ISDIR((*entry)->mode) && path_is_within((*entry)->path, folder->path) &&
		    !ends_with((*entry)->path, ".md5sums"))
			strings_push(arena, &files, arena_strdup(arena, (*entry)->path));
	return files;
}

/* One that was never configured has its files in the image all the same. */
bool dpkg_next_installed(struct str *rest, struct str *stanza)
{
	while (deb822_next_stanza(rest, stanza)) {
		struct str status = deb822_get(*stanza, "Status");

		if (!str_eat_suffix(&status, " not-installed") &&
		    !str_eat_suffix(&status, " config-files"))
			return true;
	}
	return false;
}

bool dpkg_read_installed(struct arena *arena, const struct tree *tree, const struct store *store,
			 struct catalog *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings files = dpkg_status_files(&scratch, tree);
	struct str text;

	vec_each (path, &files) {
		if (!tree_read_file(&scratch, tree, store, *path, &text, err))
			return false;
		for (struct str stanza; dpkg_next_installed(&text, &stanza);) {
			struct deb_package *package = arena_new(arena, struct deb_package);

			if (!deb_package_parse(arena, stanza, package, err))
				return fail_within(err, "%s", *path);
			package->is_installed = true;
			catalog_add(arena, out, package);
		}
	}
	return true;
}

bool dpkg_read_paths(struct arena *arena, const struct tree *tree, const struct store *store,
		     const struct deb_package *package, struct strings *out, struct error *err)
{
	const char *const lists[] = {
		arena_printf(arena, DPKG_FOLDER "/info/%s.list", package->name),
		arena_printf(arena, DPKG_FOLDER "/info/%s:%s.list", package->name,
			     package->architecture),
		arena_printf(arena, DPKG_FOLDER "/status.d/%s.md5sums", package->name),
	};
	struct str text, sum;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		if (!tree_read_file(arena, tree, store, lists[i], &text, err))
			return false;
		for (struct str line; out->len < TREE_MAX_ENTRIES && str_next_line(&text, &line);) {
			if (ends_with(lists[i], ".md5sums"))
				str_next_word(&line, &sum);
			str_take(&line, " /");
			char *path = arena_alloc(arena, line.len + 2);

			*path = '/';
			memcpy(path + 1, line.ptr, line.len);
			strings_push(arena, out, path);
		}
	}
	return true;
}

static bool give_listed_files(struct tree *tree, const struct store *store,
			      const struct tree_entry *list, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str name = str_from(path_name(list->path)), text;

	str_eat_suffix(&name, ".list");
	const struct origin *origin =
		origin_of_package(DEB_ECOSYSTEM, str_dup(&scratch, str_take_until(&name, ":")));

	if (!content_read(&scratch, store, list, &text, err))
		return false;
	for (struct str line; str_next_line(&text, &line);) {
		const struct tree_entry *found = tree_find(tree, str_dup(&scratch, line));

		/* Folders are shared, and so are the links that stand for some: /lib, /bin. */
		if (!found || S_ISDIR((tree_follow(tree, found->path) ?: found)->mode))
			continue;
		struct tree_entry owned = *found;

		owned.origin = origin;
		if (!tree_add(tree, &owned, err))
			return false;
	}
	return true;
}

bool dpkg_attribute_files(struct tree *tree, const struct store *store, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, tree);

	vec_each (entry, &entries)
		if (S_ISREG((*entry)->mode) &&
		    path_matches(DPKG_FOLDER "/info/*.list", (*entry)->path) &&
		    !give_listed_files(tree, store, *entry, err))
			return false;
	return true;
}
