/* Where an adopted index keeps its files, which a mirrors file must name as `hosts`. */
#pragma once

#include "mirrors/fetch.h"

/*
 * Reads the page of one package that every such index has, and adds what `hosts` needs for its
 * files. A mirror without links, such as apt's, is not asked.
 */
MUST_CHECK bool link_hosts(struct arena *arena, const struct fetcher *fetcher,
			   const struct mirror *mirror, struct strings *hosts, struct error *err);
