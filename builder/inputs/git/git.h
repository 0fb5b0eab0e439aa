/* [[git]]'s pins, each the archive of one commit. */
#pragma once

#include "builder/lock/lock.h"
#include "mirrors/fetch.h"

/* A vendor folder has the archive itself. From a forge it is made again. */
MUST_CHECK bool git_fetch_archive(const struct fetcher *fetcher, const struct pin *pin,
				  struct error *err);
