#include "sbom/formats/reader.h"

#include "base/text/encoding.h"
#include "sbom/formats/reading.h"

/* A bundle holds an envelope, which holds a statement, which holds the SBOM. */
#define MOST_WRAPPINGS 6

static bool refuse(const char *format, struct error *err)
{
	fail(err, FAULT_INPUT, "this is %s, which imgbuild does not read", format);
	return fail_hint(err, "give SPDX 2.2 or 2.3, or CycloneDX 1.2 to 1.7, as JSON");
}

static const char *other_text_format(struct str text)
{
	if (text.len && *text.ptr == '<')
		return str_contains(text, "cyclonedx.org/schema") ? "CycloneDX XML"
		       : str_contains(text, "SoftwareIdentity")	  ? "a SWID tag"
		       : str_contains(text, "spdx")		  ? "SPDX as XML or RDF"
								  : "XML";
	if (text.len && strchr("{[", *text.ptr))
		return NULL;
	return str_contains(text, "SPDXVersion:")   ? "SPDX tag-value"
	       : str_contains(text, "spdxVersion:") ? "SPDX YAML"
						    : NULL;
}

static const char *other_json_format(struct arena *arena, const cJSON *document)
{
	if (json_get(document, "@graph"))
		return "SPDX 3 JSON-LD";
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

static bool read_format(struct arena *arena, const cJSON *document, struct inventory *out,
			struct error *err)
{
	AUTO(reading) reading = { arena, out };
	const char *spdx = json_text(document, "spdxVersion");
	const char *version = json_text(document, "specVersion") ?: "without a version";
	const struct strings known =
		STRINGS("SPDX 2.2", "SPDX 2.3", "CycloneDX 1.2", "CycloneDX 1.3", "CycloneDX 1.4",
			"CycloneDX 1.5", "CycloneDX 1.6", "CycloneDX 1.7");

	*out = (struct inventory){ 0 };
	out->format = spdx ? arena_printf(arena, "SPDX %s",
					  spdx + (starts_with(spdx, "SPDX-") ? strlen("SPDX-") : 0))
			   : arena_printf(arena, "CycloneDX %s", version);
	if (!strings_contain(&known, out->format))
		return refuse(out->format, err);
	if (!(spdx ? spdx_read : cyclonedx_read)(&reading, document, err))
		return fail_within(err, "%s", out->format);
	inventory_settle(arena, out);
	return true;
}

static bool is_sbom(const cJSON *document)
{
	return json_text(document, "spdxVersion") ||
	       streq(json_text(document, "bomFormat"), "CycloneDX");
}

static bool unwrap(struct arena *arena, const cJSON *document, int depth, struct inventory *out,
		   struct error *err);

static bool unwrap_text(struct arena *arena, struct str text, int depth, struct inventory *out,
			struct error *err)
{
	const char *other = other_text_format(str_trim(text));
	AUTO_JSON document = NULL;

	if (other)
		return refuse(other, err);
	return json_parse(text, &document, err) && unwrap(arena, document, depth, out, err);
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
	if (is_sbom(document))
		return read_format(arena, document, out, err);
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
	if (is_sbom(predicate))
		return read_format(arena, predicate, out, err);
	return refuse(other_json_format(&scratch, document), err);
}

bool sbom_parse(struct arena *arena, struct str text, struct inventory *out, struct error *err)
{
	return unwrap_text(arena, text, 0, out, err);
}

bool sbom_read(struct arena *arena, const cJSON *document, struct inventory *out, struct error *err)
{
	return unwrap(arena, document, 0, out, err);
}
