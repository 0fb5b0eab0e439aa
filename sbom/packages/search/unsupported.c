#include "sbom/packages/search/unsupported.h"

#include "base/text/path.h"

static const struct sign {
	const char *type;
	const char *folder; /* a pattern */
	const char *ending; /* of the file's path */
	const char *what;
} signs[] = {
	{ "alpm", "/var/lib/pacman/local/**", "/desc", "pacman's database" },
	{ "apk", "/*/**/lib/apk/db/*", "/installed", "the apk database of another root" },
	{ "composer", "/**", "/composer/installed.json", "Composer's records" },
	{ "cran", "/**", "/Meta/package.rds", "R's packages" },
	{ "deb", "/*/**/var/lib/dpkg/*", "/status", "the dpkg database of another root" },
	{ "deb", "/var/lib/chisel/*", "/manifest.wall", "chisel's manifest" },
	{ "ebuild", "/var/db/pkg/**", "/CONTENTS", "Portage's database" },
	{ "gem", "/**/specifications/**", ".gemspec", "Ruby's gems" },
	{ "nix", "/nix/store/**", "", "the Nix store" },
	{ "nuget", "/**", ".deps.json", ".NET's dependency files" },
	{ "opkg", "/**", "/lib/opkg/status", "opkg's database" },
	{ "pypi", "/**/*-packages/*", ".egg", "zipped eggs" },
	{ "rpm", "/*/**/rpm/*", "/rpmdb.sqlite", "the RPM database of another root" },
	{ "rpm", "/var/lib/rpmmanifest/*", "", "Azure Linux's container manifest" },
	{ "xbps", "/var/db/xbps/*", ".plist", "XBPS's database" },
};

struct paths {
	VEC_OF(struct str);
};

static void note_sign(struct package_search *search, const struct paths *unknown,
		      const struct sign *sign)
{
	const struct str ending = str_from(sign->ending);
	const char *first = NULL;
	size_t others = 0;

	vec_each (path, unknown) {
		if (path->len < ending.len ||
		    memcmp(path->ptr + path->len - ending.len, ending.ptr, ending.len) != 0 ||
		    !path_matches(sign->folder, path->ptr))
			continue;
		others += first != NULL;
		first = first ?: path->ptr;
	}
	if (others)
		search_add_gap(search, sign->type, first,
			       "imgbuild does not read %s, here and in %zu more", sign->what,
			       others);
	else if (first)
		search_add_gap(search, sign->type, first, "imgbuild does not read %s", sign->what);
}

void search_note_unsupported(struct package_search *search)
{
	struct paths unknown = { 0 };

	vec_each (entry, &search->entries)
		if (S_ISREG((*entry)->mode) && !search_is_database(search, *entry))
			vec_push(&search->scratch, &unknown, str_from((*entry)->path));
	for (size_t i = 0; i < ARRAY_LEN(signs); i++)
		note_sign(search, &unknown, &signs[i]);
}
