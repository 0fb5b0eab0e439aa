#include "sbom/formats/spdx.h"

#include "base/product.h"
#include "base/text/encoding.h"
#include "base/text/units.h"
#include "sbom/files.h"
#include "sbom/licenses/license.h"
#include "sbom/licenses/list.h"

#include <inttypes.h>

#define IMAGE_ID "SPDXRef-Image"
#define NO_ASSERTION "NOASSERTION"

/* Readable, and made unique by the purl's hash. */
static const char *package_id(struct arena *arena, const struct component *component)
{
	struct digest digest = digest_of(str_from(component->purl));
	char *name = arena_strdup(arena, component->name);

	for (char *at = name; *at; at++)
		if (!strchr(LETTERS DIGITS ".-", *at))
			*at = '-';
	return arena_printf(arena, "SPDXRef-Package-%s-%s-%.12s", component->ecosystem, name,
			    digest_hex(&digest).text);
}

static cJSON *checksum(const char *algorithm, const char *hex)
{
	return JSON_OBJECT({ "algorithm", json_string(algorithm) },
			   { "checksumValue", json_string(hex) });
}

static cJSON *checksums(const struct digest *digest)
{
	return digest_is_set(digest) ? JSON_ARRAY(checksum("SHA256", digest_hex(digest).text))
				     : NULL;
}

static cJSON *purl_references(const char *purl)
{
	return JSON_ARRAY(JSON_OBJECT({ "referenceCategory", json_string("PACKAGE-MANAGER") },
				      { "referenceType", json_string("purl") },
				      { "referenceLocator", json_string(purl) }));
}

static cJSON *organization(const char *name)
{
	return name ? json_stringf("Organization: %s", name) : NULL;
}

static cJSON *supplier(struct arena *arena, const struct component *component)
{
	struct contact contact = component_supplier(arena, component);

	if (!contact.name)
		return json_string(NO_ASSERTION);
	return contact.address
		       ? json_stringf("Organization: %s (%s)", contact.name, contact.address)
		       : organization(contact.name);
}

/* @lines are further facts. */
static cJSON *facts(struct arena *arena, const struct origin *origin, uint64_t size,
		    struct strings lines)
{
	if (origin)
		strings_pushf(arena, &lines, FACT_ORIGIN "=%s", origin->text);
	if (size)
		strings_pushf(arena, &lines, FACT_SIZE "=%" PRIu64, size);
	return lines.len ? json_string(strings_join(arena, &lines, "\n")) : NULL;
}

static cJSON *package_facts(struct arena *arena, const struct component *component)
{
	struct strings lines = { 0 };

	if (component->found_at && !strpbrk(component->found_at, "\r\n"))
		strings_pushf(arena, &lines, FACT_FOUND_AT "=%s", component->found_at);
	return facts(arena, component->origin, component->size, lines);
}

static cJSON *image_facts(struct arena *arena, const struct inventory *inventory)
{
	struct strings lines = { 0 };

	vec_each (gap, &inventory->gaps)
		strings_pushf(arena, &lines, FACT_GAP "=%s", gap_format(arena, gap));
	return facts(arena, NULL, inventory->size, lines);
}

static int compare_sha1s(const void *a, const void *b)
{
	return strcmp(((const struct listed_file *)a)->sha1, ((const struct listed_file *)b)->sha1);
}

/* SPDX 2.3, section 7.9. */
static cJSON *verification_code(const struct listed_files *files)
{
	AUTO(hasher) hasher = { .kind = HASH_SHA1 };
	AUTO(arena) scratch = { 0 };

	if (!files->len)
		return NULL;
	struct listed_files sorted = { .items = arena_copy(&scratch, files->items,
							   files->len * sizeof(*files->items)),
				       .len = files->len };

	vec_sort(&sorted, compare_sha1s);
	vec_each (file, &sorted)
		hasher_update(&hasher, file->sha1, strlen(file->sha1));
	return JSON_OBJECT(
		{ "packageVerificationCodeValue",
		  json_string(hex_encode(&scratch, hasher_finish_raw(&scratch, &hasher))) });
}

static cJSON *package(struct arena *arena, const struct component *component, const char *id,
		      const struct listed_files *files)
{
	/* trivy finds the source package in this sentence, word for word. */
	cJSON *source = component->source_name
				? json_stringf("built package from: %s %s", component->source_name,
					       component->source_version)
				: NULL;

	return JSON_OBJECT({ "SPDXID", json_string(id) }, { "name", json_string(component->name) },
			   { "versionInfo", json_string(component->version) },
			   { "supplier", supplier(arena, component) },
			   { "downloadLocation", json_string(NO_ASSERTION) },
			   { "filesAnalyzed", json_bool(files->len) },
			   { "packageVerificationCode", verification_code(files) },
			   { "checksums", checksums(&component->artifact.digest) },
			   { "homepage", json_string(component_homepage(component)) },
			   { "sourceInfo", source },
			   { "licenseConcluded", json_string(NO_ASSERTION) },
			   { "licenseDeclared", json_string(component->license ?: NO_ASSERTION) },
			   { "summary", json_string(component->summary) },
			   { "comment", package_facts(arena, component) },
			   { "externalRefs", purl_references(component->purl) },
			   { "primaryPackagePurpose", json_string("LIBRARY") });
}

