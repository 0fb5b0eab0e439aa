#include "builder/installed.h"

#include "base/text/path.h"
#include "sbom/metadata/dpkg_database.h"
#include "sbom/packages/search/find.h"
#include "sbom/packages/table.h"

#define MOST_GAP_WARNINGS 5

/* One search's results, beside what was known before it. */
struct merge {
	struct image_state *state;
	struct arena scratch;
	struct inventory found;
	struct map by_name; /* of struct namesakes */
	struct map files;   /* of struct entries, by origin; made when first needed */
};

struct namesakes {
	VEC_OF(struct component *);
};

static void merge_release(struct merge *merge)
{
	arena_release(&merge->scratch);
}

static bool is_distributions(const struct component *component)
{
	return package_type_is_distributions(package_type_named(component->ecosystem));
}

static struct namesakes *namesakes_of(struct merge *merge, const struct component *component)
{
	const char *key = package_key(&merge->scratch, component->ecosystem, component->name);
	struct namesakes *namesakes = map_get(&merge->by_name, key);

	if (!namesakes) {
		namesakes = arena_new(&merge->scratch, struct namesakes);
		map_put(&merge->scratch, &merge->by_name, key, namesakes);
	}
	return namesakes;
}

/* dpkg writes such a file anew for each version that it installs. NULL unless a step did that. */
static const struct tree_entry *record_from_step(struct merge *merge, const struct component *deb)
{
	const char *architecture = merge->state->platform->architecture;
	const struct strings endings = STRINGS(
		".md5sums", arena_printf(&merge->scratch, ":%s.md5sums", architecture), ".list");

	vec_each (ending, &endings) {
		const struct tree_entry *record = tree_find(
			merge->state->tree, arena_printf(&merge->scratch, DPKG_FOLDER "/info/%s%s",
							 deb->name, *ending));

		if (record)
			return origin_kind(record->origin) == ORIGIN_RUN ? record : NULL;
	}
	return NULL;
}

/* A found package's origin is that of the file that tells of it. */
static void index_found(struct merge *merge)
{
	vec_each (found, &merge->found.components) {
		const struct tree_entry *record =
			found->found_at ? tree_find(merge->state->tree, found->found_at) : NULL;

		if (!record && streq(found->ecosystem, "deb") &&
		    (record = record_from_step(merge, found)))
			found->found_at = arena_strdup(merge->state->arena, record->path);
		if (record)
			found->origin = record->origin;
		vec_push(&merge->scratch, namesakes_of(merge, found), found);
	}
}

static void index_files(struct merge *merge)
{
	struct entries entries = tree_list(&merge->scratch, merge->state->tree);

	vec_each (item, &entries) {
		const struct tree_entry *entry = *item;

		/* Not the settings that `dpkg --remove` leaves. */
		if (!S_ISREG(entry->mode) ||
		    (origin_is_package(entry->origin, "deb") && starts_with(entry->path, "/etc/")))
			continue;
		struct entries *files = map_get(&merge->files, entry->origin->text);

		if (!files) {
			files = arena_new(&merge->scratch, struct entries);
			map_put(&merge->scratch, &merge->files, entry->origin->text, files);
		}
		vec_push(&merge->scratch, files, entry);
	}
}

/* NULL if the tree has none of them left. */
static const struct entries *files_of(struct merge *merge, const struct origin *origin)
{
	if (!merge->files.used)
		index_files(merge);
	return map_get(&merge->files, origin->text);
}

static bool has_type(const struct inventory *inventory, const char *type)
{
	vec_each (component, &inventory->components)
		if (streq(component->ecosystem, type))
			return true;
	return false;
}

static void carry_over(const struct component *known, struct component *found)
{
	found->requested |= known->requested;
	if (!streq(found->version, known->version))
		return;
	found->artifact = known->artifact;
	found->license = found->license ?: known->license;
	/* A step that rewrites the database did not bring it. */
	if (found->found_at && known->found_at)
		found->origin = known->origin;
}

/* For a distribution's package that its database does not list. */
static bool outlives_its_record(struct merge *merge, const struct component *known)
{
	if (origin_kind(known->origin) == ORIGIN_PACKAGE)
		return files_of(merge, known->origin) != NULL;
	/* Its files are not known, so only a database can say that it is gone. */
	return !has_type(&merge->found, known->ecosystem);
}

static bool has_gap_at(const struct gaps *gaps, const char *path)
{
	vec_each (gap, gaps)
		if (streq(gap->path, path))
			return true;
	return false;
}

/* A database that could not be read stays a gap, until one of its type can be. */
static void recall_unread_databases(struct merge *merge)
{
	vec_each (gap, &merge->state->unread_databases)
		if (!has_type(&merge->found, gap->ecosystem) &&
		    !has_gap_at(&merge->found.gaps, gap->path))
			vec_push(merge->state->arena, &merge->found.gaps, *gap);
}

