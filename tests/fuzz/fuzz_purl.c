/* Package URLs, licence expressions and CVSS vectors: a canonical form is its own. */
#include "sbom/advisories/cvss.h"
#include "sbom/licenses/license.h"
#include "sbom/packages/table.h"
#include "sbom/purl.h"
#include "tests/fuzz/harness.h"

static void check_purl(struct arena *arena, const char *text, struct error *err)
{
	struct purl purl;

	if (!accepted(purl_parse(arena, text, &purl, err), err))
		return;
	const char *canonical = purl_format(arena, &purl);

	assert(*purl_package_name(arena, &purl));
	require(purl_parse(arena, canonical, &purl, err), err);
	assert(streq(purl_format(arena, &purl), canonical));
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const char *text = take_line(arena, &input);
	const char *license = license_expression(arena, str_from(text));

	check_purl(arena, text, err);
	assert(streq(license_expression(arena, str_from(license)), license));
	assert(!license || license_terms(arena, license).len);
	assert(cvss_score(text).score >= 0 && cvss_score(text).score <= 100);
}
