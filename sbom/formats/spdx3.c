/* SPDX 3 is a graph: a package's supplier and licences are elements that it is related to. */
#include "sbom/formats/translate.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "sbom/licenses/license.h"
#include "sbom/licenses/url.h"

#include <ctype.h>

#define CONTEXT_PREFIX "://spdx.org/rdf/"
/* Any number of packages may refer to one element, so what is copied from it is bounded. */
#define MAX_SHARED_TEXT_LEN 8192
#define MOST_LICENSE_PARTS 100
#define UNREAD_LICENSE LICENSE_REF "unnamed"

struct graph {
	struct arena *arena;
	VEC(const cJSON *) elements;
	struct map by_id;
	struct map declared, concluded; /* struct strings of licences, by a package's identifier */
	struct map licenses;		/* the expression of each licence element met so far */
	cJSON *document;
};

static const char *type_of(const cJSON *element)
{
	return json_text(element, "type") ?: json_text(element, "@type") ?: "";
}

/* An element is referred to by its identifier, or is written out in that place. */
static const char *id_of(const cJSON *reference)
{
	return cJSON_GetStringValue(reference) ?: json_text(reference, "spdxId") ?: json_text(reference, "@id");
}

static const cJSON *resolve(const struct graph *graph, const cJSON *reference)
{
	if (*type_of(reference))
		return reference;
	return id_of(reference) ? map_get(&graph->by_id, id_of(reference)) : NULL;
}

/* JSON-LD lets one value stand for a list of one. */
static const cJSON *first_of(const cJSON *values)
{
	return cJSON_IsArray(values) ? json_first(values) : values;
}

static const cJSON *next_of(const cJSON *values, const cJSON *value)
{
	return value == values ? NULL : value->next;
}

#define each_of(value, values) \
	for (const cJSON *value = first_of(values); value; value = next_of(values, value))

static const char *shared_text(const cJSON *element, const char *key)
{
	const char *text = json_text(element, key);

	return text && strnlen(text, MAX_SHARED_TEXT_LEN) < MAX_SHARED_TEXT_LEN ? text : NULL;
}

static void collect(struct graph *graph, const cJSON *json)
{
	if (*type_of(json)) {
		vec_push(graph->arena, &graph->elements, json);
		if (id_of(json))
			map_put(graph->arena, &graph->by_id, id_of(json), json);
	}
	json_each (child, json)
		collect(graph, child);
}

/* SPDX 2's spelling of "operatingSystem" is "OPERATING_SYSTEM". */
static cJSON *constant(struct arena *arena, const char *name)
{
	if (!name)
		return NULL;
	char *spelled = arena_alloc(arena, 2 * strlen(name) + 1), *end = spelled;

	for (; *name; name++) {
		if (isupper((unsigned char)*name))
			*end++ = '_';
		*end++ = (char)toupper((unsigned char)*name);
	}
	return json_string(spelled);
}

static const char *identifier(const cJSON *element, const char *type)
{
	each_of (item, json_get(element, "externalIdentifier"))
		if (streq(json_text(item, "externalIdentifierType"), type))
			return json_text(item, "identifier");
	return NULL;
}

static const char *purl_of(const cJSON *element)
{
	return json_text(element, "software_packageUrl") ?: identifier(element, "packageUrl");
}

static cJSON *agent(const struct graph *graph, const cJSON *references)
{
	const char *name = shared_text(resolve(graph, first_of(references)), "name");

	return name ? json_stringf("Organization: %s", name) : NULL;
}

static const char *license_of(struct graph *graph, const cJSON *reference, int *budget);

static const char *license_set(struct graph *graph, const cJSON *set, const char *joint,
			       int *budget)
{
	const cJSON *members = json_get(set, "expandedlicensing_member");
	struct strings parts = { 0 };

	each_of (member, members) {
		strings_push(graph->arena, &parts,
			     license_of(graph, member, budget) ?: UNREAD_LICENSE);
		if (*budget < 0)
			break;
	}
	return license_join(graph->arena, &parts, joint);
}

