/* One look through a tree for what is installed in it, as each type's finder sees it. */
#pragma once

#include "base/product.h"
#include "sbom/inventory.h"

/* For cache keys. The number must change whenever a finder's result would, licences included. */
#define FINDERS_VERSION IMGBUILD_VERSION " 2"

#define SEARCH_MAX_PACKAGES 500000

struct package_search {
	struct arena *arena; /* for the results */
	const struct store *store;
	const struct tree *tree;
	struct entries entries;	 /* its tree_list(); but see search_pass_over_owned() */
	struct inventory *found; /* its distribution is known before any finder runs */

	bool ignore_cache;
	bool wants_owners; /* languages' finders follow, so call search_note_owned() */
	struct arena scratch;
	struct map databases;
	struct entries all; /* the whole list, with whether each is owned: */
	bool *is_owned;
	size_t last_owned;
};

void package_search_release(struct package_search *search);

/* The entry at @path, following links; NULL if there is none or it was taken by another name. */
const struct tree_entry *search_take_database(struct package_search *search, const char *path);
bool search_is_database(const struct package_search *search, const struct tree_entry *entry);

/* One file that tells of packages, while it is read. */
struct package_file {
	struct package_search *search;
	const char *type;
	const struct tree_entry *entry;
	struct arena *scratch;
	struct str text; /* for search_read_text() */
};

/* Fails with FAULT_INPUT if the file is at fault. What it has added by then stays. */
typedef bool package_reader(const struct package_file *file, struct error *err);

/*
 * Each calls @read, unless @entry is NULL, no regular file, or a language's file that the
 * distribution owns. A fault of the file becomes a gap, so only the store can fail.
 */
MUST_CHECK bool search_read(struct package_search *search, const char *type,
			    const struct tree_entry *entry, package_reader *read,
			    struct error *err);
MUST_CHECK bool search_read_text(struct package_search *search, const char *type,
				 const struct tree_entry *entry, package_reader *read,
				 struct error *err);

/* search_read() for each ELF file that has anything for @read, which is remembered in the store. */
MUST_CHECK bool search_read_programs(struct package_search *search, const char *type,
				     package_reader *read, struct error *err);

/*
 * Takes @component, whose strings are in the search's arena. Its type is the file's.
 * One without a usable name and version becomes a gap.
 */
void search_add(const struct package_file *file, struct component component);
/* The same for a package that may rightly have no version, or be of another type. */
void search_add_as_is(const struct package_file *file, struct component component);
void search_add_gap(struct package_search *search, const char *type, const char *path,
		    const char *fmt, ...) PRINTF(4, 5);
/* Makes a gap of @err and clears it, if it is a FAULT_INPUT. Otherwise fails with it. */
MUST_CHECK bool search_absorb_error(struct package_search *search, const char *type,
				    const char *path, struct error *err);

/*
 * Notes that one of the distribution's own packages holds @path. Its advisories cover whatever that
 * file was made from, with fixes that leave the upstream version as it was.
 */
void search_note_owned(struct package_search *search, const char *path);
bool search_is_owned(const struct package_search *search, const struct tree_entry *entry);
/* Takes the regular files that are owned out of `entries`, before languages' finders look. */
void search_pass_over_owned(struct package_search *search);

/* The qualifiers "arch" and "distro" of a distribution's package. */
struct strings search_qualifiers(const struct package_search *search, const char *architecture);
