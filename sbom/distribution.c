#include "sbom/distribution.h"

static const char *value_of(struct arena *arena, struct str text, const char *key)
{
	for (struct str line; str_next_line(&text, &line);) {
		if (!str_eat_prefix(&line, key))
			continue;
		str_take(&line, "\"'");
		/* These go into identifiers, which allow little else. */
		struct str value = str_take(&line, LETTERS DIGITS ".-");

		return value.len ? str_dup(arena, value) : NULL;
	}
	return NULL;
}

bool distribution_of_tree(struct arena *arena, const struct tree *tree, const struct store *store,
			  struct linux_distribution *out, struct error *err)
{
	const char *path =
		tree_follow(tree, "/etc/os-release") ? "/etc/os-release" : "/usr/lib/os-release";
	struct str text;

	if (!tree_read_file(arena, tree, store, path, &text, err))
		return false;
	if (!text.len)
		return true;
	out->name = value_of(arena, text, "ID=");
	out->version =
		value_of(arena, text, "VERSION_ID=") ?: value_of(arena, text, "VERSION_CODENAME=");
	return true;
}
