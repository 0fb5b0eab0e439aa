#include "base/text/units.h"
#include "sbom/formats/reading.h"
#include "sbom/licenses/license.h"
#include "sbom/packages/table.h"

#define TRIVY "aquasecurity:trivy:"

static const char *property(const cJSON *component, const char *name)
{
	json_each (item, json_get(component, "properties"))
		if (streq(json_text(item, "name"), name))
			return json_text(item, "value");
	return NULL;
}

/* trivy splits a Debian version into three properties. */
static const char *source_version(struct arena *arena, const cJSON *component)
{
	const char *version = property(component, TRIVY "SrcVersion");
	const char *epoch = property(component, TRIVY "SrcEpoch");
	const char *release = property(component, TRIVY "SrcRelease");

	if (version && epoch)
		version = arena_printf(arena, "%s:%s", epoch, version);
	return version && release ? arena_printf(arena, "%s-%s", version, release) : version;
}

/* All of a list's licences apply. */
static const char *license(struct arena *arena, const cJSON *component)
{
	struct strings parts = { 0 };

	json_each (choice, json_get(component, "licenses")) {
		const cJSON *one = json_get(choice, "license");
		const char *text = json_text(choice, "expression") ?: json_text(one, "id");
		const char *valid = text ? license_expression(arena, str_from(text))
					 : license_of_name_or_url(arena, json_text(one, "name"),
								  json_text(one, "url"));

		if (valid)
			strings_push(arena, &parts, valid);
	}
	return license_join(arena, &parts, "AND");
}

static const char *supplier(struct arena *arena, const cJSON *component)
{
	const cJSON *entity = json_get(component, "supplier");
	const char *name = json_text(entity, "name");
	const char *address = json_text(json_first(json_get(entity, "contact")), "email");

	if (!name || !*name)
		return json_text(component, "publisher") ?: json_text(component, "author");
	return address ? arena_printf(arena, "%s <%s>", name, address) : name;
}

static struct component describe(struct reading *reading, const cJSON *json)
{
	struct arena *scratch = &reading->scratch;
	const char *group = json_text(json, "group"), *name = json_text(json, "name");
	struct component component = {
		.name = group && *group && name ? arena_printf(scratch, "%s/%s", group, name)
						: name,
		.version = json_text(json, "version"),
		.version_range = json_text(json, "versionRange"),
		.purl = json_text(json, "purl"),
		.source_name = property(json, TRIVY "SrcName"),
		.source_version = source_version(scratch, json),
		.supplier = supplier(scratch, json),
		.summary = json_text(json, "description"),
		.license = license(scratch, json),
		.origin = origin_parse(property(json, FACT_ORIGIN)),
		.found_at = property(json, FACT_FOUND_AT),
		.size = reading_size(property(json, FACT_SIZE)),
	};

	json_each (hash, json_get(json, "hashes"))
		reading_note_hash(reading, &component, json_text(hash, "alg"),
				  json_text(hash, "content"));
	json_each (reference, json_get(json, "externalReferences"))
		if (streq(json_text(reference, "type"), "website"))
			component.homepage = json_text(reference, "url");
	return component;
}

/* trivy lists each lock file that it read as an application, which is no package. */
static bool is_file(const cJSON *json)
{
	const char *type = json_text(json, "type");

	return streq(type, "file") || (streq(type, "application") && !json_text(json, "version") &&
				       property(json, TRIVY "Type"));
}

/* No package manager installs these, so they are not missing a purl. */
static bool is_unpackaged(const cJSON *json)
{
	return strings_contain(&STRINGS("container", "cryptographic-asset", "data", "device",
					"machine-learning-model"),
			       json_text(json, "type") ?: "");
}

static void add_component(struct reading *reading, const cJSON *json)
{
	const char *id = json_text(json, "bom-ref");
	bool is_os = streq(json_text(json, "type"), "operating-system");

	reading_define(reading, id);
	if (is_file(json) && !json_text(json, "purl"))
		return;
	struct component component = describe(reading, json);

	component.ecosystem = is_unpackaged(json) ? "generic" : NULL;
	if (is_os && !reading_is_package_purl(component.purl))
		reading_set_os(reading, &component);
	else
		reading_add(reading, id, &component);
	json_each (reference, json_get(json, "externalReferences"))
		if (streq(json_text(reference, "type"), "bom"))
			reading_expect(reading, json_text(reference, "url"));
}

/* Components nest. */
static bool add_components(struct reading *reading, const cJSON *parent, struct error *err)
{
	const cJSON *list = json_get(parent, "components");
	const char *name;
	size_t number = 1;

	if (list && !cJSON_IsNull(list) && !json_need_array(parent, "components", &list, err))
		return false;
	json_each (json, list) {
		if (!json_need_text(json, "name", &name, err) ||
		    !add_components(reading, json, err))
			return fail_within(err, "component %zu", number);
		add_component(reading, json);
		number++;
	}
	return true;
}

static void define_services(struct reading *reading, const cJSON *parent)
{
	json_each (service, json_get(parent, "services")) {
		reading_define(reading, json_text(service, "bom-ref"));
		define_services(reading, service);
	}
}

static void add_dependencies(struct reading *reading, const cJSON *document)
{
	json_each (dependency, json_get(document, "dependencies"))
		json_each (needed, json_get(dependency, "dependsOn")) {
			reading_link(reading, json_text(dependency, "ref"),
				     cJSON_GetStringValue(needed));
			reading_expect(reading, cJSON_GetStringValue(needed));
		}
}

static bool admits_to_being_incomplete(const cJSON *document)
{
	json_each (composition, json_get(document, "compositions"))
		if (starts_with(json_text(composition, "aggregate") ?: "", "incomplete"))
			return true;
	return false;
}

/* What a document describes may be one, and then can have advisories of its own. */
static bool is_released_package(const struct component *root)
{
	AUTO(arena) scratch = { 0 };

	return root->name && reading_is_package_purl(root->purl) &&
	       (root->version || purl_parts(&scratch, root->purl).version);
}

bool cyclonedx_read(struct reading *reading, const cJSON *document, struct error *err)
{
	const cJSON *metadata = json_get(document, "metadata");
	const cJSON *root = json_get(metadata, "component"), *tools = json_get(metadata, "tools");
	struct component whole = describe(reading, root);

	reading_set_root(reading, json_text(root, "bom-ref"), &whole);
	json_each (item, json_get(root, "properties"))
		if (streq(json_text(item, "name"), FACT_GAP))
			reading_add_gap(reading, str_from(json_text(item, "value")));
	time_parse(json_text(metadata, "timestamp") ?: "", &reading->inventory->created);
	json_each (tool, json_get(tools, "components") ?: tools) /* a plain list before 1.5 */
		reading_set_tool(reading, json_text(tool, "name"));
	reading_reserve(reading, json_get(document, "components"));
	if (!add_components(reading, root, err) || !add_components(reading, document, err))
		return false;
	if (is_released_package(&whole))
		reading_add(reading, reading->root, &whole);
	reading_define(reading, reading->root);
	define_services(reading, document);
	add_dependencies(reading, document);
	if (admits_to_being_incomplete(document))
		reading_note_partial(reading, "it says that it is incomplete");
	reading_finish(reading, json_get(document, "components"));
	return true;
}
