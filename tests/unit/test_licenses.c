#include "sbom/licenses/license.h"
#include "sbom/licenses/match.h"
#include "sbom/licenses/prose.h"
#include "sbom/licenses/spelling.h"
#include "sbom/metadata/deb_copyright.h"
#include "sbom/metadata/python.h"
#include "tests/unit/unit.h"

#define AND_UNREAD " AND " LICENSE_UNREAD_TERMS
#define CLASSIFIER "Classifier: License :: OSI Approved :: "
#define FILLER                                                                                     \
	"and so on, for as long as it takes to make this the text of a licence and no longer its " \
	"name."

typedef const char *license_reader(struct arena *arena, struct str text);

/* Whatever comes out is also an expression in canonical form. */
static void check_cases(license_reader *read, const char *const (*cases)[2], size_t count)
{
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < count; i++) {
		const char *found = read(&arena, str_from(cases[i][0]));

		assert_string_equal(found ?: "none", cases[i][1]);
		assert_true(streq(license_expression(&arena, str_from(found)), found));
	}
}

TEST(test_common_spellings_become_identifiers)
{
	static const char *const cases[][2] = {
		{ " ", "none" },
		{ "(mit or apache-2.0)", "(MIT OR Apache-2.0)" },
		{ "The MIT License (MIT)", "MIT" },
		{ "Apache 2", "Apache-2.0" },
		{ "The Apache Software License, Version 2.0", "Apache-2.0" },
		{ "3-Clause BSD License", "BSD-3-Clause" },
		{ "new BSD", "BSD-3-Clause" },
		{ "Eclipse Public License - v 1.0", "EPL-1.0" },
		{ "Eclipse Public License (EPL) 2.0", "EPL-2.0" },
		{ "GNU Lesser General Public License (LGPL), Version 2.1", "LGPL-2.1-only" },
		{ "GNU Library or Lesser General Public License v2 or later", "LGPL-2.0-or-later" },
		{ "GNU AFFERO GPL 3.0", "AGPL-3.0-only" },
		{ "GPL (>= 2)", "GPL-2.0-or-later" },
		{ "MPLv1.1+", "MPL-1.1+" },
		{ "Creative Commons Attribution-ShareAlike 4.0 International", "CC-BY-SA-4.0" },
		{ "GPL-2.0-with-classpath-exception", "GPL-2.0-only WITH Classpath-exception-2.0" },
		{ "GPL2 w/ CPE", "GPL-2.0-only WITH Classpath-exception-2.0" },
		{ "GPLv2+ and (BSD or ASL 2.0)",
		  "(Apache-2.0 OR LicenseRef-BSD) AND GPL-2.0-or-later" },
		{ "GPLv3 or later or MIT", "GPL-3.0-or-later OR MIT" },
		{ "MIT or 3-clause BSD", "BSD-3-Clause OR MIT" },
		{ "MIT BSD-3-Clause GPL2+", "BSD-3-Clause AND GPL-2.0-or-later AND MIT" },
		{ "MIT, Apache 2.0", "Apache-2.0 AND MIT" },
		{ "MIT AND custom", "LicenseRef-custom AND MIT" },
		{ "http://www.apache.org/licenses/LICENSE-2.0.txt", "Apache-2.0" },
		{ "https://opensource.org/licenses/mit-license.php", "MIT" },
		{ "https://www.gnu.org/licenses/old-licenses/lgpl-2.1.en.html", "LGPL-2.1-only" },
		{ "http://www.eclipse.org/legal/epl-v10.html", "EPL-1.0" },
		{ "https://creativecommons.org/publicdomain/zero/1.0/", "CC0-1.0" },
		{ "https://www.boost.org/LICENSE_1_0.txt", "BSL-1.0" },
		{ "https://www.mozilla.org/en-US/MPL/2.0/", "MPL-2.0" },
	};

	check_cases(license_expression, cases, ARRAY_LEN(cases));
}

TEST(test_a_name_that_leaves_any_doubt_is_not_guessed_at)
{
	static const char *const names[] = {
		"BSD",
		"BSD 2.0",
		"LGPL",
		"Apache Software License",
		"Public Domain",
		"UNLICENSED",
		"Intel License",
		"MIT-like",
		"MIT?",
		"MIT/X11",
		"not MIT",
		"MIT 禁止商用",
		"MIT with Commons Clause",
		"GPL 2 or 3",
		"GPL < 3",
		"GPLv2+ with exceptions",
		"GPL-3+ with Autoconf exception",
		"OPL-1",
		"https://example.com/licenses/MIT",
		"https://www.gnu.org/licenses/gpl.html",
		"https://opensource.org/licenses/bsd-license.php",
	};
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		assert_string_equal(license_expression(&arena, str_from(names[i])),
				    license_ref(&arena, str_from(names[i])));
}

