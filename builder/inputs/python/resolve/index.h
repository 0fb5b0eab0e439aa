/*
 * A mirror's project pages, in JSON (PEP 691) or HTML (PEP 503). A pin's path is
 * "PROJECT/FILENAME"; only the page knows where that file lies. All of it is thread-safe.
 */
#pragma once

#include "builder/inputs/python/distribution.h"
#include "mirrors/fetch.h"

/* Appends the files of @project on a page that came from @url. Links become absolute. */
MUST_CHECK bool python_index_parse(struct arena *arena, const char *project, const char *url,
				   struct str text, struct distributions *out, struct error *err);
/*
 * Fetches and parses the page. A project that the mirror lacks has no files. If @was_forbidden is
 * not NULL, a 403 counts as that too, and sets it.
 */
MUST_CHECK bool python_index_read(struct arena *arena, const struct fetcher *fetcher,
				  const char *mirror, const char *project, bool *was_forbidden,
				  struct distributions *out, struct error *err);

/* Makes the pin for @file, downloading it if its hash or size is not known yet. */
MUST_CHECK bool python_index_pin(struct arena *arena, const struct fetcher *fetcher,
				 const char *mirror, const char *project,
				 const struct distribution *file, struct pin *out,
				 struct error *err);

MUST_CHECK bool python_index_fetch(const struct fetcher *fetcher, const struct pin *pin,
				   struct error *err);

/* Adds a sentence to @problems unless the project's page lists this very file. */
MUST_CHECK bool python_index_verify(struct arena *arena, const struct fetcher *fetcher,
				    const struct pin *pin, struct strings *problems,
				    struct error *err);
