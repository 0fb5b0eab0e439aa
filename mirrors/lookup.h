/* Which mirror answers for a URL that a step asks for, or for an image that FROM names. */
#pragma once

#include "mirrors/mirrors.h"
#include "oci/image/reference.h"

struct mirror_match {
	const struct mirror *mirror;
	/*
	 * What to ask for beneath each of the mirror's URLs: the rest of the URL, still encoded and
	 * with its query, or the repository. NULL for a URL that is to be asked as it stands.
	 */
	const char *path;
};

/*
 * The longest prefix among all `replaces` wins, then a mirror's own `urls`, then its `hosts`. With
 * no mirrors file it is the public mirror. False if none answers. Thread-safe.
 */
bool mirrors_match_url(struct arena *arena, struct mirrors *mirrors, const struct url *url,
		       struct mirror_match *out);

/* Fails with FAULT_REJECTED, giving the command that approves the server of @url. */
bool mirrors_fail_unmatched(const struct url *url, struct error *err);

/*
 * The same for an image with a host. With no mirrors file it is the registry itself, at a public
 * address. mirrors_find() knows the mirror's name from then on. Fails with FAULT_INPUT, giving
 * the command that approves one.
 */
MUST_CHECK bool mirrors_match_image(struct arena *arena, struct mirrors *mirrors,
				    const struct reference *image, struct mirror_match *out,
				    struct error *err);
/* The same for content whose digest is known, for which a vendor folder alone will do. */
MUST_CHECK bool mirrors_match_pinned_image(struct arena *arena, struct mirrors *mirrors,
					   const struct reference *image, struct mirror_match *out,
					   struct error *err);
