#include "sbom/packages/search/search.h"

#include "base/text/path.h"
#include "base/text/text.h"
#include "oci/tree/filter.h"
#include "sbom/metadata/program.h"

#define MAX_WORD_LEN 1024

void package_search_release(struct package_search *search)
{
	arena_release(&search->scratch);
}

const struct tree_entry *search_take_database(struct package_search *search, const char *path)
{
	const struct tree_entry *entry = tree_follow(search->tree, path);

	return entry && map_add(&search->scratch, &search->databases, entry->path) ? entry : NULL;
}

bool search_is_database(const struct package_search *search, const struct tree_entry *entry)
{
	return map_get(&search->databases, entry->path) != NULL;
}

bool search_absorb_error(struct package_search *search, const char *type, const char *path,
			 struct error *err)
{
	if (err->fault != FAULT_INPUT)
		return fail_within(err, "%s", path);
	search_add_gap(search, type, path, "%s", err->message);
	error_release(err);
	return true;
}

static bool read_file(struct package_file file, bool as_text, package_reader *read,
		      struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (!file.entry || !S_ISREG(file.entry->mode))
		return true;
	if (search_is_owned(file.search, file.entry) &&
	    !search_is_database(file.search, file.entry))
		return true;
	file.scratch = &scratch;
	bool is_loaded =
		!as_text || content_read(&scratch, file.search->store, file.entry, &file.text, err);

	return (is_loaded && read(&file, err)) ||
	       search_absorb_error(file.search, file.type, file.entry->path, err);
}

bool search_read(struct package_search *search, const char *type, const struct tree_entry *entry,
		 package_reader *read, struct error *err)
{
	return read_file((struct package_file){ .search = search, .type = type, .entry = entry },
			 false, read, err);
}

bool search_read_text(struct package_search *search, const char *type,
		      const struct tree_entry *entry, package_reader *read, struct error *err)
{
	return read_file((struct package_file){ .search = search, .type = type, .entry = entry },
			 true, read, err);
}

struct probe {
	const struct store *store;
	const char *type;
	package_reader *read;
};

static bool tells_of_packages(void *context, const struct tree_entry *file, bool *out,
			      struct error *err)
{
	const struct probe *probe = context;
	AUTO(arena) scratch = { 0 };
	struct inventory found = { 0 };
	AUTO(package_search) search = { .arena = &scratch, .store = probe->store, .found = &found };

	if (!search_read(&search, probe->type, file, probe->read, err))
		return false;
	*out = found.components.len || found.gaps.len;
	return true;
}

bool search_read_programs(struct package_search *search, const char *type, package_reader *read,
			  struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct content_filter filter = {
		.name = arena_printf(&scratch, "search for %s programs, " FINDERS_VERSION, type),
		.test = tells_of_packages,
		.context = &(struct probe){ .store = search->store, .type = type, .read = read },
		.store = search->store,
		.jobs = 1,
		.ignore_cache = search->ignore_cache,
	};
	struct entries candidates = { 0 }, programs;

	vec_each (entry, &search->entries)
		if (S_ISREG((*entry)->mode) && may_be_program(*entry))
			vec_push(&scratch, &candidates, *entry);
	if (!content_filter_run(&scratch, &filter, &candidates, &programs, err))
		return false;
	vec_each (entry, &programs)
		if (!search_read(search, type, *entry, read, err))
			return false;
	return true;
}

static bool is_word(const char *text)
{
	return text && *text && strlen(text) <= MAX_WORD_LEN && !strpbrk(text, BLANKS) &&
	       utf8_is_valid(str_from(text));
}

void search_add_as_is(const struct package_file *file, struct component component)
{
	struct package_search *search = file->search;

	if (!component.name || !*component.name) {
		search_add_gap(search, file->type, file->entry->path, "a package has no name");
		return;
	}
	if (search->found->components.len == SEARCH_MAX_PACKAGES) {
		search_add_gap(search, file->type, file->entry->path,
			       "the image is past the limit of %d packages", SEARCH_MAX_PACKAGES);
		return;
	}
	/* A package whose files have it as their origin needs no other pointer to them. */
	if (!component.origin)
		component.found_at = arena_strdup(search->arena, file->entry->path);
	vec_push(search->arena, &search->found->components, component);
}

void search_add(const struct package_file *file, struct component component)
{
	const char *path = file->entry->path;

	component.ecosystem = file->type;
	if (!is_word(component.source_name) || !is_word(component.source_version))
		component.source_name = component.source_version = NULL;
	if (!is_word(component.name))
		search_add_gap(file->search, file->type, path, "a package has no usable name");
	else if (!is_word(component.version))
		search_add_gap(file->search, file->type, path, "%s has no usable version",
			       component.name);
	else
		search_add_as_is(file, component);
}

void search_add_gap(struct package_search *search, const char *type, const char *path,
		    const char *fmt, ...)
{
	struct gaps *gaps = &search->found->gaps;
	const struct gap *last = gaps->len ? &gaps->items[gaps->len - 1] : NULL;
	AUTO(arena) scratch = { 0 };
	va_list args;

	if (last && streq(last->path, path) && streq(last->ecosystem, type))
		return; /* a file's first fault stands for the rest */
	va_start(args, fmt);
	const char *reason = arena_vprintf(&scratch, fmt, args);

	va_end(args);
	vec_push(search->arena, gaps,
		 { .ecosystem = type,
		   .path = arena_strdup(search->arena, path),
		   .reason = text_printable(search->arena, reason) });
}

void search_note_owned(struct package_search *search, const char *path)
{
	if (!entries_find(&search->all, path, &search->last_owned)) {
		const struct tree_entry *behind_link = tree_find(search->tree, path);

		if (!behind_link ||
		    !entries_find(&search->all, behind_link->path, &search->last_owned))
			return;
	}
	search->is_owned[search->last_owned] = true;
}

bool search_is_owned(const struct package_search *search, const struct tree_entry *entry)
{
	size_t place = 0;

	return entries_find(&search->all, entry->path, &place) && search->is_owned[place];
}

void search_pass_over_owned(struct package_search *search)
{
	search->entries = (struct entries){ 0 };
	for (size_t i = 0; i < search->all.len; i++)
		if (!search->is_owned[i] || !S_ISREG(search->all.items[i]->mode))
			vec_push(&search->scratch, &search->entries, search->all.items[i]);
}

struct strings search_qualifiers(const struct package_search *search, const char *architecture)
{
	const struct linux_distribution *os = &search->found->os;
	struct strings qualifiers = { 0 };

	strings_pushf(search->arena, &qualifiers, "arch=%s", architecture ?: "");
	if (os->name && os->version)
		strings_pushf(search->arena, &qualifiers, "distro=%s-%s", os->name, os->version);
	return qualifiers;
}
