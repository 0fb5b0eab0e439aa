/*
 * The other ways to write an SBOM. Each is put into the JSON of SPDX 2.3 or of CycloneDX, as far
 * as an inventory needs, so that one reader decides what every form of a format means. The caller
 * owns the result. Each fails with FAULT_INPUT.
 */
#pragma once

#include "base/json/json.h"

#define CYCLONEDX_NAMESPACE "http://cyclonedx.org/schema/bom/"
/* Of the XML elements or tag-value lines that are kept, which bounds the memory. */
#define TRANSLATE_MAX_ITEMS 5000000

MUST_CHECK bool cyclonedx_from_xml(struct str text, cJSON **out, struct error *err);
MUST_CHECK bool spdx_from_tag_value(struct str text, cJSON **out, struct error *err);

/* A member of the translation, for what SPDX 3 can say and SPDX 2 cannot. */
#define SPDX_INCOMPLETE "imgbuild:incomplete"

/* "3.0.1", or NULL unless @document has the JSON-LD context of SPDX 3. */
const char *spdx3_version(struct arena *arena, const cJSON *document);
MUST_CHECK bool spdx_from_spdx3(const cJSON *document, cJSON **out, struct error *err);
