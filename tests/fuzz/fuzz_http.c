/* The proxy's request line and pages, and a registry's challenges and Link headers. */
#include "mirrors/proxy/loopback.h"
#include "mirrors/proxy/url_rewrite.h"
#include "mirrors/registry/client.h"
#include "mirrors/registry/login.h"
#include "mirrors/registry/pages.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err UNUSED)
{
	struct loopback_request request = { 0 };
	struct registry_challenge challenge = { 0 };
	AUTO(buf) page = { 0 };

	url_rewrite_page(&page, input);
	if (!loopback_parse_head(arena, input, &request))
		return;
	/* The proxy passes headers on, so none may smuggle in another. */
	vec_each (header, &request.headers)
		assert(!strpbrk(*header, "\r\n"));
	const struct http_response response = { .headers = request.headers };

	registry_next_link(arena, &response);
	registry_challenge_parse(arena, http_header(&response, "www-authenticate") ?: "",
				 &challenge);
}
