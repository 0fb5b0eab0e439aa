#include "sbom/advisories/cvss.h"
#include "sbom/advisories/severity.h"
#include "tests/unit/unit.h"

TEST(test_vectors_get_their_base_scores)
{
	static const struct {
		const char *vector;
		int score;
		const char *severity;
	} cases[] = {
		{ "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:C/C:H/I:H/A:H", 100, "critical" },
		{ "CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:C/C:H/I:H/A:H", 99, "critical" },
		{ "CVSS:3.0/AV:N/AC:H/PR:N/UI:N/S:C/C:H/I:H/A:H", 90, "critical" },
		{ "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N/E:U", 75, "high" },
		{ "CVSS:3.1/AV:L/AC:H/PR:L/UI:N/S:U/C:H/I:H/A:H", 70, "high" },
		{ "CVSS:3.1/A:N/I:L/C:L/S:C/UI:R/PR:N/AC:L/AV:N", 61, "medium" },
		{ "CVSS:3.1/AV:P/AC:H/PR:H/UI:R/S:U/C:L/I:N/A:N", 16, "low" },
		{ "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:C/C:N/I:N/A:N", 0, "none" },
		{ "CVSS:3.1/AV:X/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H", -1, "unknown" },
		{ "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H", -1, "unknown" },
		{ "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:N/C:H", -1, "unknown" },
		{ "CVSS:3.2/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H", -1, "unknown" },
		{ "AV:N/AC:L/Au:N/C:P/I:P/A:P", 75, "high" },
		{ "AV:N/AC:L/Au:N/C:C/I:C/A:C/E:U", 100, "critical" },
		{ "AV:L/AC:H/Au:N/C:C/I:C/A:C", 62, "medium" },
		{ "AV:N/AC:L/Au:N/C:N/I:N/A:N", 0, "none" },
		{ "AV:N/AC:L/C:P/I:P/A:P", -1, "unknown" },
		{ "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:H/SI:H/SA:H", 100,
		  "critical" },
		{ "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N", 93,
		  "critical" },
		{ "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N/E:U", 81,
		  "high" },
		{ "CVSS:4.0/AV:L/AC:L/AT:P/PR:L/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N", 73, "high" },
		{ "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:N/VI:N/VA:N/SC:N/SI:N/SA:N", 0, "none" },
		{ "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N", -1, "unknown" },
		{ "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N/MAV:Q", -1,
		  "unknown" },
		{ NULL, -1, "unknown" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct cvss cvss = cvss_score(cases[i].vector);

		assert_int_equal(cvss.version ? cvss.score : -1, cases[i].score);
		assert_string_equal(severity_name(severity_of_score(cases[i].score)),
				    cases[i].severity);
	}
}

RUN_TESTS(cmocka_unit_test(test_vectors_get_their_base_scores))
