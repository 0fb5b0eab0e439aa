#include "sbom/metadata/python.h"

#include "base/memory/buf.h"
#include "base/text/text.h"
#include "sbom/licenses/python.h"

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

void metadata_describe(struct arena *arena, struct str text, struct component *component)
{
	component->supplier = contact(arena, text, "Maintainer") ?: contact(arena, text, "Author");
	component->homepage = metadata_value(arena, text, "Home-page") ?: homepage(arena, text);
	component->summary = metadata_value(arena, text, "Summary");
	component->license = python_license(
		arena, &(struct python_license_headers){
			       .expression = metadata_value(arena, text, "License-Expression"),
			       .license = metadata_value(arena, text, "License"),
			       .classifiers = metadata_values(arena, text, "Classifier"),
		       });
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
