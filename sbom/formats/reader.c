#include "sbom/formats/reader.h"

#include "base/text/encoding.h"
#include "sbom/formats/reading.h"
#include "sbom/formats/translate.h"
#include "sbom/licenses/license.h"

/* A bundle holds an envelope, which holds a statement, which holds the SBOM. */
#define MOST_WRAPPINGS 6

static bool refuse(const char *format, struct error *err)
{
	fail(err, FAULT_INPUT, "this is %s, which imgbuild does not read", format);
	return fail_hint(err, "give SPDX 2.2 or 2.3 as JSON or tag-value, SPDX 3.0 as JSON-LD, or "
			      "CycloneDX up to 1.7 as JSON or XML");
}

/* Parses whichever syntax @text is in. */
static bool parse_text(struct str text, cJSON **out, struct error *err)
{
	struct str start = str_trim(text);

	if (str_eat_prefix(&start, "<")) {
		if (str_contains(text, CYCLONEDX_NAMESPACE))
			return cyclonedx_from_xml(str_trim(text), out, err);
		return refuse(str_contains(text, "SoftwareIdentity") ? "a SWID tag"
			      : str_contains(text, "spdx")	     ? "SPDX as XML or RDF"
								     : "XML",
			      err);
	}
	bool is_json = str_eat_prefix(&start, "{") || str_eat_prefix(&start, "[");

	if (!is_json && str_contains(text, "SPDXVersion:"))
		return spdx_from_tag_value(text, out, err);
	if (!is_json && str_contains(text, "spdxVersion:"))
		return refuse("SPDX YAML", err);
	return json_parse(text, out, err);
}

static const char *other_json_format(struct arena *arena, const cJSON *document)
{
	if (json_get(document, "@graph"))
		return "JSON-LD without SPDX 3's \"@context\"";
	if (json_get(document, "artifacts") && json_get(document, "descriptor"))
		return "syft's own JSON";
	if (json_get(document, "SchemaVersion") && json_get(document, "ArtifactName"))
		return "trivy's own JSON";
	if (json_get(document, "lockfileVersion"))
		return "an npm package-lock.json";
	if (json_text(document, "predicateType"))
		return arena_printf(arena, "a statement of type %s",
				    json_text(document, "predicateType"));
	return "JSON with neither \"spdxVersion\" nor \"bomFormat\"";
}

enum family {
	FAMILY_NONE,
	FAMILY_SPDX_2,
	FAMILY_SPDX_3,
	FAMILY_CYCLONEDX,
	FAMILY_SEVERAL,
};

static enum family family_of(const cJSON *document)
{
	AUTO(arena) scratch = { 0 };
	bool is_spdx_2 = json_text(document, "spdxVersion"),
	     is_spdx_3 = spdx3_version(&scratch, document);
	bool is_cyclonedx = streq(json_text(document, "bomFormat"), "CycloneDX");

	if (is_spdx_2 + is_spdx_3 + is_cyclonedx > 1)
		return FAMILY_SEVERAL;
	if (is_spdx_2 || is_spdx_3)
		return is_spdx_2 ? FAMILY_SPDX_2 : FAMILY_SPDX_3;
	return is_cyclonedx ? FAMILY_CYCLONEDX : FAMILY_NONE;
}

static const char *format_name(struct arena *arena, const cJSON *document, enum family family)
{
	struct str version =
		str_from(json_text(document, "spdxVersion") ?: spdx3_version(arena, document));

	if (family == FAMILY_CYCLONEDX)
		return arena_printf(arena, "CycloneDX %s",
				    json_text(document, "specVersion") ?: "without a version");
	str_eat_prefix(&version, "SPDX-");
	return arena_printf(arena, "SPDX %.*s", STR_ARG(version));
}

static bool is_known(const char *format, enum family family)
{
	if (family == FAMILY_SPDX_3)
		return strings_contain(&STRINGS("SPDX 3.0", "SPDX 3.0.0", "SPDX 3.0.1"), format);
	return strings_contain(&STRINGS("SPDX 2.2", "SPDX 2.3", "CycloneDX 1.0", "CycloneDX 1.1",
					"CycloneDX 1.2", "CycloneDX 1.3", "CycloneDX 1.4",
					"CycloneDX 1.5", "CycloneDX 1.6", "CycloneDX 1.7"),
			       format);
}

