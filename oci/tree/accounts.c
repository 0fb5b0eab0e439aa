#include "oci/tree/accounts.h"

#include "oci/tree/content.h"

struct str accounts_field(struct str line, size_t index)
{
	struct str field;

	do
		str_cut(line, ':', &field, &line);
	while (index--);
	return field;
}

struct str accounts_find(struct str file, size_t index, struct str value)
{
	for (struct str line; str_next_line(&file, &line);)
		if (str_eq(accounts_field(line, index), value))
			return line;
	return str_from("");
}

bool accounts_has_member(struct str group_line, struct str user)
{
	for (struct str members = accounts_field(group_line, 3), member;
	     str_next(&members, ',', &member);)
		if (str_eq(member, user))
			return true;
	return false;
}

static bool parse_id(struct str text, uint32_t *out)
{
	uint64_t id;

	if (!str_to_uint(text, 10, &id) || id >= UINT32_MAX)
		return false;
	*out = (uint32_t)id;
	return true;
}

/* Finds the line for a name or number. A number, and root, need none. */
static bool find_account(struct str file, const char *kind, struct str wanted, uint32_t *id,
			 struct str *line, struct error *err)
{
	bool is_number = parse_id(wanted, id);

	*line = accounts_find(file, is_number ? 2 : 0, wanted);
	if (is_number || parse_id(accounts_field(*line, 2), id) || str_is(wanted, "root"))
		return true;
	fail(err, FAULT_INPUT, "the image has no %s \"%.*s\"", kind, STR_ARG(wanted));
	return fail_hint(err, "declare it in a [[user]] table, or give a number");
}

bool accounts_resolve(struct arena *arena, const struct tree *tree, const struct store *store,
		      const char *spec, struct identity *out, struct error *err)
{
	struct str passwd, groups, user, group, line;
	bool has_group = str_cut(str_from(spec ?: "root"), ':', &user, &group);

	*out = (struct identity){ .home = "/" };
	if (!tree_read_file(arena, tree, store, "/etc/passwd", &passwd, err) ||
	    !tree_read_file(arena, tree, store, "/etc/group", &groups, err) ||
	    !find_account(passwd, "user", user, &out->uid, &line, err))
		return false;
	if (parse_id(accounts_field(line, 3), &out->gid)) {
		out->name = str_dup(arena, accounts_field(line, 0));
		out->home = str_dup(arena, accounts_field(line, 5));
	}
	if (has_group) {
		out->gid = 0;
		return find_account(groups, "group", group, &out->gid, &line, err);
	}
	for (uint32_t gid; out->name && str_next_line(&groups, &line);)
		if (accounts_has_member(line, str_from(out->name)) &&
		    parse_id(accounts_field(line, 2), &gid))
			vec_push(arena, &out->groups, gid);
	return true;
}
