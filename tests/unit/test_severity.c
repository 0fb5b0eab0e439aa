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
		{ "AV:N/AC:L/Au:N/C:P/I:P/A:P", -1, "unknown" },
		{ NULL, -1, "unknown" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_int_equal(cvss3_score(cases[i].vector), cases[i].score);
		assert_string_equal(severity_name(severity_of_score(cases[i].score)),
				    cases[i].severity);
	}
}

RUN_TESTS(cmocka_unit_test(test_vectors_get_their_base_scores))
