/*
 * How URLs look to a program behind the proxy. It would reach an https: URL through a tunnel that
 * we could not see into, and a file: URL without asking, so both are shown to it as http: URLs.
 */
#pragma once

#include "mirrors/mirrors.h"

const char *url_rewrite(struct arena *arena, const char *url);

/* Appends @page, which is HTML or JSON, with each quoted link rewritten. */
void url_rewrite_page(struct buf *out, struct str page);

/* The reverse. An http: URL stands for itself only where @mirror approves it and not its twin. */
const char *url_rewrite_undo(struct arena *arena, const struct mirror *mirror, const char *seen);
