/*
 * The records of what is installed. Each part is a file of a tree, named by its path: a package
 * database, a program or a jar. Two names stand for what lies inside those, out of a mutation's
 * reach: "rpm-header" and "pom".
 */
#include "sbom/metadata/pom.h"
#include "sbom/metadata/rpm_database.h"
#include "sbom/packages/search/find.h"
#include "tests/fuzz/harness.h"

static void read_rpm_header(struct arena *arena, struct str blob)
{
	struct rpm_header header;

	if (!rpm_header_parse(blob, &header))
		return;
	rpm_header_text(arena, &header, RPM_NAME);
	rpm_header_number(&header, RPM_EPOCH);
	rpm_header_paths(arena, &header);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct parts parts = parts_of(arena, input);
	struct tree *tree = tree_new(arena);
	struct inventory found = { 0 };

	vec_each (part, &parts) {
		if (streq(part->name, "rpm-header")) {
			read_rpm_header(arena, part->content);
		} else if (streq(part->name, "pom")) {
			pom_property(arena, part->content, "version");
			pom_license(arena, part->content);
		} else {
			add_file(tree, part->name, part);
		}
	}
	/* No file can fail the search: what cannot be read is a gap. */
	require(packages_find(arena, scratch_store(), tree, SEARCH_EVERYTHING, &found, err), err);
	vec_each (component, &found.components)
		assert(*component->name && starts_with(component->purl, "pkg:"));
	vec_each (gap, &found.gaps)
		assert(*gap->reason && !strchr(gap->reason, '\n'));
}
