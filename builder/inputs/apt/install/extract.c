#include "builder/inputs/apt/install/extract.h"

#include <fnmatch.h>

static const char *const doc_patterns[] = { "/usr/share/doc/*", "/usr/share/man/*",
					    "/usr/share/info/*" };

/* update-alternatives fails without the manual's folders. */
static const char *const kept_patterns[] = { "/usr/share/doc/*/copyright",
					     "/usr/share/man/man[1-9]" };

struct strings extract_docs_filter(struct arena *arena)
{
	struct strings arguments = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(doc_patterns); i++)
		strings_pushf(arena, &arguments, "--path-exclude=%s", doc_patterns[i]);
	for (size_t i = 0; i < ARRAY_LEN(kept_patterns); i++)
		strings_pushf(arena, &arguments, "--path-include=%s", kept_patterns[i]);
	return arguments;
}

/* dpkg also keeps each folder and link that starts as a kept pattern does, up to its wildcard. */
static bool is_kept(const struct tree_entry *entry, const char *pattern)
{
	size_t plain_len = strcspn(pattern, "*[");

	plain_len -= pattern[plain_len - 1] == '/';
	return fnmatch(pattern, entry->path, 0) == 0 ||
	       ((S_ISDIR(entry->mode) || S_ISLNK(entry->mode)) &&
		strncmp(pattern, entry->path, plain_len) == 0);
}

static bool is_documentation(const struct tree_entry *entry)
{
	bool matches = false;

	for (size_t i = 0; i < ARRAY_LEN(doc_patterns); i++)
		matches |= fnmatch(doc_patterns[i], entry->path, 0) == 0;
	for (size_t i = 0; matches && i < ARRAY_LEN(kept_patterns); i++)
		matches = !is_kept(entry, kept_patterns[i]);
	return matches;
}

bool extract_merged_usr(struct tree *tree, const struct platform *platform, struct error *err)
{
	struct strings targets = STRINGS("usr/bin", "usr/lib", "usr/sbin", "usr/lib64");

	targets.len -= !streq(platform->architecture, "amd64");
	vec_each (target, &targets) {
		const struct tree_entry folder = { *target,
						   origin_of_package(DEB_ECOSYSTEM, "base-files"),
						   S_IFDIR | 0755 };
		const struct tree_entry link = { *target + strlen("usr"),
						 origin_of_package(DEB_ECOSYSTEM, "base-files"),
						 S_IFLNK, .link = *target };

		if (!tree_find(tree, link.path) &&
		    !(tree_add(tree, &folder, err) && tree_add(tree, &link, err)))
			return false;
	}
	return true;
}

static bool is_folder(const struct tree *tree, const char *path)
{
	const struct tree_entry *entry = tree_follow(tree, path);

	return entry && S_ISDIR(entry->mode);
}

bool extract_files(struct tree *tree, const struct deb *deb, bool with_docs, struct error *err)
{
	vec_each (item, &deb->data.entries) {
		struct tree_entry entry = **item;
		const struct tree_entry *old = tree_find(tree, entry.path);

		if ((!with_docs && is_documentation(&entry)) ||
		    (S_ISDIR(entry.mode) && is_folder(tree, entry.path)) ||
		    (S_ISLNK(entry.mode) && old && S_ISDIR(old->mode)))
			continue;
		entry.origin = deb->origin;
		if (!tree_add(tree, &entry, err))
			return fail_within(err, "package \"%s\"", deb->package->name);
	}
	return true;
}

struct claim {
	const struct tree_entry *entry;
	bool *needs_dpkg; /* of its package */
};

struct triage {
	struct arena *arena;
	const struct tree *tree;
	struct map special_paths, claims;
};

static bool is_plain_entry(struct triage *triage, const struct tree_entry *entry, bool *needs_dpkg)
{
	const char *path = tree_locate(triage->arena, triage->tree, entry->path);

	if (S_ISDIR(entry->mode) && is_folder(triage->tree, entry->path))
		return true;
	if (!path)
		return false;
	const struct claim *rival = map_get(&triage->claims, path);

	if (!rival) {
		map_put(triage->arena, &triage->claims, path,
			arena_copy(triage->arena, &(struct claim){ entry, needs_dpkg },
				   sizeof(struct claim)));
	} else if (!S_ISDIR(entry->mode) || rival->entry->mode != entry->mode ||
		   rival->entry->uid != entry->uid || rival->entry->gid != entry->gid) {
		*rival->needs_dpkg = true;
		return false;
	}
	return !entry->uid && !entry->gid && !entry->has_owner_name && !entry->xattrs.len &&
	       !tree_find(triage->tree, path) && !map_get(&triage->special_paths, path);
}

static bool has_plain_control(const struct deb *deb, struct str triggers)
{
	/* dpkg would compute missing md5sums itself. */
	return !deb_control_file(deb, "preinst") && !deb_control_file(deb, "conffiles") &&
	       deb_control_file(deb, "md5sums") && !str_contains(triggers, "interest");
}

bool extract_triage(struct arena *arena, const struct tree *tree, const struct store *store,
		    const struct debs *debs, struct debs *plain, struct debs *for_dpkg,
		    struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct triage triage = { &scratch, tree };
	bool *needs_dpkg = arena_array(&scratch, bool, debs->len);
	struct catalog installed = { 0 };

	if (!database_read_special_paths(&scratch, tree, store, &triage.special_paths, err) ||
	    !dpkg_read_installed(&scratch, tree, store, &installed, err))
		return false;
	for (size_t i = 0; i < debs->len; i++) {
		const struct deb *deb = debs->items[i];
		struct str triggers;

		if (!deb_read_control_file(&scratch, deb, store, "triggers", &triggers, err))
			return false;
		needs_dpkg[i] = !has_plain_control(deb, triggers) ||
				catalog_named(&installed, deb->package->name).len;
		vec_each (entry, &deb->data.entries)
			if (!is_plain_entry(&triage, *entry, &needs_dpkg[i]))
				needs_dpkg[i] = true;
	}
	for (size_t i = 0; i < debs->len; i++)
		vec_push(arena, needs_dpkg[i] ? for_dpkg : plain, debs->items[i]);
	return true;
}