/* @budget ends a walk through sets that hold themselves. NULL where nothing is asserted. */
static const char *license_of(struct graph *graph, const cJSON *reference, int *budget)
{
	const cJSON *element = resolve(graph, reference);
	const char *type = type_of(element), *id = id_of(reference) ?: "";
	const cJSON *subject =
		json_get(element, "expandedlicensing_subjectLicense")
			?: json_get(element, "expandedlicensing_subjectExtendableLicense");
	struct arena *arena = graph->arena;

	if (--*budget < 0)
		return UNREAD_LICENSE;
	if (ends_with(type, "_ConjunctiveLicenseSet"))
		return license_set(graph, element, "AND", budget);
	if (ends_with(type, "_DisjunctiveLicenseSet"))
		return license_set(graph, element, "OR", budget);
	if (subject) {
		const char *addition =
			id_of(json_get(element, "expandedlicensing_subjectAddition"));
		const char *license = license_of(graph, subject, budget) ?: UNREAD_LICENSE;

		return license_expression(
			arena, str_from(addition ? arena_printf(arena, "%s WITH %.100s", license,
								path_name(addition))
						 : arena_printf(arena, "%s+", license)));
	}
	const char *text = shared_text(element, "simplelicensing_licenseExpression");

	if (streq(text, "NOASSERTION") || streq(text, "NONE") ||
	    ends_with(id, "NoAssertionLicense") || ends_with(id, "NoneLicense") ||
	    ends_with(id, "/NOASSERTION"))
		return NULL;
	/* A listed licence is known by its address, and need not be in the graph. */
	text = text ?: license_at_url(arena, str_from(id)) ?: shared_text(element, "name");
	return license_expression(arena, str_from(text)) ?: UNREAD_LICENSE;
}

static void note_license(struct graph *graph, struct map *by_package, const char *package,
			 const cJSON *reference)
{
	const char *id = id_of(reference), *license = id ? map_get(&graph->licenses, id) : NULL;
	struct strings *list = map_get(by_package, package);
	int budget = MOST_LICENSE_PARTS;

	if (!license)
		license = license_of(graph, reference, &budget);
	if (!license)
		return;
	if (strlen(license) > MAX_SHARED_TEXT_LEN)
		license = UNREAD_LICENSE;
	if (id)
		map_put(graph->arena, &graph->licenses, id, license);
	if (!list)
		map_put(graph->arena, by_package, package,
			list = arena_new(graph->arena, struct strings));
	strings_push(graph->arena, list, license);
}

static void relate(struct graph *graph, const char *from, const char *type, const char *to)
{
	json_append(json_array_member(graph->document, "relationships"),
		    JSON_OBJECT({ "spdxElementId", json_string(from) },
				{ "relationshipType", json_string(type) },
				{ "relatedSpdxElement", json_string(to) }));
}

/* NULL for one that says nothing of what is in a package or an image. */
static const char *relationship_in_spdx2(const char *type)
{
	if (streq(type, "dependsOn") || streq(type, "hasOptionalDependency"))
		return "DEPENDS_ON";
	if (streq(type, "hasStaticLink"))
		return "STATIC_LINK";
	return streq(type, "contains") ? "CONTAINS" : NULL;
}

static void add_relationship(struct graph *graph, const cJSON *relationship)
{
	const char *type = json_text(relationship, "relationshipType");
	const char *from = id_of(json_get(relationship, "from"));
	const cJSON *targets = json_get(relationship, "to");
	const char *kind = relationship_in_spdx2(type);

	if (!from || strlen(from) > MAX_SHARED_TEXT_LEN)
		return;
	each_of (to, targets) {
		if (streq(type, "hasDeclaredLicense"))
			note_license(graph, &graph->declared, from, to);
		else if (streq(type, "hasConcludedLicense"))
			note_license(graph, &graph->concluded, from, to);
		else if (kind && !ends_with(id_of(to) ?: "", "NoneElement") &&
			 !ends_with(id_of(to) ?: "", "NoAssertionElement"))
			relate(graph, from, kind, id_of(to));
	}
	if (kind && streq(json_text(relationship, "completeness"), "incomplete") &&
	    !json_get(graph->document, SPDX_INCOMPLETE))
		json_add(graph->document, SPDX_INCOMPLETE, json_bool(true));
}

static bool is_collection(const cJSON *element)
{
	return strings_contain(&STRINGS("SpdxDocument", "software_Sbom", "Bom", "Bundle"),
			       type_of(element));
}

