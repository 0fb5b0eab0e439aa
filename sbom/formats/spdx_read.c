#include "base/text/units.h"
#include "sbom/formats/reading.h"

/* SPDX spells "not stated" as a word. */
static const char *stated(const cJSON *object, const char *key)
{
	const char *text = json_text(object, key);

	return streq(text, "NOASSERTION") || streq(text, "NONE") ? NULL : text;
}

static const char *find_purl(const cJSON *package)
{
	json_each (reference, json_get(package, "externalRefs"))
		if (streq(json_text(reference, "referenceType"), "purl"))
			return json_text(reference, "referenceLocator");
	return NULL;
}

/* "Organization: NAME (ADDRESS)" becomes "NAME <ADDRESS>". */
static const char *supplier(struct arena *arena, const cJSON *package)
{
	struct str text = str_from(stated(package, "supplier") ?: stated(package, "originator"));
	struct str kind;

	if (!str_cut(text, ':', &kind, &text))
		return NULL;
	char *name = str_dup(arena, str_trim(text)), *address = strrchr(name, '(');

	if (address && strchr(address, '@') && ends_with(address, ")")) {
		address[0] = '<';
		address[strlen(address) - 1] = '>';
	}
	return name;
}

static const char *fact(struct arena *arena, const cJSON *package, const char *name)
{
	struct str rest = str_from(json_text(package, "comment"));

	for (struct str line; str_next_line(&rest, &line);)
		if (str_eat_prefix(&line, name) && str_eat_prefix(&line, "="))
			return str_dup(arena, line);
	return NULL;
}

static struct component describe(struct reading *reading, const cJSON *package)
{
	struct arena *scratch = &reading->scratch;
	struct str source = str_from(json_text(package, "sourceInfo")), word;
	struct component component = {
		.name = json_text(package, "name"),
		.version = stated(package, "versionInfo"),
		.purl = find_purl(package),
		.supplier = supplier(scratch, package),
		.homepage = stated(package, "homepage"),
		.summary = json_text(package, "summary"),
		.license =
			stated(package, "licenseDeclared") ?: stated(package, "licenseConcluded"),
		.origin = origin_parse(fact(scratch, package, FACT_ORIGIN)),
		.found_at = fact(scratch, package, FACT_FOUND_AT),
		.size = reading_size(fact(scratch, package, FACT_SIZE)),
	};

	if (str_eat_prefix(&source, "built package from: ") && str_next_word(&source, &word)) {
		component.source_name = str_dup(scratch, word);
		if (str_next_word(&source, &word))
			component.source_version = str_dup(scratch, word);
	}
	json_each (checksum, json_get(package, "checksums"))
		reading_note_hash(reading, &component, json_text(checksum, "algorithm"),
				  json_text(checksum, "checksumValue"));
	return component;
}

/* The one element that the document describes, or NULL if there are none or several. */
static const char *find_described(struct arena *arena, const cJSON *document)
{
	struct strings described = { 0 };

	json_copy_strings(arena, json_get(document, "documentDescribes"), &described);
	json_each (relationship, json_get(document, "relationships"))
		if (streq(json_text(relationship, "relationshipType"), "DESCRIBES"))
			strings_push(arena, &described,
				     json_text(relationship, "relatedSpdxElement") ?: "");
	strings_sort_unique(&described);
	return described.len == 1 ? described.items[0] : NULL;
}

static void add_package(struct reading *reading, const cJSON *package, const char *described)
{
	const char *id = json_text(package, "SPDXID") ?: "";
	const char *purpose = json_text(package, "primaryPackagePurpose");
	struct component component = describe(reading, package);

	for (struct str line, rest = str_from(json_text(package, "comment"));
	     str_next_line(&rest, &line);)
		if (str_eat_prefix(&line, FACT_GAP "="))
			reading_add_gap(reading, line);
	/* A described package with a purl of some ecosystem can have advisories, so it stays. */
	if (streq(id, described) && (!component.purl || streq(purpose, "CONTAINER") ||
				     starts_with(component.purl, "pkg:oci/"))) {
		reading_set_root(reading, id, &component);
	} else if (starts_with(id, "SPDXRef-OperatingSystem") ||
		   streq(purpose, "OPERATING_SYSTEM") || streq(purpose, "OPERATING-SYSTEM")) {
		reading->inventory->os.name = arena_strdup(reading->arena, component.name);
		reading->inventory->os.version = arena_strdup(reading->arena, component.version);
	} else if (component.purl || component.version || !streq(purpose, "APPLICATION")) {
		reading_add(reading, id, &component);
	}
}

static void add_relationship(struct reading *reading, const cJSON *relationship)
{
	const char *type = json_text(relationship, "relationshipType") ?: "";
	const char *element = json_text(relationship, "spdxElementId");
	const char *related = json_text(relationship, "relatedSpdxElement");

	if (streq(type, "DEPENDS_ON"))
		reading_link(reading, element, related);
	else if (ends_with(type, "DEPENDENCY_OF"))
		reading_link(reading, related, element);
}

bool spdx_read(struct reading *reading, const cJSON *document, struct error *err)
{
	const cJSON *packages = json_get(document, "packages");
	const cJSON *creation = json_get(document, "creationInfo");
	const char *described = find_described(&reading->scratch, document), *name;
	size_t number = 1;

	if (packages && !cJSON_IsNull(packages) &&
	    !json_need_array(document, "packages", &packages, err))
		return false;
	reading->inventory->name = arena_strdup(reading->arena, json_text(document, "name"));
	time_parse(json_text(creation, "created") ?: "", &reading->inventory->created);
	json_each (creator, json_get(creation, "creators"))
		if (cJSON_IsString(creator) && starts_with(creator->valuestring, "Tool:"))
			reading_set_tool(reading, creator->valuestring + strlen("Tool:"));
	json_each (package, packages) {
		if (!json_need_text(package, "name", &name, err))
			return fail_within(err, "package %zu", number);
		add_package(reading, package, described);
		number++;
	}
	json_each (relationship, json_get(document, "relationships"))
		add_relationship(reading, relationship);
	return true;
}
