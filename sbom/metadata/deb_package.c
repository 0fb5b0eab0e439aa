#include "sbom/metadata/deb_package.h"

#include "sbom/metadata/deb822.h"

const struct deb_relation_field deb_relation_fields[] = {
	{ "Depends", "depends", offsetof(struct deb_package, depends) },
	{ "Pre-Depends", "pre_depends", offsetof(struct deb_package, pre_depends) },
	{ "Provides", "provides", offsetof(struct deb_package, provides) },
	{ "Conflicts", "conflicts", offsetof(struct deb_package, conflicts) },
	{ "Breaks", "breaks", offsetof(struct deb_package, breaks) },
};

const char **deb_package_relations(const struct deb_package *package, size_t index)
{
	return (const char **)((const char *)package + deb_relation_fields[index].offset);
}

bool deb_is_package_name(const char *name)
{
	return name && consists_of(name, LETTERS DIGITS "+-._") && strchr(LETTERS DIGITS, *name);
}

static bool is_version(const char *version)
{
	return version && consists_of(version, LETTERS DIGITS "+-.~:_");
}

/* These become file names and arguments of dpkg. */
bool deb_package_complete(struct deb_package *package, struct error *err)
{
	package->source = package->source ?: package->name;
	package->source_version = package->source_version ?: package->version;
	if (!deb_is_package_name(package->name))
		return fail(err, FAULT_INPUT, "\"%s\" is not a package name", package->name ?: "");
	if (!is_version(package->version) || !deb_is_package_name(package->architecture))
		return fail(err, FAULT_INPUT,
			    "package \"%s\" lacks a valid version or architecture", package->name);
	return true;
}

static int priority_rank(struct str priority)
{
	return str_is(priority, "required")    ? 3
	       : str_is(priority, "important") ? 2
					       : str_is(priority, "standard");
}

static void parse_field(struct arena *arena, struct str name, struct str value,
			struct deb_package *out)
{
	if (str_is_nocase(name, "Package")) {
		out->name = str_dup(arena, value);
	} else if (str_is_nocase(name, "Version")) {
		out->version = str_dup(arena, value);
	} else if (str_is_nocase(name, "Architecture")) {
		out->architecture = str_dup(arena, value);
	} else if (str_is_nocase(name, "Source")) { /* "util-linux (2.38.1-5)" */
		out->source = deb822_unfold(arena, str_take_until(&value, " ("));
		str_take(&value, " (");
		out->source_version = deb822_unfold(arena, str_take_until(&value, " )"));
	} else if (str_is_nocase(name, "Essential")) {
		out->essential = str_is(value, "yes");
	} else if (str_is_nocase(name, "Priority")) {
		out->priority = priority_rank(value);
	} else if (str_is_nocase(name, "Filename")) {
		str_eat_prefix(&value, "./");
		out->path = str_dup(arena, value);
	} else if (str_is_nocase(name, "Size")) {
		str_to_uint(value, 10, &out->file.size);
	} else if (str_is_nocase(name, "SHA256")) {
		digest_parse_hex(value, &out->file.digest);
	}
	for (size_t i = 0; i < ARRAY_LEN(deb_relation_fields); i++)
		if (str_is_nocase(name, deb_relation_fields[i].field))
			*deb_package_relations(out, i) = deb822_unfold(arena, value);
}

bool deb_package_parse(struct arena *arena, struct str stanza, struct deb_package *out,
		       struct error *err)
{
	for (struct str name, value; deb822_next_field(&stanza, &name, &value);)
		parse_field(arena, name, value, out);
	return deb_package_complete(out, err);
}

struct relations deb_package_needs(struct arena *arena, const struct deb_package *package)
{
	struct relations needs = { 0 };

	relations_parse(arena, package->pre_depends, &needs);
	relations_parse(arena, package->depends, &needs);
	return needs;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const struct deb_package *const *)a)->name,
		      (*(const struct deb_package *const *)b)->name);
}

void deb_packages_sort(struct deb_packages *packages)
{
	vec_sort(packages, compare_names);
}

static void file_under(struct arena *arena, struct map *map, const char *name,
		       const struct deb_package *package)
{
	struct deb_packages *list = map_get(map, name);

	if (!list) {
		list = arena_new(arena, struct deb_packages);
		map_put(arena, map, arena_strdup(arena, name), list);
	}
	if (!list->len || list->items[list->len - 1] != package)
		vec_push(arena, list, package);
}

void catalog_add(struct arena *arena, struct catalog *catalog, const struct deb_package *package)
{
	AUTO(arena) scratch = { 0 };
	struct relations provides = { 0 };

	vec_push(arena, &catalog->all, package);
	file_under(arena, &catalog->by_name, package->name, package);
	relations_parse(&scratch, package->provides, &provides);
	vec_each (provided, &provides)
		file_under(arena, &catalog->by_provided, provided->items->name, package);
}

static struct deb_packages filed_under(const struct map *map, const char *name)
{
	const struct deb_packages *list = map_get(map, name);

	return list ? *list : (struct deb_packages){ 0 };
}

struct deb_packages catalog_named(const struct catalog *catalog, const char *name)
{
	return filed_under(&catalog->by_name, name);
}

static bool provides_for(const struct deb_package *package, const struct relation *relation)
{
	AUTO(arena) scratch = { 0 };
	struct relations provides = { 0 };

	relations_parse(&scratch, package->provides, &provides);
	vec_each (provided, &provides)
		if (streq(provided->items->name, relation->name) &&
		    relation_allows(relation, provided->items->version))
			return true;
	return false;
}

struct deb_packages catalog_satisfying(struct arena *arena, const struct catalog *catalog,
				       const struct relation *relation)
{
	struct deb_packages named = catalog_named(catalog, relation->name), found = { 0 };
	struct deb_packages providers = filed_under(&catalog->by_provided, relation->name);

	vec_each (package, &named)
		if (relation_allows(relation, (*package)->version))
			vec_push(arena, &found, *package);
	vec_each (package, &providers)
		if (provides_for(*package, relation))
			vec_push(arena, &found, *package);
	return found;
}

const struct deb_package *catalog_first_satisfying(struct arena *arena,
						   const struct catalog *catalog,
						   const struct alternatives *alternatives)
{
	vec_each (relation, alternatives) {
		struct deb_packages found = catalog_satisfying(arena, catalog, relation);

		if (found.len)
			return found.items[0];
	}
	return NULL;
}
