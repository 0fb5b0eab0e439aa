#include "sbom/licenses/python.h"

#include "sbom/licenses/license.h"

/* Anything longer in the License header is the licence's text rather than its name. */
#define MAX_LICENSE_NAME 100

/* Only classifiers that name exactly one SPDX licence; "BSD License" could be any of several. */
static const char *classifier_license(struct arena *arena, const char *classifier)
{
	static const char *const known[][2] = {
		{ "MIT License", "MIT" },
		{ "MIT No Attribution License (MIT-0)", "MIT-0" },
		{ "ISC License (ISCL)", "ISC" },
		{ "Mozilla Public License 2.0 (MPL 2.0)", "MPL-2.0" },
		{ "The Unlicense (Unlicense)", "Unlicense" },
		{ "Zero-Clause BSD (0BSD)", "0BSD" },
		{ "Boost Software License 1.0 (BSL-1.0)", "BSL-1.0" },
		{ "Eclipse Public License 2.0 (EPL-2.0)", "EPL-2.0" },
		{ "GNU General Public License v2 or later (GPLv2+)", "GPL-2.0-or-later" },
		{ "GNU General Public License v3 or later (GPLv3+)", "GPL-3.0-or-later" },
		{ "GNU Lesser General Public License v3 or later (LGPLv3+)", "LGPL-3.0-or-later" },
		{ "GNU Affero General Public License v3 or later (AGPLv3+)", "AGPL-3.0-or-later" },
	};
	struct str name = str_trim(str_from(strrchr(classifier, ':') + 1));

	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (str_is(name, known[i][0]))
			return known[i][1];
	return str_is(name, "OSI Approved") || !name.len ? NULL : license_ref(arena, name);
}

/* The first of these that is pure SPDX: the expression, the old header, the classifiers. */
const char *python_license(struct arena *arena, const struct python_license_headers *headers)
{
	const char *declared = headers->expression;
	const char *named = headers->license;
	struct strings classifiers = headers->classifiers, classified = { 0 };

	if (declared)
		return license_expression(arena, str_from(declared));
	bool is_whole_text = named && strlen(named) > MAX_LICENSE_NAME;

	named = named && !is_whole_text ? license_expression(arena, str_from(named)) : NULL;
	if (named && !strstr(named, "LicenseRef-"))
		return named;
	vec_each (classifier, &classifiers) {
		const char *id = starts_with(*classifier, "License ::")
					 ? classifier_license(arena, *classifier)
					 : NULL;

		if (id)
			strings_push(arena, &classified, id);
	}
	strings_sort_unique(&classified);
	const char *all = classified.len ? strings_join(arena, &classified, " AND ") : NULL;

	return all && !strstr(all, "LicenseRef-") ? all : named ?: all;
}
