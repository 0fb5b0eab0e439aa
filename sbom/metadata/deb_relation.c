#include "sbom/metadata/deb_relation.h"

#include "sbom/versions/deb.h"

static unsigned parse_operator(struct str text)
{
	if (str_is(text, "<<"))
		return ORDER_LESS;
	if (str_is(text, ">>"))
		return ORDER_GREATER;
	/* The obsolete "<" and ">" include equality. */
	return ORDER_EQUAL | (str_contains(text, "<") ? ORDER_LESS : 0) |
	       (str_contains(text, ">") ? ORDER_GREATER : 0);
}

static bool parse_relation(struct arena *arena, struct str text, struct relation *out)
{
	str_take(&text, BLANKS);
	struct str name = str_take_until(&text, BLANKS ":(");
	struct str qualifier = str_take_until(&text, BLANKS "(");

	*out = (struct relation){ .name = str_dup(arena, name) };
	/* ":any" is met here; another architecture's package is not, so it keeps its full name. */
	if (qualifier.len && !str_is(qualifier, ":any") && !str_is(qualifier, ":native"))
		out->name = str_dup(arena, (struct str){ name.ptr, name.len + qualifier.len });
	str_take(&text, BLANKS);
	if (str_eat_prefix(&text, "(")) {
		out->orders = parse_operator(str_trim(str_take(&text, BLANKS "<=>")));
		out->version = str_dup(arena, str_take_until(&text, BLANKS ")"));
	}
	return name.len > 0;
}

void relations_parse(struct arena *arena, const char *field, struct relations *out)
{
	for (struct str rest = str_from(field), group; str_next(&rest, ',', &group);) {
		struct alternatives alternatives = { 0 };
		struct relation relation;

		for (struct str text; str_next(&group, '|', &text);)
			if (parse_relation(arena, text, &relation))
				vec_push(arena, &alternatives, relation);
		if (alternatives.len)
			vec_push(arena, out, alternatives);
	}
}

bool relation_allows(const struct relation *relation, const char *version)
{
	if (!relation->orders || !version)
		return !relation->orders;
	int order = deb_version_compare(version, relation->version);

	return relation->orders & (order < 0   ? ORDER_LESS
				   : order > 0 ? ORDER_GREATER
					       : ORDER_EQUAL);
}