static cJSON *image_package(struct arena *arena, const struct inventory *inventory,
			    const struct listed_files *files)
{
	return JSON_OBJECT(
		{ "SPDXID", json_string(IMAGE_ID) }, { "name", json_string(inventory->name) },
		{ "versionInfo", json_string(inventory->version) },
		{ "supplier", organization(inventory->vendor) ?: json_string(NO_ASSERTION) },
		{ "downloadLocation", json_string(NO_ASSERTION) },
		{ "filesAnalyzed", json_bool(files->len) },
		{ "packageVerificationCode", verification_code(files) },
		{ "checksums", checksums(&inventory->digest) },
		{ "comment", image_facts(arena, inventory) },
		{ "externalRefs", purl_references(inventory_purl(arena, inventory)) },
		{ "primaryPackagePurpose", json_string("CONTAINER") });
}

static cJSON *os_package(const struct inventory *inventory, const char *id)
{
	return JSON_OBJECT(
		{ "SPDXID", json_string(id) }, { "name", json_string(inventory->os.name) },
		{ "versionInfo", json_string(inventory->os.version) },
		{ "supplier", organization(inventory->os.name) }, /* a distribution is its own */
		{ "downloadLocation", json_string(NO_ASSERTION) },
		{ "filesAnalyzed", json_bool(false) },
		{ "primaryPackagePurpose", json_string("OPERATING_SYSTEM") });
}

static void relate(cJSON *relationships, const char *from, const char *type, const char *to)
{
	json_append(relationships, JSON_OBJECT({ "spdxElementId", json_string(from) },
					       { "relationshipType", json_string(type) },
					       { "relatedSpdxElement", json_string(to) }));
}

static void add_files(cJSON *list, cJSON *relationships, const char *owner,
		      const struct listed_files *files)
{
	vec_each (file, files) {
		AUTO(arena) scratch = { 0 };
		const char *id = arena_printf(&scratch, "SPDXRef-File-%zu", file->number);
		cJSON *sums = JSON_ARRAY(
			checksum("SHA1", file->sha1),
			checksum("SHA256", digest_hex(&file->entry->content.digest).text));

		json_append(list,
			    JSON_OBJECT({ "SPDXID", json_string(id) },
					{ "fileName", json_stringf(".%s", file->entry->path) },
					{ "checksums", sums },
					{ "comment", facts(&scratch, file->entry->origin, 0,
							   (struct strings){ 0 }) }));
		relate(relationships, owner, "CONTAINS", id);
	}
}

static cJSON *creation_info(const struct inventory *inventory)
{
	return JSON_OBJECT({ "created", json_string(time_format(inventory->created).text) },
			   { "creators", JSON_ARRAY(json_string("Tool: imgbuild-" IMGBUILD_VERSION),
						    organization(inventory->vendor)) },
			   { "licenseListVersion", json_string(SPDX_LIST_VERSION) });
}

static cJSON *extracted_licenses(struct arena *arena, const struct inventory *inventory)
{
	cJSON *list = cJSON_CreateArray();
	struct strings refs = { 0 };

	vec_each (component, &inventory->components) {
		const struct strings terms = license_terms(arena, component->license);

		vec_each (term, &terms)
			if (starts_with(*term, LICENSE_REF))
				strings_push(arena, &refs, *term);
	}
	strings_sort_unique(&refs);
	vec_each (ref, &refs)
		json_append(
			list,
			JSON_OBJECT(
				{ "licenseId", json_string(*ref) },
				{ "name", json_string(*ref + strlen(LICENSE_REF)) },
				{ "extractedText",
				  json_string(
					  "This name has no SPDX identifier. Each package that "
					  "declares it has the text in its own licence file.") }));
	return json_unless_empty(list);
}

cJSON *spdx_document(const struct inventory *inventory)
{
	AUTO(arena) scratch = { 0 };
	const struct file_shares shares = inventory_share_files(&scratch, inventory);
	cJSON *packages = JSON_ARRAY(image_package(&scratch, inventory, &shares.unowned));
	cJSON *relationships = cJSON_CreateArray(), *files = cJSON_CreateArray();
	const struct component *first = inventory->components.items;
	const char **ids = arena_array(&scratch, const char *, inventory->components.len);

	relate(relationships, "SPDXRef-DOCUMENT", "DESCRIBES", IMAGE_ID);
	if (inventory->os.name) {
		/* trivy knows the operating system by this prefix alone. */
		const char *id =
			arena_printf(&scratch, "SPDXRef-OperatingSystem-%s", inventory->os.name);

		json_append(packages, os_package(inventory, id));
		relate(relationships, IMAGE_ID, "CONTAINS", id);
	}
	vec_each (component, &inventory->components) {
		const char *id = ids[component - first] = package_id(&scratch, component);

		json_append(packages,
			    package(&scratch, component, id, &shares.owned[component - first]));
		relate(relationships, IMAGE_ID, "CONTAINS", id);
		if (component->requested)
			relate(relationships, IMAGE_ID, "DEPENDS_ON", id);
		add_files(files, relationships, id, &shares.owned[component - first]);
	}
	add_files(files, relationships, IMAGE_ID, &shares.unowned);
	vec_each (component, &inventory->components)
		vec_each (purl, &component->depends_on)
			relate(relationships, ids[component - first], "DEPENDS_ON",
			       ids[inventory_find(inventory, *purl) - first]);

	return JSON_OBJECT(
		{ "spdxVersion", json_string("SPDX-2.3") },
		{ "dataLicense", json_string("CC0-1.0") },
		{ "SPDXID", json_string("SPDXRef-DOCUMENT") },
		{ "name", json_stringf("%s:%s", inventory->name, inventory->version) },
		{ "documentNamespace",
		  json_stringf("urn:imgbuild:spdx:%s%s", digest_name(&inventory->digest).text,
			       inventory->files.len ? ":files" : "") },
		{ "creationInfo", creation_info(inventory) }, { "packages", packages },
		{ "files", json_unless_empty(files) },
		{ "hasExtractedLicensingInfos", extracted_licenses(&scratch, inventory) },
		{ "relationships", relationships });
}
