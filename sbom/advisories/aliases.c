#include "sbom/advisories/aliases.h"

#include "base/memory/map.h"

/* A match, in a union-find forest whose roots collect what the others say. */
struct node {
	struct finding finding;
	struct strings cves;
	struct node *parent;
	bool absorbed;
};

static void note_cve(struct arena *arena, struct strings *cves, const char *name)
{
	struct str id = str_from(name);

	if (!starts_with(name, "CVE-")) { /* perhaps a distribution's name comes first */
		str_take_until(&id, "-");
		str_eat_prefix(&id, "-");
	}
	if (starts_with(id.ptr, "CVE-"))
		strings_push(arena, cves, id.ptr);
}

struct strings finding_cves(struct arena *arena, const struct finding *finding)
{
	struct strings cves = { 0 };

	note_cve(arena, &cves, finding->id);
	vec_each (alias, &finding->aliases)
		note_cve(arena, &cves, *alias);
	strings_sort_unique(&cves);
	return cves;
}

bool finding_has_name(const struct finding *finding, const char *name)
{
	return streq(finding->id, name) || strings_contain(&finding->aliases, name);
}

static struct node *root_of(struct node *node)
{
	for (; node->parent; node = node->parent)
		node->parent = node->parent->parent ?: node->parent;
	return node;
}

/* The root is the node with the first id. */
static void link_by(struct arena *arena, struct map *named, struct node *node, const char *name)
{
	struct node *other = map_get(named, name);

	if (!other) {
		map_put(arena, named, name, node);
		return;
	}
	struct node *a = root_of(other), *b = root_of(node);

	if (a != b)
		(a < b ? b : a)->parent = a < b ? a : b;
}

static void link_names(struct arena *arena, struct map *named, struct node *node)
{
	link_by(arena, named, node, node->finding.id);
	if (node->cves.len)
		link_by(arena, named, node, strings_join(arena, &node->cves, " "));
	vec_each (alias, &node->finding.aliases)
		if (node->cves.len <= 1)
			link_by(arena, named, node, *alias);
}

static int compare_ratings(const struct finding *a, const struct finding *b)
{
	int order = COMPARE(a->rated_by, b->rated_by) ?: COMPARE(a->severity, b->severity);

	return order ?: COMPARE(a->score, b->score);
}

static void merge_into(struct arena *arena, struct finding *kept, const struct finding *other,
		       version_order *order)
{
	strings_push(arena, &kept->aliases, other->id);
	strings_extend(arena, &kept->aliases, &other->aliases);
	kept->summary = kept->summary ?: other->summary;
	if (compare_ratings(other, kept) > 0) {
		kept->rated_by = other->rated_by;
		kept->severity = other->severity;
		kept->score = other->score;
	}
	if (other->fixed && (!kept->fixed || order(other->fixed, kept->fixed) > 0))
		kept->fixed = other->fixed;
}

static void absorb_if_covered(struct arena *arena, const struct map *named, struct node *advisory)
{
	enum severity worst = SEVERITY_UNKNOWN;

	vec_each (cve, &advisory->cves) {
		struct node *member = map_get(named, *cve);

		if (!member || root_of(member) == advisory)
			return;
		if (root_of(member)->finding.severity > worst)
			worst = root_of(member)->finding.severity;
	}
	/* Its rating would be lost. */
	if (worst < advisory->finding.severity || advisory->finding.rated_by == RATED_AS_MALWARE)
		return;
	vec_each (cve, &advisory->cves) {
		struct finding *finding = &root_of(map_get(named, *cve))->finding;

		strings_push(arena, &finding->aliases, advisory->finding.id);
		finding->fixed = finding->fixed ?: advisory->finding.fixed;
	}
	advisory->absorbed = true;
}

static void tidy_aliases(struct finding *finding)
{
	size_t kept = 0;

	vec_each (alias, &finding->aliases)
		if (!streq(*alias, finding->id))
			finding->aliases.items[kept++] = *alias;
	finding->aliases.len = kept;
	strings_sort_unique(&finding->aliases);
}

static int compare_ids(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return strcmp(a->id, b->id) ?: strcmp(a->summary ?: "", b->summary ?: "");
}

void aliases_merge(struct arena *arena, struct findings *matches, version_order *order,
		   struct findings *out)
{
	AUTO(arena) scratch = { 0 };
	VEC(struct node) nodes = { .items = arena_array(&scratch, struct node, matches->len) };
	struct map named = { 0 };

	vec_sort(matches, compare_ids);
	vec_each (match, matches) {
		struct node *node = &nodes.items[nodes.len++];

		*node = (struct node){ .finding = *match, .cves = finding_cves(&scratch, match) };
		link_names(&scratch, &named, node);
	}
	vec_each (node, &nodes)
		if (node->parent)
			merge_into(arena, &root_of(node)->finding, &node->finding, order);
	vec_each (node, &nodes)
		if (!node->parent && node->cves.len > 1)
			absorb_if_covered(arena, &named, node);
	vec_each (node, &nodes) {
		if (node->parent || node->absorbed)
			continue;
		tidy_aliases(&node->finding);
		vec_push(arena, out, node->finding);
	}
}
