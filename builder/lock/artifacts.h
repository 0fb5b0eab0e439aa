/* Pinned files from the approved mirrors. */
#pragma once

#include "builder/context.h"
#include "mirrors/fetch.h"

struct mirrored_artifacts {
	struct artifacts artifacts;
	const struct fetcher *fetcher;
};

struct mirrored_artifacts artifacts_from_mirrors(const struct fetcher *fetcher);
