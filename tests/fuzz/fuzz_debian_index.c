/* InRelease, Packages and copyright files, and all that is planned from relations. */
#include "builder/inputs/apt/install/batches.h"
#include "builder/inputs/apt/resolve/release.h"
#include "builder/inputs/apt/resolve/signature.h"
#include "builder/inputs/apt/resolve/solve.h"
#include "sbom/licenses/license.h"
#include "sbom/metadata/deb822.h"
#include "sbom/metadata/deb_copyright.h"
#include "tests/fuzz/harness.h"

static void check_packages(struct arena *arena, struct str text, struct error *err)
{
	struct catalog offered = { 0 };
	struct solver_request request = { &offered, .excluded = &(struct strings){ 0 } };
	struct deb_packages chosen = { 0 };
	size_t planned = 0;

	for (struct str stanza; deb822_next_stanza(&text, &stanza);) {
		struct deb_package *package = arena_new(arena, struct deb_package);

		if (accepted(deb_package_parse(arena, stanza, package, err), err))
			catalog_add(arena, &offered, package);
	}
	relations_parse(arena, "app", &request.wanted);
	if (!accepted(solve(arena, &request, &chosen, err), err))
		return;
	struct catalog pinned = { 0 };

	vec_each (package, &chosen)
		catalog_add(arena, &pinned, *package);
	struct batches batches = batches_plan(arena, &(struct catalog){ 0 }, &pinned, true);

	vec_each (batch, &batches)
		planned += batch->packages.len;
	assert(planned == chosen.len);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct release release = { input, "dists/stable/" };
	const char *license = copyright_license(arena, input);
	struct str signature;

	assert(streq(license_expression(arena, str_from(license)), license));
	check_packages(arena, input, err);
	if (accepted(signature_split_cleartext(arena, input, &release.text, &signature, err), err))
		release_find(arena, &release, "main/binary-amd64/Packages", &(struct fetch){ 0 });
}