bool installed_update(struct image_state *state, struct error *err)
{
	struct inventory *inventory = &state->inventory;
	AUTO(merge) merge = { .state = state, .found.os = inventory->os };
	size_t kept = 0;

	if (!packages_find(state->arena, state->ctx->store, state->tree, SEARCH_DISTRIBUTION,
			   &merge.found, err))
		return false;
	index_found(&merge);
	vec_each (known, &inventory->components) {
		const struct namesakes *namesakes = namesakes_of(&merge, known);

		vec_each (found, namesakes)
			carry_over(known, *found);
		if (!is_distributions(known) ||
		    (!namesakes->len && outlives_its_record(&merge, known)))
			inventory->components.items[kept++] = *known;
	}
	inventory->components.len = kept;
	inventory->os = merge.found.os;
	vec_each (found, &merge.found.components)
		vec_push(state->arena, &inventory->components, *found);
	recall_unread_databases(&merge);
	state->unread_databases = merge.found.gaps;
	return true;
}

static bool is_same_version(const struct component *a, const struct component *b)
{
	const struct package_type *type = package_type_named(a->ecosystem);

	if (a->version && b->version && type->versions_are_values)
		return type->compare_versions(a->version, b->version) == 0;
	return streq(a->version, b->version);
}

/* Whether @found's record lies in the folder, such as site-packages, that holds @files. */
static bool is_installed_over(struct merge *merge, const struct component *found,
			      const struct entries *files)
{
	const char *folder =
		path_parent(&merge->scratch, path_parent(&merge->scratch, found->found_at));

	vec_each (file, files)
		if (path_is_within((*file)->path, folder))
			return true;
	return false;
}

/* For a language's package that an operation installed, and of which no record was found. */
static bool is_still_there(struct merge *merge, const struct component *known)
{
	if (origin_kind(known->origin) != ORIGIN_PACKAGE)
		return true;
	const struct entries *files = files_of(merge, known->origin);
	const struct namesakes *namesakes = namesakes_of(merge, known);

	if (!files)
		return false;
	/* Files that two versions share keep their origin when one replaces the other. */
	vec_each (found, namesakes)
		if (origin_kind((*found)->origin) != ORIGIN_PACKAGE &&
		    is_installed_over(merge, *found, files))
			return false;
	return true;
}

/* Marks each found package that @known stands for, by taking its purl away. */
static bool claim_found(struct merge *merge, const struct component *known)
{
	const struct namesakes *namesakes = namesakes_of(merge, known);
	bool is_found = false;

	vec_each (found, namesakes) {
		if (!is_same_version(known, *found))
			continue;
		(*found)->purl = NULL;
		is_found = true;
	}
	return is_found;
}

/* Archives leave a Debian version's epoch out of a file's name. */
static const char *download_key(struct arena *arena, const char *type, const char *name,
				const char *version)
{
	const char *colon = streq(type, "deb") ? strchr(version, ':') : NULL;

	return arena_printf(arena, "%s@%s", package_key(arena, type, name),
			    colon ? colon + 1 : version);
}

/* Gives what a step installed the file of that name and version, if the steps took just one. */
static void link_downloads(struct merge *merge)
{
	struct image_state *state = merge->state;
	struct arena *scratch = &merge->scratch;
	struct map downloads = { 0 }, seen = { 0 };

	vec_each (pin, &state->lock->pins) {
		if (!pin->url || !platforms_contain(&pin->platforms, state->platform))
			continue;
		const char *key = download_key(scratch, pin->ecosystem, pin->name, pin->version);

		map_put(scratch, &downloads, key, map_add(scratch, &seen, key) ? pin : NULL);
	}
	vec_each (component, &state->inventory.components) {
		if (origin_kind(component->origin) != ORIGIN_RUN || !component->version)
			continue;
		const struct pin *pin =
			map_get(&downloads, download_key(scratch, component->ecosystem,
							 component->name, component->version));

		if (pin)
			component->artifact = pin->file;
	}
}

static void add_gaps(const struct merge *merge)
{
	struct image_state *state = merge->state;
	struct gaps *gaps = &state->inventory.gaps;

	vec_each (gap, &merge->found.gaps) {
		vec_push(state->arena, gaps, *gap);
		report(state->ctx->reporter,
		       gaps->len <= MOST_GAP_WARNINGS ? REPORT_WARNING : REPORT_DETAIL,
		       "the SBOM may lack packages of %s: %s", gap->path, gap->reason);
	}
	if (gaps->len > MOST_GAP_WARNINGS)
		report(state->ctx->reporter, REPORT_WARNING, "the SBOM states %zu more such gaps",
		       gaps->len - MOST_GAP_WARNINGS);
}

bool installed_search(struct arena *arena, const struct image_state *state,
		      const struct digest *digest, struct inventory *found, struct error *err)
{
	*found = (struct inventory){ .os = state->inventory.os };
	return packages_find_cached(arena, state->ctx->store, state->tree, digest,
				    state->ctx->ignore_cache, found, err);
}

void installed_complete(struct image_state *state, const struct inventory *result)
{
	struct inventory *inventory = &state->inventory;
	AUTO(merge) merge = { .state = state, .found = *result };
	size_t kept = 0;

	index_found(&merge);
	vec_each (known, &inventory->components)
		if (claim_found(&merge, known) || is_distributions(known) ||
		    is_still_there(&merge, known))
			inventory->components.items[kept++] = *known;
	inventory->components.len = kept;
	inventory->os = merge.found.os;
	vec_each (found, &merge.found.components)
		if (found->purl)
			vec_push(state->arena, &inventory->components, *found);
	recall_unread_databases(&merge);
	link_downloads(&merge);
	add_gaps(&merge);
}
