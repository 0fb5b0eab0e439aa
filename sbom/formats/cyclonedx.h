/* CycloneDX 1.6 JSON. */
#pragma once

#include "base/json/json.h"
#include "sbom/inventory.h"

/* @inventory must be settled. The same inventory gives the same bytes. */
cJSON *cyclonedx_document(const struct inventory *inventory);
