#include "sbom/inventory.h"

#include "base/text/encoding.h"
#include "sbom/purl.h"

static int compare_purls(const void *a, const void *b)
{
	return strcmp(((const struct component *)a)->purl, ((const struct component *)b)->purl);
}

static int compare_components(const void *left, const void *right)
{
	const struct component *a = left, *b = right;

	/* Of two with one purl, the one with a pinned file comes first, and so is the one kept. */
	int order =
		compare_purls(a, b)
			?: memcmp(&b->artifact.digest, &a->artifact.digest, sizeof(struct digest));

	if (order)
		return order;
	return strcmp(a->found_at ?: "", b->found_at ?: "") ?: origin_compare(a->origin, b->origin);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	return strcmp(a->path, b->path) ?: strcmp(a->ecosystem, b->ecosystem)
					   ?: strcmp(a->reason, b->reason);
}

void inventory_settle(struct arena *arena, struct inventory *inventory)
{
	struct component *kept = NULL;

	vec_sort(&inventory->gaps, compare_gaps);
	vec_sort(&inventory->components, compare_components);
	vec_each (component, &inventory->components) {
		if (kept && streq(kept->purl, component->purl)) {
			strings_extend(arena, &kept->depends_on, &component->depends_on);
			kept->requested |= component->requested;
			continue;
		}
		kept = kept ? kept + 1 : inventory->components.items;
		*kept = *component;
	}
	inventory->components.len = kept ? kept + 1 - inventory->components.items : 0;
	vec_each (component, &inventory->components) {
		struct strings edges = { 0 };

		vec_each (purl, &component->depends_on)
			if (!streq(*purl, component->purl) && inventory_find(inventory, *purl))
				strings_push(arena, &edges, *purl);
		strings_sort_unique(&edges);
		component->depends_on = edges;
	}
}

struct component *inventory_find(const struct inventory *inventory, const char *purl)
{
	if (!inventory->components.len)
		return NULL;
	return bsearch(&(struct component){ .purl = purl }, inventory->components.items,
		       inventory->components.len, sizeof(struct component), compare_purls);
}

struct map inventory_owners(struct arena *arena, const struct inventory *inventory)
{
	struct map owners = { 0 }, seen = { 0 };

	vec_each (component, &inventory->components)
		if (component->origin && !component->found_at)
			map_put(arena, &owners, component->origin->text,
				map_add(arena, &seen, component->origin->text) ? component : NULL);
	/* What a package bundles shares its origin, but has no pinned file of its own. */
	vec_each (component, &inventory->components)
		if (component->origin && component->origin->kind != ORIGIN_RUN &&
		    digest_is_set(&component->artifact.digest))
			map_put(arena, &owners, component->origin->text, component);
	return owners;
}

struct component *inventory_owner(const struct map *owners, const struct origin *origin)
{
	return origin ? map_get(owners, origin->text) : NULL;
}

void inventory_measure(struct inventory *inventory, const struct entries *entries)
{
	AUTO(arena) scratch = { 0 };
	struct map owners = inventory_owners(&scratch, inventory);
	struct component *owner = NULL;

	inventory->size = 0;
	vec_each (component, &inventory->components)
		component->size = 0;
	vec_each (item, entries) {
		const struct tree_entry *entry = *item;

		if (item == entries->items || entry->origin != item[-1]->origin)
			owner = inventory_owner(&owners, entry->origin);
		if (!S_ISREG(entry->mode) || tree_entry_is_hard_link(entry))
			continue;
		inventory->size += entry->content.size;
		if (owner)
			owner->size += entry->content.size;
	}
}

struct digest inventory_digest(const struct inventory *inventory)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, inventory->os.name);
	hasher_add_text(&hasher, inventory->os.version);
	vec_each (component, &inventory->components) {
		hasher_add_text(&hasher, component->purl);
		hasher_add_text(&hasher, component->source_name);
		hasher_add_text(&hasher, component->source_version);
	}
	vec_each (gap, &inventory->gaps) {
		hasher_add_text(&hasher, gap->ecosystem);
		hasher_add_text(&hasher, gap->path);
	}
	return hasher_finish(&hasher);
}

const char *gap_format(struct arena *arena, const struct gap *gap)
{
	return arena_printf(arena, "%s %s %s", gap->ecosystem,
			    percent_encode(arena, gap->path, "/@+:!"), gap->reason);
}

struct gap gap_parse(struct arena *arena, struct str text)
{
	struct str type, path, reason;

	str_cut(text, ' ', &type, &text);
	str_cut(text, ' ', &path, &reason);
	return (struct gap){ .ecosystem = str_dup(arena, type),
			     .path = percent_decode(arena, path) ?: str_dup(arena, path),
			     .reason = str_dup(arena, reason) };
}

const char *inventory_purl(struct arena *arena, const struct inventory *inventory)
{
	const char *slash = strrchr(inventory->name, '/');
	struct digest_text digest = digest_name(&inventory->digest);
	struct purl purl = { .type = "oci",
			     .name = slash ? slash + 1 : inventory->name,
			     .version = digest.text };

	strings_pushf(arena, &purl.qualifiers, "arch=%s", inventory->architecture);
	strings_pushf(arena, &purl.qualifiers, "tag=%s", inventory->version);
	return purl_format(arena, &purl);
}

const char *component_stated_version(const struct component *component)
{
	return component->version ?: component->version_range;
}

struct contact component_supplier(struct arena *arena, const struct component *component)
{
	struct str name, rest;

	str_cut(str_from(component->supplier), '<', &name, &rest);
	struct str address = str_take_until(&rest, "> ");

	name = str_trim(name).len ? str_trim(name) : address;
	return (struct contact){ .name = name.len ? str_dup(arena, name) : NULL,
				 .address = str_contains(address, "@") ? str_dup(arena, address)
								       : NULL };
}

const char *component_homepage(const struct component *component)
{
	struct str rest = str_from(component->homepage);

	if (!str_eat_prefix(&rest, "https://") && !str_eat_prefix(&rest, "http://"))
		return NULL;
	bool has_host = str_contains(str_take(&rest, LETTERS DIGITS ".-"), ".");

	str_take(&rest, LETTERS DIGITS "-._~:/?#@!$&'()*+,;=%");
	return has_host && !rest.len ? component->homepage : NULL;
}
