/* [[git]]'s pins, each the archive of one commit. */
#pragma once

#include "builder/operation.h"
#include "mirrors/fetch.h"

/* The operation's own functions. Their config is a `struct checkouts`. */
bool checkouts_request(struct arena *arena, const void *config, const struct promises *promises,
		       struct strings *lines, struct error *err);
bool checkouts_resolve(const void *config, struct resolution *resolution, struct error *err);
bool checkouts_verify(const void *config, struct resolution *resolution, struct strings *problems,
		      struct error *err);

/* A vendor folder has the archive itself. From a forge it is made again. */
MUST_CHECK bool git_fetch_archive(const struct fetcher *fetcher, const struct pin *pin,
				  struct error *err);