/* A package may be listed once for each place, and settling keeps one. All their licences apply. */
static void settle_with_all_licenses(struct arena *arena, struct inventory *inventory)
{
	AUTO(arena) scratch = { 0 };
	struct map by_purl = { 0 };

	vec_each (component, &inventory->components) {
		struct strings *licenses =
			map_get(&by_purl, component->purl) ?: arena_new(&scratch, struct strings);

		map_put(&scratch, &by_purl, component->purl, licenses);
		if (component->license)
			strings_push(&scratch, licenses, component->license);
	}
	inventory_settle(arena, inventory);
	vec_each (component, &inventory->components)
		component->license = license_join(arena, map_get(&by_purl, component->purl), "AND");
}

static bool read_format(struct arena *arena, const cJSON *document, struct inventory *out,
			struct error *err)
{
	AUTO(reading) reading = { .arena = arena, .inventory = out };
	enum family family = family_of(document);
	AUTO_JSON translated = NULL;

	/* Either choice would leave the other's packages unread. */
	if (family == FAMILY_SEVERAL)
		return refuse("JSON that claims to be in two SBOM formats at once", err);
	*out = (struct inventory){ .format = format_name(arena, document, family) };
	if (!is_known(out->format, family))
		return refuse(out->format, err);
	if (family == FAMILY_SPDX_3 && !spdx_from_spdx3(document, &translated, err))
		return fail_within(err, "%s", out->format);
	bool is_read = family == FAMILY_CYCLONEDX
			       ? cyclonedx_read(&reading, document, err)
			       : spdx_read(&reading, translated ?: document, err);

	return is_read || fail_within(err, "%s", out->format);
}

static bool unwrap(struct arena *arena, const cJSON *document, int depth, struct inventory *out,
		   struct error *err);

static bool unwrap_text(struct arena *arena, struct str text, int depth, struct inventory *out,
			struct error *err)
{
	AUTO_JSON document = NULL;

	return parse_text(text, &document, err) && unwrap(arena, document, depth, out, err);
}

static bool unwrap(struct arena *arena, const cJSON *document, int depth, struct inventory *out,
		   struct error *err)
{
	const cJSON *envelope = json_get(document, "dsseEnvelope");
	const cJSON *predicate = json_get(document, "predicate");
	const char *payload = json_text(document, "payload");
	AUTO(arena) scratch = { 0 };
	struct str decoded;

	if (depth > MOST_WRAPPINGS)
		return fail(err, FAULT_INPUT, "the document is wrapped more than %d times",
			    MOST_WRAPPINGS);
	if (family_of(document))
		return read_format(arena, document, out, err);
	if (family_of(json_get(document, "sbom"))) /* as GitHub's API answers */
		return read_format(arena, json_get(document, "sbom"), out, err);
	if (envelope)
		return unwrap(arena, envelope, depth + 1, out, err);
	if (payload && !base64_decode(&scratch, str_from(payload), &decoded))
		return fail(err, FAULT_INPUT, "the envelope's payload is not base64");
	if (payload)
		return unwrap_text(arena, decoded, depth + 1, out, err);
	/* cosign 1 put the document under "Data", and carries one that is not JSON as a string. */
	predicate = json_get(predicate, "Data") ?: predicate;
	if (predicate && cJSON_IsString(predicate))
		return unwrap_text(arena, str_from(predicate->valuestring), depth + 1, out, err);
	if (family_of(predicate))
		return read_format(arena, predicate, out, err);
	return refuse(other_json_format(&scratch, document), err);
}

bool sbom_parse(struct arena *arena, struct str text, struct inventory *out, struct error *err)
{
	if (!unwrap_text(arena, text, 0, out, err))
		return false;
	settle_with_all_licenses(arena, out); /* once the JSON has been freed */
	return true;
}
