/* Licences as names, in prose, in Debian's copyright files and in Python's metadata. */
#include "sbom/licenses/license.h"
#include "sbom/licenses/match.h"
#include "sbom/metadata/deb_copyright.h"
#include "sbom/metadata/python.h"
#include "tests/fuzz/harness.h"

/* Whatever was read must be written to an SBOM and come back the same. */
static void check(struct arena *arena, const char *license)
{
	struct strings terms = license_terms(arena, license);

	assert(streq(license_expression(arena, str_from(license)), license));
	assert(!license || terms.len);
	vec_each (term, &terms) {
		assert(license_match(*term, *term) == LICENSE_IS);
		license_match(*term, "GPL-3.0");
	}
}

void fuzz(struct arena *arena, struct str input, struct error *err UNUSED)
{
	struct component component = { 0 };
	const char *text = str_dup(arena, input);

	check(arena, license_expression(arena, input));
	check(arena, license_of_name_or_url(arena, text, "https://spdx.org/licenses/GPL-2.0"));
	check(arena, copyright_license(arena, input));
	metadata_describe(arena, input, &component);
	check(arena, component.license);
}