/* A document's root is usually an SBOM, whose own root is what it describes. */
static void add_roots(struct graph *graph, const cJSON *collection)
{
	each_of (root, json_get(collection, "rootElement"))
		if (!is_collection(resolve(graph, root)))
			json_append(json_array_member(graph->document, "documentDescribes"),
				    json_string(id_of(root)));
	if (!json_get(graph->document, "name"))
		json_add(graph->document, "name", json_string(json_text(collection, "name")));
	if (json_get(graph->document, "creationInfo"))
		return;
	const cJSON *creation = resolve(graph, json_get(collection, "creationInfo"));
	const char *tool =
		shared_text(resolve(graph, first_of(json_get(creation, "createdUsing"))), "name");

	json_add(graph->document, "creationInfo",
		 JSON_OBJECT(
			 { "created", json_string(json_text(creation, "created")) },
			 { "creators", JSON_ARRAY(tool ? json_stringf("Tool: %s", tool) : NULL) }));
}

static cJSON *licenses_of(const struct map *by_package, const char *id)
{
	const struct strings *list = id ? map_get(by_package, id) : NULL;
	AUTO(arena) scratch = { 0 };

	return list ? json_string(license_join(&scratch, list, "AND")) : NULL;
}

static cJSON *checksums(const cJSON *package)
{
	cJSON *list = cJSON_CreateArray();

	each_of (hash, json_get(package, "verifiedUsing"))
		if (streq(type_of(hash), "Hash"))
			json_append(list,
				    JSON_OBJECT({ "algorithm",
						  json_string(json_text(hash, "algorithm")) },
						{ "checksumValue",
						  json_string(json_text(hash, "hashValue")) }));
	return list;
}

static cJSON *package(const struct graph *graph, const cJSON *element)
{
	const char *id = id_of(element), *purl = purl_of(element), *type = type_of(element);
	const char *purpose = starts_with(type, "software_")
				      ? json_text(element, "software_primaryPurpose")
				      : "data";

	return JSON_OBJECT(
		{ "SPDXID", json_string(id) },
		{ "name", json_string(json_text(element, "name") ?: purl ?: id) },
		{ "versionInfo", json_string(json_text(element, "software_packageVersion")) },
		{ "supplier", agent(graph, json_get(element, "suppliedBy")) },
		{ "originator", agent(graph, json_get(element, "originatedBy")) },
		{ "homepage", json_string(json_text(element, "software_homePage")) },
		{ "sourceInfo", json_string(json_text(element, "software_sourceInfo")) },
		{ "summary", json_string(json_text(element, "summary")) },
		{ "comment", json_string(json_text(element, "comment")) },
		{ "licenseDeclared", licenses_of(&graph->declared, id) },
		{ "licenseConcluded", licenses_of(&graph->concluded, id) },
		{ "primaryPackagePurpose", constant(graph->arena, purpose) },
		{ "checksums", checksums(element) },
		{ "externalRefs", purl ? JSON_ARRAY(JSON_OBJECT({ "referenceType", json_string("purl") },
								{ "referenceLocator", json_string(purl) }))
				       : NULL });
}

/* An extension's own kinds of package count too, as does anything else that has a purl. */
static bool is_package(const cJSON *element)
{
	return ends_with(type_of(element), "Package") ||
	       (purl_of(element) && starts_with(type_of(element), "software_"));
}

const char *spdx3_version(struct arena *arena, const cJSON *document)
{
	each_of (context, json_get(document, "@context")) {
		const char *at = strstr(cJSON_GetStringValue(context) ?: "", CONTEXT_PREFIX);
		struct str rest = str_skip(str_from(at), at ? strlen(CONTEXT_PREFIX) : 0);

		if (at)
			return str_dup(arena, str_take_until(&rest, "/"));
	}
	return NULL;
}

bool spdx_from_spdx3(const cJSON *document, cJSON **out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct graph graph = { .arena = &scratch };
	size_t number = 1;

	each_of (element, json_get(document, "@graph") ?: document) {
		if (!*type_of(element))
			return fail(err, FAULT_INPUT, "element %zu has no \"type\"", number);
		collect(&graph, element);
		number++;
	}
	*out = graph.document = cJSON_CreateObject();
	vec_each (element, &graph.elements) {
		if (is_collection(*element))
			add_roots(&graph, *element);
		else if (json_get(*element, "relationshipType"))
			add_relationship(&graph, *element);
	}
	/* The reader is told of the other elements only so that it knows them to be there. */
	vec_each (element, &graph.elements) {
		if (is_package(*element))
			json_append(json_array_member(graph.document, "packages"),
				    package(&graph, *element));
		else if (id_of(*element))
			json_append(json_array_member(graph.document, "files"),
				    JSON_OBJECT({ "SPDXID", json_string(id_of(*element)) }));
	}
	return true;
}
