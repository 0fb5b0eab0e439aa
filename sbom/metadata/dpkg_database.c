#include "sbom/metadata/dpkg_database.h"

#include "base/text/path.h"
#include "sbom/metadata/deb822.h"

#include <sys/stat.h>

/* One that was never configured has its files in the image all the same. */
static void add_installed(struct arena *arena, struct str text, struct strings *out)
{
	for (struct str stanza; deb822_next_stanza(&text, &stanza);) {
		struct str status = deb822_get(stanza, "Status");

		if (!str_eat_suffix(&status, " not-installed") &&
		    !str_eat_suffix(&status, " config-files"))
			strings_push(arena, out, str_dup(arena, stanza));
	}
}

bool dpkg_read_stanzas(struct arena *arena, const struct tree *tree, const struct store *store,
		       struct strings *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings files = { 0 };
	struct str text;

	strings_push(&scratch, &files, DPKG_FOLDER "/status");
	if (tree_find(tree, DPKG_FOLDER "/status.d")) {
		struct entries entries = tree_list(&scratch, tree);

		vec_each (entry, &entries)
			if (starts_with((*entry)->path, DPKG_FOLDER "/status.d/") &&
			    !ends_with((*entry)->path, ".md5sums"))
				strings_push(&scratch, &files, (*entry)->path);
	}
	vec_each (path, &files) {
		if (!tree_read_file(&scratch, tree, store, *path, &text, err))
			return false;
		add_installed(arena, text, out);
	}
	return true;
}

bool dpkg_parse_installed(struct arena *arena, const struct strings *stanzas, struct catalog *out,
			  struct error *err)
{
	vec_each (stanza, stanzas) {
		struct deb_package *package = arena_new(arena, struct deb_package);

		if (!deb_package_parse(arena, str_from(*stanza), package, err))
			return fail_within(err, DPKG_FOLDER "/status");
		package->is_installed = true;
		catalog_add(arena, out, package);
	}
	return true;
}

bool dpkg_read_installed(struct arena *arena, const struct tree *tree, const struct store *store,
			 struct catalog *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings stanzas = { 0 };

	return dpkg_read_stanzas(&scratch, tree, store, &stanzas, err) &&
	       dpkg_parse_installed(arena, &stanzas, out, err);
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
