#include "builder/inputs/python/requirement.h"

#include "base/memory/buf.h"
#include "builder/inputs/mirrored_url.h"
#include "builder/inputs/python/direct_url.h"
#include "builder/inputs/python/marker.h"
#include "sbom/metadata/python.h"
#include "sbom/versions/pep440.h"

#include <ctype.h>

bool python_name_is_valid(struct str name)
{
	struct str rest = name;

	return name.len && str_take(&rest, PYTHON_NAME_BYTES).len == name.len &&
	       isalnum((unsigned char)name.ptr[0]) &&
	       isalnum((unsigned char)name.ptr[name.len - 1]);
}

static bool take_extras(struct arena *arena, struct str *rest, struct strings *extras)
{
	struct str list;

	if (!str_eat_prefix(rest, "["))
		return true;
	if (!str_cut(*rest, ']', &list, rest))
		return false;
	list = str_trim(list);
	for (struct str extra; list.len && str_next(&list, ',', &extra);) {
		if (!python_name_is_valid(str_trim(extra)))
			return false;
		strings_push(arena, extras, python_name(arena, str_trim(extra)));
	}
	strings_sort_unique(extras);
	return true;
}

static bool read_specifiers(struct arena *arena, struct str text, const char **out)
{
	const struct strings operations = STRINGS("==", "!=", "<=", ">=", "<", ">", "~=", "===");
	struct strings clauses = { 0 };

	text = str_trim(text);
	if (str_eat_prefix(&text, "(") && !str_eat_suffix(&text, ")"))
		return false;
	for (struct str clause; text.len && str_next(&text, ',', &clause);) {
		clause = str_trim(clause);
		const char *operation = str_dup(arena, str_take(&clause, "<>=!~"));
		struct str version = str_trim(clause), release = version;

		str_eat_suffix(&release, ".*");
		if (!strings_contain(&operations, operation) ||
		    !pep440_is_valid(str_dup(arena, release)))
			return false;
		strings_pushf(arena, &clauses, "%s%.*s", operation, STR_ARG(version));
	}
	*out = strings_join(arena, &clauses, ",");
	return true;
}

bool python_specifiers_are_valid(const char *text)
{
	AUTO(arena) scratch = { 0 };

	return read_specifiers(&scratch, str_from(text), &text);
}

/* A URL may hold a semicolon, so it ends at a blank. */
static void take_url(struct arena *arena, struct str *rest, struct python_requirement *out)
{
	str_take(rest, BLANKS);
	struct str url = str_take_until(rest, BLANKS), login;

	if (str_eat_suffix(&url, ";"))
		*rest = (struct str){ rest->ptr - 1, rest->len + 1 };
	out->url = url_without_login(arena, url, &login);
	out->had_password = str_contains(login, ":") && !str_contains(login, "${");
}

bool python_requirement_parse(struct arena *arena, struct str text, struct python_requirement *out,
			      struct error *err)
{
	struct str rest = str_trim(text), name = str_take(&rest, PYTHON_NAME_BYTES), marker;

	*out = (struct python_requirement){ python_name(arena, name), .specifiers = "" };
	rest = str_trim(rest);
	bool is_valid = python_name_is_valid(name) && !memchr(text.ptr, '\0', text.len) &&
			take_extras(arena, &rest, &out->extras);

	rest = str_trim(rest);
	if (is_valid && str_eat_prefix(&rest, "@"))
		take_url(arena, &rest, out);
	if (str_cut(rest, ';', &rest, &marker))
		out->marker = str_dup(arena, str_trim(marker));
	if (is_valid && read_specifiers(arena, rest, &out->specifiers))
		return !out->marker || python_marker_check(out->marker, err);
	if (str_contains(text, "/")) {
		fail(err, FAULT_INPUT, "a path or URL cannot be a requirement by itself");
		return fail_hint(err, "write \"NAME @ URL\"; for a folder of the image, use "
				      "\"projects\" or \"editable\"");
	}
	fail(err, FAULT_INPUT, "\"%.*s\" is not a requirement", STR_ARG(str_trim(text)));
	return fail_hint(err,
			 "name a package of the mirror, as in \"pandas\", \"pandas==2.2.3\" or "
			 "\"pandas[excel]>=2,<3\"");
}

bool python_requirements_add_any(struct arena *arena, struct python_requirements *list,
				 struct str text, struct error *err)
{
	struct python_requirement requirement;

	if (!python_requirement_parse(arena, text, &requirement, err))
		return false;
	if (requirement.had_password) {
		fail(err, FAULT_INPUT, "the URL of \"%s\" holds a password", requirement.name);
		return fail_hint(err, "take it out, and give its mirror a password_env");
	}
	if (requirement.url &&
	    !direct_url_parse(arena, requirement.url, &(struct direct_url){ 0 }, err))
		return fail_within(err, "\"%s\"", requirement.name);
	vec_push(arena, list, requirement);
	return true;
}

bool python_requirements_add(struct arena *arena, struct python_requirements *list, struct str text,
			     struct error *err)
{
	struct python_requirement requirement;

	if (!python_requirement_parse(arena, text, &requirement, err))
		return false;
	if (requirement.url) {
		fail(err, FAULT_INPUT, "\"%s\" is required from a URL, where only an index will do",
		     requirement.name);
		return fail_hint(err, "publish it on the mirror");
	}
	vec_push(arena, list, requirement);
	return true;
}

void python_requirements_extend(struct arena *arena, struct python_requirements *list,
				const struct python_requirements *more)
{
	vec_each (requirement, more)
		vec_push(arena, list, *requirement);
}

const struct python_requirement *python_requirements_find(const struct python_requirements *list,
							  const char *name)
{
	vec_each (requirement, list)
		if (streq(requirement->name, name))
			return requirement;
	return NULL;
}

const char *python_requirement_text(struct arena *arena,
				    const struct python_requirement *requirement)
{
	AUTO(buf) text = { 0 };

	buf_puts(&text, requirement->name);
	if (requirement->extras.len)
		buf_printf(&text, "[%s]", strings_join(arena, &requirement->extras, ","));
	if (requirement->url)
		buf_printf(&text, " @ %s%s", requirement->url, requirement->marker ? " " : "");
	else
		buf_puts(&text, requirement->specifiers);
	if (requirement->marker)
		buf_printf(&text, "; %s", requirement->marker);
	return buf_keep(arena, &text).ptr;
}

const char *python_requirement_exact(const struct python_requirement *requirement)
{
	const char *specifiers = requirement->specifiers;

	return starts_with(specifiers, "==") && !strpbrk(specifiers, ",*")
		       ? specifiers + strspn(specifiers, "=")
		       : NULL;
}
