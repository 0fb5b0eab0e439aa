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

/* openEuler's advisories are by service pack, which only VERSION="22.03 (LTS-SP4)" gives. */
static const char *with_service_pack(struct arena *arena, struct str text, const char *version)
{
	for (struct str line, before; str_next_line(&text, &line);)
		if (str_eat_prefix(&line, "VERSION=") && str_cut(line, '(', &before, &line) &&
		    str_eat_prefix(&line, "LTS")) {
			struct str pack = str_take(&line, LETTERS DIGITS "-");

			return arena_printf(arena, "%s-LTS%.*s", version, STR_ARG(pack));
		}
	return version;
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
	if (streq(out->name, "openEuler") && out->version)
		out->version = with_service_pack(arena, text, out->version);
	return true;
}

bool distribution_of_code_name(struct str word, struct linux_distribution *out)
{
	static const char *const releases[][3] = {
		{ "jessie", "debian", "8" },	   { "stretch", "debian", "9" },
		{ "buster", "debian", "10" },	   { "bullseye", "debian", "11" },
		{ "bookworm", "debian", "12" },	   { "trixie", "debian", "13" },
		{ "forky", "debian", "14" },	   { "duke", "debian", "15" },
		{ "trusty", "ubuntu", "14.04" },   { "xenial", "ubuntu", "16.04" },
		{ "bionic", "ubuntu", "18.04" },   { "focal", "ubuntu", "20.04" },
		{ "jammy", "ubuntu", "22.04" },	   { "noble", "ubuntu", "24.04" },
		{ "oracular", "ubuntu", "24.10" }, { "plucky", "ubuntu", "25.04" },
		{ "questing", "ubuntu", "25.10" }, { "resolute", "ubuntu", "26.04" },
	};
	struct str name = str_take_until(&word, "-/");

	for (size_t i = 0; i < ARRAY_LEN(releases); i++) {
		if (!str_is(name, releases[i][0]))
			continue;
		*out = (struct linux_distribution){ .name = releases[i][1],
						    .version = releases[i][2] };
		return true;
	}
	return false;
}
