/* Lists that a registry sends in pages: referrers, and tags. Every function is thread-safe. */
#pragma once

#include "mirrors/registry/exchange.h"

/* The URL in `Link: <URL>; rel="next"` (RFC 8288), or NULL. */
const char *registry_next_link(struct arena *arena, const struct http_response *response);

struct pages {
	VEC_OF(struct str);
	struct http_response refusal; /* of the first page, if there is none */
};

/* A list that ends early is an error, never a short list. @action completes "cannot …". */
MUST_CHECK bool registry_read_pages(struct arena *arena, struct registry *registry,
				    const char *path, const char *action, struct pages *out,
				    struct error *err);

#define RECORD_TAG_INFIX ".record-"

/*
 * Adds the tags of records that start with @prefix, or else fills in @refusal, whose status is
 * otherwise zero. A repository's tags grow with its history, so the list is kept until
 * registry_forget_tags(): after each write, and after an ordinary tag was read.
 */
MUST_CHECK bool registry_record_tags(struct arena *arena, struct registry *registry,
				     const char *prefix, struct strings *out,
				     struct http_response *refusal, struct error *err);
