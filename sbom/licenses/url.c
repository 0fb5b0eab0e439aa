#include "sbom/licenses/url.h"

#include "sbom/licenses/list.h"
#include "sbom/licenses/spelling.h"

/* What follows the prefix is a licence's name, or the end of the one that is begun here. */
static const struct {
	const char *prefix, *name;
} sites[] = {
	{ "apache.org/licenses/", "Apache " },
	{ "boost.org/license_1_0", "Boost " },
	{ "choosealicense.com/licenses/", "" },
	{ "creativecommons.org/licenses/", "CC " },
	{ "creativecommons.org/publicdomain/", "CC " },
	{ "eclipse.org/legal/", "" },
	{ "eclipse.org/org/documents/", "" },
	{ "gnu.org/licenses/old-licenses/", "" },
	{ "gnu.org/licenses/", "" },
	{ "mozilla.org/en-us/", "" },
	{ "mozilla.org/", "" },
	{ "opensource.org/licenses/", "" },
	{ "opensource.org/license/", "" },
	{ "spdx.org/licenses/", "" },
	{ "unlicense.org", "Unlicense " },
};

static struct str without_decoration(struct str page)
{
	static const char *const endings[] = { "/",   ".html", ".php",	     ".txt",
					       ".md", ".en",   "/legalcode", "-standalone" };

	for (size_t i = 0; i < ARRAY_LEN(endings); i++)
		str_eat_suffix(&page, endings[i]);
	return page;
}

const char *license_at_url(struct arena *arena, struct str url)
{
	AUTO(arena) scratch = { 0 };
	struct str rest = str_from(lowercase(&scratch, str_trim(url)));

	if (!str_eat_prefix(&rest, "https://") && !str_eat_prefix(&rest, "http://"))
		return NULL;
	str_eat_prefix(&rest, "www.");
	for (size_t i = 0; i < ARRAY_LEN(sites); i++) {
		if (!str_eat_prefix(&rest, sites[i].prefix))
			continue;
		struct str page = without_decoration(rest);
		/* Eclipse writes version 1.0 as "v10". */
		const char *version = str_eat_suffix(&page, "-v10")   ? " 1"
				      : str_eat_suffix(&page, "-v20") ? " 2"
								      : "";
		struct str name = str_from(
			arena_printf(&scratch, "%s%.*s%s", sites[i].name, STR_ARG(page), version));

		return license_id(name) ?: license_spelled(arena, name);
	}
	return NULL;
}
