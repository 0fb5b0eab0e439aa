#include "builder/lock/servers.h"

#include "mirrors/approval.h"
#include "mirrors/lookup.h"

static struct asked_server *server_of(struct arena *arena, struct asked_servers *servers,
				      const struct url *url)
{
	const char *origin = url_origin(arena, url);

	vec_each (server, servers)
		if (streq(server->origin, origin))
			return server;
	vec_push(arena, servers,
		 { .origin = origin, .name = mirror_name_for(arena, url), .is_approved = true });
	return &servers->items[servers->len - 1];
}

static int compare_servers(const void *a, const void *b)
{
	return strcmp(((const struct asked_server *)a)->origin,
		      ((const struct asked_server *)b)->origin);
}

struct asked_servers servers_asked(struct arena *arena, struct mirrors *mirrors,
				   const struct answers *answers)
{
	struct asked_servers servers = { 0 };

	vec_each (answer, answers) {
		AUTO(error) malformed = { 0 };
		struct mirror_match match;
		struct url url;

		if (!url_parse(arena, answer->url, &url, &malformed) || url_is_file(&url))
			continue;
		struct asked_server *server = server_of(arena, &servers, &url);

		server->is_approved &= !mirrors_are_adopted(mirrors) &&
				       mirrors_match_url(arena, mirrors, &url, &match);
		if (answer->via && !strings_contain(&server->leads_to, answer->via))
			strings_push(arena, &server->leads_to, answer->via);
	}
	vec_sort(&servers, compare_servers);
	return servers;
}
