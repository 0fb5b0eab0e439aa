/*
 * Reads SPDX 2.2 and 2.3 as JSON or tag-value, SPDX 3.0 as JSON-LD, and CycloneDX up to 1.7 as JSON
 * or XML, from any tool. A document may be bare, or inside GitHub's {"sbom": …}, an in-toto
 * statement, a DSSE envelope or a Sigstore bundle. No signature is checked here.
 *
 * The inventory is settled and holds packages only: not the image itself, its operating system
 * or its files. A package without a usable purl is of UNKNOWN_ECOSYSTEM. One without an exact
 * version has a NULL version, and a version_range if the document gives that instead. Whatever
 * shows that the document lacks some packages becomes one of the inventory's gaps.
 */
#pragma once

#include "base/json/json.h"
#include "sbom/inventory.h"

#define SBOM_MAX_SIZE (512 * MIB)

/* Fails with FAULT_INPUT, and names any other format that it recognises. */
MUST_CHECK bool sbom_parse(struct arena *arena, struct str text, struct inventory *out,
			   struct error *err);
