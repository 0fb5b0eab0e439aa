#include "base/memory/buf.h"
#include "base/text/units.h"
#include "sbom/formats/reading.h"
#include "sbom/formats/translate.h"
#include "sbom/licenses/license.h"

/* SPDX spells "not stated" as a word. */
static const char *stated(const cJSON *object, const char *key)
{
	const char *text = json_text(object, key);

	return streq(text, "NOASSERTION") || streq(text, "NONE") ? NULL : text;
}

/* A package may have one purl for its repository and another for its registry. */
static const char *find_purl(const cJSON *package)
{
	const char *first = NULL;

	json_each (reference, json_get(package, "externalRefs")) {
		const char *type = json_text(reference, "referenceType") ?: "";
		const char *purl = json_text(reference, "referenceLocator");

		if (!streq(type, "purl") && !ends_with(type, "/references/purl"))
			continue;
		if (reading_is_package_purl(purl))
			return purl;
		first = first ?: purl;
	}
	return first;
}

/* "LicenseRef-1" says nothing, but the document may give it a name. imgbuild's are their names. */
static void learn_license_names(struct reading *reading, const cJSON *document)
{
	if (streq(reading->inventory->tool, "imgbuild"))
		return;
	json_each (license, json_get(document, "hasExtractedLicensingInfos")) {
		const char *id = json_text(license, "licenseId"), *name = stated(license, "name");

		if (id && name && strlen(name) <= LICENSE_REF_MAX_LEN)
			map_put(&reading->scratch, &reading->license_names, id,
				license_expression(&reading->scratch, str_from(name)));
	}
}

static const char *license(struct reading *reading, const cJSON *package)
{
	const char *text =
		stated(package, "licenseDeclared") ?: stated(package, "licenseConcluded");
	struct str rest = str_from(text);
	AUTO(buf) named = { 0 };

	while (rest.len) {
		struct str word = str_take_until(&rest, BLANKS "()");
		const char *name = map_get_str(&reading->license_names, word);

		buf_put_str(&named,
			    name ? str_from(license_grouped(&reading->scratch, name)) : word);
		buf_put_str(&named, str_take(&rest, BLANKS "()"));
	}
	return buf_keep(&reading->scratch, &named).ptr;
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
		.license = license(reading, package),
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
	json_each (relationship, json_get(document, "relationships")) {
		const char *type = json_text(relationship, "relationshipType");

		if (streq(type, "DESCRIBES"))
			strings_push(arena, &described,
				     json_text(relationship, "relatedSpdxElement") ?: "");
		else if (streq(type, "DESCRIBED_BY"))
			strings_push(arena, &described,
				     json_text(relationship, "spdxElementId") ?: "");
	}
	strings_sort_unique(&described);
	return described.len == 1 ? described.items[0] : NULL;
}

static bool has_purpose(const cJSON *package, struct strings purposes)
{
	return strings_contain(&purposes, json_text(package, "primaryPackagePurpose") ?: "");
}

/* Whether the described package is only a holder for the others, such as an image or a folder. */
static bool is_holder(const cJSON *package, const char *purl, bool is_alone)
{
	if (reading_is_package_purl(purl))
		return false;
	if (has_purpose(package, STRINGS("CONTAINER", "FILE")) ||
	    starts_with(purl ?: "", "pkg:oci/"))
		return true;
	/* With nothing beside it, it is itself what there is to examine. */
	return !purl && !is_alone;
}

/* trivy lists each lock file that it read as an application, which is no package. */
static bool is_lock_file(const char *id, const struct component *component)
{
	return starts_with(id, "SPDXRef-Application-") && !component->purl && !component->version;
}

static void add_package(struct reading *reading, const cJSON *package, const char *described,
			bool is_alone)
{
	const char *id = json_text(package, "SPDXID") ?: "";
	struct component component = describe(reading, package);
	bool is_os = starts_with(id, "SPDXRef-OperatingSystem") ||
		     has_purpose(package, STRINGS("OPERATING_SYSTEM", "OPERATING-SYSTEM"));

	for (struct str line, rest = str_from(json_text(package, "comment"));
	     str_next_line(&rest, &line);)
		if (str_eat_prefix(&line, FACT_GAP "="))
			reading_add_gap(reading, line);
	/* No package manager installs these, so they are not missing a purl. */
	if (has_purpose(package, STRINGS("CONTAINER", "DATA", "DEVICE", "FILE", "MODEL")))
		component.ecosystem = "generic";
	reading_define(reading, id);
	if (!reading->root && streq(id, described) && is_holder(package, component.purl, is_alone))
		reading_set_root(reading, id, &component);
	else if (is_os && !reading_is_package_purl(component.purl))
		reading_set_os(reading, &component);
	else if (!is_lock_file(id, &component))
		reading_add(reading, id, &component);
}

/* Some tools relate a package to files that they were told to leave out. */
static void expect(struct reading *reading, const char *id)
{
	if (id && !streq(id, "NONE") && !streq(id, "NOASSERTION") && !strstr(id, "SPDXRef-File-"))
		reading_expect(reading, id);
}

static void add_relationship(struct reading *reading, const cJSON *relationship)
{
	const char *type = json_text(relationship, "relationshipType") ?: "";
	const char *element = json_text(relationship, "spdxElementId");
	const char *related = json_text(relationship, "relatedSpdxElement");

	if (streq(type, "DEPENDS_ON")) {
		reading_link(reading, element, related);
		expect(reading, related);
	} else if (ends_with(type, "DEPENDENCY_OF")) {
		reading_link(reading, related, element);
		expect(reading, element);
	} else if (strings_contain(&STRINGS("CONTAINS", "DESCRIBES", "STATIC_LINK"), type)) {
		expect(reading, related);
	}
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
	learn_license_names(reading, document);
	reading_reserve(reading, packages);
	json_each (package, packages) {
		if (!json_need_text(package, "name", &name, err))
			return fail_within(err, "package %zu", number);
		add_package(reading, package, described, number == 1 && !package->next);
		number++;
	}
	reading_define(reading, json_text(document, "SPDXID"));
	json_each (file, json_get(document, "files"))
		reading_define(reading, json_text(file, "SPDXID"));
	json_each (snippet, json_get(document, "snippets"))
		reading_define(reading, json_text(snippet, "SPDXID"));
	json_each (id, json_get(document, "documentDescribes"))
		expect(reading, cJSON_GetStringValue(id));
	json_each (relationship, json_get(document, "relationships"))
		add_relationship(reading, relationship);
	if (json_get(document, SPDX_INCOMPLETE))
		reading_note_partial(reading, "it says that it is incomplete");
	reading_finish(reading, packages);
	return true;
}
