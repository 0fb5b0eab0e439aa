#include "sbom/metadata/python.h"

#include "base/memory/buf.h"
#include "base/text/text.h"
#include "sbom/licenses/license.h"

/* Anything longer in the License header is the licence's text rather than its name. */
#define MAX_LICENSE_NAME 100

struct strings metadata_values(struct arena *arena, struct str text, const char *name)
{
	struct strings values = { 0 };

	for (struct str line, key, value; str_next_line(&text, &line) && line.len;) {
		if (!str_cut(line, ':', &key, &value) || !str_is_nocase(key, name))
			continue;
		AUTO(buf) joined = { 0 };

		buf_put_str(&joined, str_trim(value));
		while (text.len && strchr(" \t", *text.ptr) && str_next_line(&text, &line))
			buf_printf(&joined, " %.*s", STR_ARG(str_trim(line)));
		strings_push(arena, &values, utf8_repair(arena, str_trim(buf_str(&joined))));
	}
	return values;
}

const char *metadata_value(struct arena *arena, struct str text, const char *name)
{
	struct strings values = metadata_values(arena, text, name);

	return values.len && *values.items[0] && !streq(values.items[0], "UNKNOWN")
		       ? values.items[0]
		       : NULL;
}

/* The address header may hold a list, each with or without a name. */
static const char *contact(struct arena *arena, struct str text, const char *role)
{
	const char *name = metadata_value(arena, text, role);
	struct str list =
		str_from(metadata_value(arena, text, arena_printf(arena, "%s-email", role)));
	struct str shown, address;

	if (!list.len)
		return name;
	if (!str_cut(list, '<', &shown, &address) || str_contains(shown, "@")) {
		address = list;
		shown = str_from(name);
	}
	address = str_trim(str_take_until(&address, ">,"));
	shown = str_trim(shown);
	if (str_eat_prefix(&shown, "\""))
		str_eat_suffix(&shown, "\"");
	return arena_printf(arena, "%.*s <%.*s>", STR_ARG(shown.len ? shown : address),
			    STR_ARG(address));
}

static const char *homepage(struct arena *arena, struct str text)
{
	const struct strings labels =
		STRINGS("homepage", "home", "home-page", "source", "source code", "repository");
	struct strings links = metadata_values(arena, text, "Project-URL");
	struct str label, url;

	vec_each (wanted, &labels)
		vec_each (link, &links)
			if (str_cut(str_from(*link), ',', &label, &url) &&
			    str_is_nocase(str_trim(label), *wanted))
				return str_dup(arena, str_trim(url));
	return NULL;
}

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
static const char *license(struct arena *arena, struct str text)
{
	const char *declared = metadata_value(arena, text, "License-Expression");
	const char *named = metadata_value(arena, text, "License");
	struct strings classifiers = metadata_values(arena, text, "Classifier"), classified = { 0 };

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

void metadata_describe(struct arena *arena, struct str text, struct component *component)
{
	component->supplier = contact(arena, text, "Maintainer") ?: contact(arena, text, "Author");
	component->homepage = metadata_value(arena, text, "Home-page") ?: homepage(arena, text);
	component->summary = metadata_value(arena, text, "Summary");
	component->license = license(arena, text);
}

const char *python_name(struct arena *arena, struct str name)
{
	char *normal = lowercase(arena, name), *end = normal;

	for (const char *next = normal; *next; next++)
		if (!strchr("-_.", *next))
			*end++ = *next;
		else if (end == normal || end[-1] != '-')
			*end++ = '-';
	*end = '\0';
	return normal;
}
