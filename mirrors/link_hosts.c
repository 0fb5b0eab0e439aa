#include "mirrors/link_hosts.h"

#include "mirrors/approval.h"

#define MAX_PAGE_SIZE (16 * MIB)

static const struct {
	const char *mirror, *page, *accept, *suffix;
} samples[] = {
	{ "pypi", "pip/", "text/html", ".whl" },
	{ "npm", "abbrev", "application/vnd.npm.install-v1+json", ".tgz" },
};

static void add_hosts(struct arena *arena, const struct mirror *mirror, const char *base,
		      struct str page, const char *suffix, struct strings *hosts)
{
	struct mirror listed = *mirror;

	listed.follows_links = false;
	for (struct str quoted; str_next(&page, '"', &quoted);) {
		const char *link = str_dup(arena, str_take_until(&quoted, "#?"));
		AUTO(error) ignored = { 0 };
		struct url url;

		if (ends_with(link, suffix) && strchr(link, '/') &&
		    url_resolve(arena, base, link, &url, &ignored) && !url_is_file(&url) &&
		    !approval_of(&listed, &url))
			strings_push(arena, hosts, url_origin(arena, &url));
	}
	strings_sort_unique(hosts);
}

bool link_hosts(struct arena *arena, const struct fetcher *fetcher, const struct mirror *mirror,
		struct strings *hosts, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
		const struct fetch wanted = { .mirror = mirror->name,
					      .path = samples[i].page,
					      .accept = samples[i].accept };
		struct fetched got;
		struct str page;

		if (!streq(mirror->name, samples[i].mirror))
			continue;
		if (!fetch(arena, fetcher, &wanted, &got, err) ||
		    !store_read(arena, fetcher->store, &got.blob.digest, MAX_PAGE_SIZE, &page, err))
			return false;
		add_hosts(arena, mirror, got.url, page, samples[i].suffix, hosts);
	}
	return true;
}
