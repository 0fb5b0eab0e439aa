#include "gate/checks/contents.h"

#include "sbom/formats/reader.h"

bool contents_read(const struct gate_subject *subject, const struct check_results *results,
		   struct inventories *out)
{
	struct attestations sboms = attestations_sboms(results->arena, subject->set);
	AUTO(error) err = { 0 };

	vec_each (attestation, &sboms) {
		struct inventory inventory;

		if (!sbom_parse(results->arena, attestation->record->statement, &inventory, &err)) {
			check_fail(results, "the SBOM is unreadable: %s", err.message);
			return false;
		}
		vec_push(results->arena, out, inventory);
	}
	if (out->items)
		return true;
	check_fail(results, "there is no SBOM that the builder signed");
	return false;
}

struct check *contents_fail(const struct check_results *results, const struct strings *problems)
{
	if (problems->len == 1)
		return check_fail(results, "%s", problems->items[0]);
	struct check *check =
		check_fail(results, "%s, and %zu more", problems->items[0], problems->len - 1);

	check->items = *problems;
	return check;
}
