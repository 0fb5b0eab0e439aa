/*
 * The one index that uv is shown, made up from the table's own.
 *
 * uv would build an sdist to learn its dependencies, so it sees only wheels. An sdist appears as a
 * stand-in: a wheel of which only the metadata exists, read from the sdist when uv asks for it.
 */
#pragma once

#include "builder/inputs/python/metadata.h"
#include "builder/inputs/python/resolve/indexes.h"
#include "mirrors/proxy/proxy.h"

struct python_givens {
	VEC_OF(struct python_metadata);
};

enum sdist_policy {
	SDISTS_NONE,
	SDISTS_IF_NEEDED, /* of projects that have no wheel for the image, and of those listed */
	SDISTS_ALL
};

struct python_offer {
	struct python_indexes *indexes;
	const struct python_target *target;

	/* They change only while no resolver runs. */
	struct python_givens givens; /* each is the only version of its project */
	enum sdist_policy policy;
	struct strings with_sdists;

	/* What the resolver's requests have shown; under the mutex of the indexes, in their arena.
	 */
	struct strings consulted;
	bool has_withheld; /* an sdist, which another policy would offer */
};

proxy_router python_offer_route;

/* Whether the policy SDISTS_IF_NEEDED leaves out a project's sdists unless it is listed. */
bool python_page_has_wheel(const struct python_page *page, const struct python_target *target);

const struct python_metadata *python_givens_find(const struct python_givens *givens,
						 const char *name);
