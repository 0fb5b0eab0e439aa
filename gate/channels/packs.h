/*
 * Copies of a history's manifests and bundles in a few blobs, so that reading it does not take two
 * requests for each record.
 *
 * Packs are not trusted, and say nothing of which records exist: the registry's list of referrers
 * does. They only supply bytes that are asked for by digest. So one that is stale, damaged, forged
 * or gone costs requests, and changes no verdict.
 */
#pragma once

#include "oci/image/repository.h"

struct packs;

/* Loads what it can of the packs that belong to @anchor. */
struct packs *packs_open(struct arena *arena, struct repository *source,
			 const struct digest *anchor);
/* A view of the source that reads from the packs, and notes what they lack. */
struct repository *packs_view(struct packs *packs);
/* Packs what they lacked. Small packs are merged, so their number grows with the logarithm. */
MUST_CHECK bool packs_save(struct packs *packs, const struct store *store, struct error *err);

/* A pack is a JSON array of strings, each one document. */
MUST_CHECK bool pack_parse(struct arena *arena, struct str text, struct strings *out,
			   struct error *err);