TEST(test_no_identifier_is_taken_for_another)
{
	AUTO(arena) arena = { 0 };
	size_t spelled = 0;

	for (size_t i = 0; i < spdx_license_count; i++) {
		const char *id = spdx_licenses[i], *found = license_spelled(&arena, str_from(id));

		assert_ptr_equal(license_id(str_from(id)), id);
		assert_string_equal(found ?: id, id);
		spelled += found != NULL;
	}
	assert_true(spelled > spdx_license_count / 2);
	for (size_t i = 0; i < spdx_exception_count; i++)
		assert_ptr_equal(license_exception_id(str_from(spdx_exceptions[i])),
				 spdx_exceptions[i]);
}

TEST(test_an_address_settles_only_what_the_name_leaves_open)
{
	static const char apache[] = "https://www.apache.org/licenses/LICENSE-2.0";
	static const char *const cases[][3] = {
		{ "Apache License", apache, "Apache-2.0" },
		{ NULL, apache, "Apache-2.0" },
		{ "MIT License", apache, "MIT" },
		{ "Example EULA", apache, "Apache-2.0 AND LicenseRef-Example-EULA" },
		{ "BSD", "https://example.com/LICENSE", "LicenseRef-BSD" },
		{ NULL, NULL, "none" },
	};
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_string_equal(license_of_name_or_url(&arena, cases[i][0], cases[i][1])
					    ?: "none",
				    cases[i][2]);
}

static const char *of_python_metadata(struct arena *arena, struct str text)
{
	struct component component = { 0 };

	metadata_describe(arena, text, &component);
	return component.license;
}

TEST(test_pythons_three_headers_are_read_together)
{
	static const char *const cases[][2] = {
		{ "License: UNKNOWN\nClassifier: License :: OSI Approved", "none" },
		{ "License-Expression: LGPL-2.1\nLicense: MIT", "LGPL-2.1-only" },
		{ "License: Apache 2.0\n" CLASSIFIER "Apache Software License", "Apache-2.0" },
		{ "License: LGPL\n" CLASSIFIER
		  "GNU Lesser General Public License v2 or later (LGPLv2+)",
		  "LGPL-2.0-or-later" },
		{ "License: LGPL\n" CLASSIFIER
		  "GNU Library or Lesser General Public License (LGPL)",
		  "LicenseRef-LGPL" },
		{ "License: Dual Licensed - GNU AFFERO GPL 3.0 or Example Commercial "
		  "License\n" CLASSIFIER "GNU Affero General Public License v3",
		  "AGPL-3.0-only OR LicenseRef-Example-Commercial-License" },
		{ "License: GPLv3\n" CLASSIFIER "GNU General Public License v3 or later (GPLv3+)",
		  "GPL-3.0-or-later" },
		{ "License: GPL-3.0-only\n" CLASSIFIER
		  "GNU General Public License v3 or later (GPLv3+)",
		  "GPL-3.0-only" },
		{ "License: see LICENSE.txt\n" CLASSIFIER "MIT License", "MIT" },
		{ "License: Proprietary\n" CLASSIFIER "MIT License",
		  "LicenseRef-Proprietary AND MIT" },
		{ CLASSIFIER "Blue Oak Model License (BlueOak-1.0.0)\n" CLASSIFIER
			     "Sleepycat License",
		  "BlueOak-1.0.0 AND Sleepycat" },
		{ "License: BSD 3-Clause License\n \n Copyright " FILLER "\n" CLASSIFIER
		  "BSD License",
		  "BSD-3-Clause" },
		{ "License: GNU AFFERO GENERAL PUBLIC LICENSE\n Version 3, 19 November "
		  "2007\n " FILLER,
		  "AGPL-3.0-only" },
		{ "License: Use it under the AGPL, version 3 or any later version, " FILLER,
		  "AGPL-3.0-or-later" AND_UNREAD },
		{ "License: Do as you please, " FILLER, "none" },
	};

	check_cases(of_python_metadata, cases, ARRAY_LEN(cases));
}

static const char *of_debian_name(struct arena *arena, struct str name)
{
	const char *text = arena_printf(arena,
					"Format: copyright-format/1.0/\n\nFiles: *\nLicense: %.*s\n"
					" text\n\nLicense: ISC\n unused\n",
					STR_ARG(name));

	return copyright_license(arena, str_from(text));
}

TEST(test_debians_short_names_are_translated)
{
	static const char *const cases[][2] = {
		{ "GPL-2+", "GPL-2.0-or-later" },
		{ "lgpl-2.1", "LGPL-2.1-only" },
		{ "Expat", "MIT" },
		{ "Zope-2.1", "ZPL-2.1" },
		{ "Apache-2 or BSD-3-clause", "Apache-2.0 OR BSD-3-Clause" },
		{ "GPL-1+ or Artistic, and Zlib",
		  "(GPL-1.0-or-later OR LicenseRef-Artistic) AND Zlib" },
		{ "Artistic\n See /usr/share/common-licenses/Artistic", "Artistic-1.0-Perl" },
		{ "Apache-2.0 with LLVM exception", "Apache-2.0 WITH LLVM-exception" },
		{ "GPL-3+ with Bison exception", "GPL-3.0-or-later WITH Bison-exception-2.2" },
		{ "GPL-2+ with OpenSSL exception",
		  "LicenseRef-GPL-2-or-later-with-OpenSSL-exception" },
		{ "GFDL-NIV-1.3+", "GFDL-1.3-no-invariants-or-later" },
		{ "LGPLv3+_or_GPLv2+ and MIT", "(GPL-2.0-or-later OR LGPL-3.0-or-later) AND MIT" },
		{ "GPL", "LicenseRef-GPL" },
		{ "public domain", "LicenseRef-public-domain" },
		{ "", "none" },
		{ "MIT\n\nFiles: other\nLicense:\n Not for sale.",
		  LICENSE_UNREAD_TERMS " AND MIT" },
	};

	check_cases(of_debian_name, cases, ARRAY_LEN(cases));
}

