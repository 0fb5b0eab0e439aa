/* SPDX and CycloneDX, bare or wrapped, and the record of origins. */
#include "base/text/text.h"
#include "sbom/advisories/scan.h"
#include "sbom/diff.h"
#include "sbom/formats/reader.h"
#include "sbom/origins.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct inventory inventory;
	AUTO_JSON document = NULL;

	if (accepted(json_parse(input, &document, err), err))
		origins_parse(arena, document, &(struct map){ 0 });
	if (!accepted(sbom_parse(arena, input, &inventory, err), err))
		return;
	struct package_changes added = inventory_diff(arena, &(struct inventory){ 0 }, &inventory);
	AUTO_JSON shown = package_changes_to_json(&added);

	assert(utf8_is_valid(json_print(arena, shown)));
	assert(inventory_diff(arena, &inventory, &inventory).len == 0);
	vec_each (change, &added)
		package_change_text(arena, change);
	vec_each (component, &inventory.components)
		assert(inventory_find(&inventory, component->purl) == component);
	inventory_digest(&inventory);
	scan_list_exports(arena, &(struct scan_options){ 0 }, &inventory, &(struct strings){ 0 });
}
