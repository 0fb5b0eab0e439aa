/* ADD of a URL, which is pinned as a step's download is. */
#pragma once

#include "builder/dockerfile/files/copy.h"
#include "builder/dockerfile/instructions/evaluation.h"

MUST_CHECK bool download_copy(const struct evaluation *now, struct copy copy, const char *url,
			      struct error *err);

/* The value of --checksum. Fails with FAULT_INPUT. */
MUST_CHECK bool checksum_parse(const char *text, struct digest *out, struct error *err);