TEST(test_prose_gives_what_it_names_and_admits_that_there_may_be_more)
{
	static const char *const cases[][2] = {
		{ "This is free software, and compatible with the GPL, version 2.", "none" },
		{ "The texts are in /usr/share/common-licenses/ .", "none" },
		{ "It is not under the\nApache License 2.0\n", "none" },
		{ "See `/usr/share/common-licenses/GPL-2'.", "GPL-2.0-only" AND_UNREAD },
		{ "See /usr/share/common-licenses/GPL.", "LicenseRef-GPL" AND_UNREAD },
		{ "See /usr/share/common-licenses/{BSD,MPL-1.1}.",
		  "BSD-3-Clause AND MPL-1.1" AND_UNREAD },
		{ "under the terms of the GNU Lesser General Public\n * License as published by "
		  "the "
		  "Free Software Foundation; either version 2.1 of the License, or (at your "
		  "option) "
		  "any later version. See common-licenses/LGPL, common-licenses/LGPL-2.1 and "
		  "common-licenses/GPL-3.",
		  "GPL-3.0-only AND LGPL-2.1-or-later" AND_UNREAD },
		{ "History\n\nPYTHON SOFTWARE FOUNDATION LICENSE VERSION 2\n------\n",
		  "PSF-2.0" AND_UNREAD },
	};

	check_cases(copyright_license, cases, ARRAY_LEN(cases));
}

TEST(test_a_reference_is_matched_by_the_licences_that_it_names)
{
	static const struct {
		const char *term, *pattern;
		enum license_match expected;
	} cases[] = {
		{ "GPL-3.0-or-later", "gpl-3.0", LICENSE_IS },
		{ "LGPL-3.0-only", "GPL-3.0", LICENSE_UNRELATED },
		{ "LicenseRef-LGPL", "*GPL*", LICENSE_IS },
		{ "Apache-2.0", "LicenseRef-Apache-License-2.0", LICENSE_IS },
		{ "LicenseRef-Dual-Licensed-GNU-AFFERO-GPL-3.0-or-Example", "AGPL-3.0",
		  LICENSE_NAMES },
		{ "LicenseRef-Dual-Licensed-GNU-AFFERO-GPL-3.0-or-Example", "GPL-3.0",
		  LICENSE_UNRELATED },
		{ "LicenseRef-GNU-Affero-General-Public-License", "AGPL-3.0", LICENSE_NAMES },
		{ "LicenseRef-AGPL", "AGPL-3.0-only", LICENSE_MAY_NAME },
		{ "LicenseRef-GNU-Lesser-General-Public-License", "GPL-*", LICENSE_UNRELATED },
		{ "LicenseRef-GNU-General-Public-License", "GPL-*", LICENSE_NAMES },
		{ "LicenseRef-GPL", "GPL-3.0", LICENSE_MAY_NAME },
		{ "LicenseRef-GPL-2-or-3", "GPL-3.0", LICENSE_NAMES },
		{ "LicenseRef-GPL-3-or-later-with-autoconf-exception", "GPL-3.0", LICENSE_NAMES },
		{ "LicenseRef-GPL-2-or-later-with-OpenSSL-exception", "GPL-3.0",
		  LICENSE_UNRELATED },
		{ "LicenseRef-Server-Side-Public-License", "SSPL-1.0", LICENSE_NAMES },
		{ "LicenseRef-BSD", "BSD-4-Clause", LICENSE_MAY_NAME },
		{ "LicenseRef-MIT-like", "MIT", LICENSE_NAMES },
		{ "LicenseRef-permitted", "MIT", LICENSE_UNRELATED },
		{ LICENSE_UNREAD_TERMS, "[A-KM-Z]*", LICENSE_UNRELATED },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		if (license_match(cases[i].term, cases[i].pattern) != cases[i].expected)
			assert_string_equal(cases[i].term, "matched as the table says");
}

RUN_TESTS(cmocka_unit_test(test_common_spellings_become_identifiers),
	  cmocka_unit_test(test_a_name_that_leaves_any_doubt_is_not_guessed_at),
	  cmocka_unit_test(test_no_identifier_is_taken_for_another),
	  cmocka_unit_test(test_an_address_settles_only_what_the_name_leaves_open),
	  cmocka_unit_test(test_pythons_three_headers_are_read_together),
	  cmocka_unit_test(test_debians_short_names_are_translated),
	  cmocka_unit_test(test_prose_gives_what_it_names_and_admits_that_there_may_be_more),
	  cmocka_unit_test(test_a_reference_is_matched_by_the_licences_that_it_names))
