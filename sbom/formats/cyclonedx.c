#include "sbom/formats/cyclonedx.h"

#include "base/product.h"
#include "base/text/units.h"
#include "sbom/files.h"

#include <inttypes.h>

/* From the image's digest, in place of a random one. */
static cJSON *serial_number(const struct inventory *inventory)
{
	struct digest bits = inventory->digest;

	bits.bytes[15] ^= inventory->files.len > 0; /* the same image, but another document */
	return json_stringf("urn:uuid:%s", digest_uuid(bits).text);
}

static cJSON *hashes(const struct digest *digest)
{
	if (!digest_is_set(digest))
		return NULL;
	return JSON_ARRAY(
		JSON_OBJECT({ "alg", json_string("SHA-256") }, { "content", json_hex(digest) }));
}

static cJSON *supplier(struct arena *arena, const struct component *component)
{
	struct contact contact = component_supplier(arena, component);

	if (!contact.name)
		return NULL;
	return JSON_OBJECT(
		{ "name", json_string(contact.name) },
		{ "contact", contact.address ? JSON_ARRAY(JSON_OBJECT(
						       { "email", json_string(contact.address) }))
					     : NULL });
}

static cJSON *property(const char *name, const char *value)
{
	return value ? JSON_OBJECT({ "name", json_string(name) }, { "value", json_string(value) })
		     : NULL;
}

static cJSON *size_property(struct arena *arena, uint64_t size)
{
	return size ? property(FACT_SIZE, arena_printf(arena, "%" PRIu64, size)) : NULL;
}

static cJSON *with_files(cJSON *components, const struct listed_files *files)
{
	vec_each (file, files)
		json_append(
			components,
			JSON_OBJECT({ "type", json_string("file") },
				    { "bom-ref", json_stringf("file-%zu", file->number) },
				    { "name", json_string(file->entry->path) },
				    { "hashes", hashes(&file->entry->content.digest) },
				    { "properties",
				      JSON_ARRAY(property(FACT_ORIGIN,
							  origin_text(file->entry->origin))) }));
	return components;
}

static cJSON *library(struct arena *arena, const struct component *component,
		      const struct listed_files *files)
{
	cJSON *licenses = NULL, *references = NULL;

	if (component->license)
		licenses =
			JSON_ARRAY(JSON_OBJECT({ "expression", json_string(component->license) }));
	if (component_homepage(component))
		references = JSON_ARRAY(JSON_OBJECT({ "type", json_string("website") },
						    { "url", json_string(component->homepage) }));
	/* trivy matches advisories by these two properties, and ignores the purl's "upstream". */
	cJSON *properties =
		JSON_ARRAY(property("aquasecurity:trivy:SrcName", component->source_name),
			   property("aquasecurity:trivy:SrcVersion", component->source_version),
			   property(FACT_ORIGIN, origin_text(component->origin)),
			   property(FACT_FOUND_AT, component->found_at),
			   size_property(arena, component->size));

	return JSON_OBJECT(
		{ "type", json_string("library") }, { "bom-ref", json_string(component->purl) },
		{ "supplier", supplier(arena, component) },
		{ "name", json_string(component->name) },
		{ "version", json_string(component->version) },
		{ "description", json_string(component->summary) },
		{ "hashes", hashes(&component->artifact.digest) }, { "licenses", licenses },
		{ "purl", json_string(component->purl) }, { "externalReferences", references },
		{ "properties", json_unless_empty(properties) },
		{ "components", json_unless_empty(with_files(cJSON_CreateArray(), files)) });
}

static cJSON *named(const char *name)
{
	return name ? JSON_OBJECT({ "name", json_string(name) }) : NULL;
}

static cJSON *image_properties(struct arena *arena, const struct inventory *inventory)
{
	cJSON *properties = JSON_ARRAY(size_property(arena, inventory->size));

	vec_each (gap, &inventory->gaps)
		json_append(properties, property(FACT_GAP, gap_format(arena, gap)));
	return json_unless_empty(properties);
}

static cJSON *metadata(struct arena *arena, const struct inventory *inventory, const char *purl)
{
	cJSON *tool = JSON_OBJECT({ "type", json_string("application") },
				  { "name", json_string("imgbuild") },
				  { "version", json_string(IMGBUILD_VERSION) });
	cJSON *image = JSON_OBJECT(
		{ "type", json_string("container") }, { "bom-ref", json_string(purl) },
		{ "supplier", named(inventory->vendor) }, { "name", json_string(inventory->name) },
		{ "version", json_string(inventory->version) },
		{ "hashes", hashes(&inventory->digest) }, { "purl", json_string(purl) },
		{ "properties", image_properties(arena, inventory) });

	return JSON_OBJECT(
		{ "timestamp", json_string(time_format(inventory->created).text) },
		{ "lifecycles", JSON_ARRAY(JSON_OBJECT({ "phase", json_string("build") })) },
		{ "tools", JSON_OBJECT({ "components", JSON_ARRAY(tool) }) },
		{ "authors", JSON_ARRAY(named(inventory->vendor ?: "imgbuild")) },
		{ "component", image });
}

static cJSON *dependency(const char *ref, const struct strings *depends_on)
{
	return JSON_OBJECT({ "ref", json_string(ref) }, { "dependsOn", json_strings(depends_on) });
}

cJSON *cyclonedx_document(const struct inventory *inventory)
{
	AUTO(arena) scratch = { 0 };
	const char *purl = inventory_purl(&scratch, inventory);
	cJSON *components = cJSON_CreateArray(), *dependencies = cJSON_CreateArray();
	const struct file_shares shares = inventory_share_files(&scratch, inventory);
	struct strings requested = { 0 };

	if (inventory->os.name)
		json_append(components,
			    JSON_OBJECT({ "type", json_string("operating-system") },
					{ "bom-ref", json_string("os") },
					{ "supplier", named(inventory->os.name) },
					{ "name", json_string(inventory->os.name) },
					{ "version", json_string(inventory->os.version) }));
	vec_each (component, &inventory->components) {
		json_append(components,
			    library(&scratch, component,
				    &shares.owned[component - inventory->components.items]));
		json_append(dependencies, dependency(component->purl, &component->depends_on));
		if (component->requested)
			strings_push(&scratch, &requested, component->purl);
	}
	json_append(dependencies, dependency(purl, &requested));
	return JSON_OBJECT({ "bomFormat", json_string("CycloneDX") },
			   { "specVersion", json_string("1.6") },
			   { "serialNumber", serial_number(inventory) }, { "version", json_int(1) },
			   { "metadata", metadata(&scratch, inventory, purl) },
			   { "components", with_files(components, &shares.unowned) },
			   { "dependencies", dependencies });
}
