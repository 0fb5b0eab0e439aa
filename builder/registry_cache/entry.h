/*
 * One record of the store as an OCI artifact, under a tag of its own. docs/reference/cache.md has
 * the format. Nothing in the manifest is trusted: all that is used comes from its signed statement.
 */
#pragma once

#include "oci/image/repository.h"
#include "provenance/signing/key.h"

#define MEDIA_CACHE_ENTRY "application/vnd.imgbuild.cache-entry.v1"

/* A blob of the store, and its form in the registry: compressed, or the very same. */
struct shipped_blob {
	struct blob plain, stored;
};

struct cache_statement {
	const char *label;
	struct digest key;
	struct shipped_blob payload; /* see payload.h */
	VEC(struct shipped_blob) blobs;
};

/* Each signer has tags of its own, so none can push another's entries aside by accident. */
const char *cache_entry_tag(struct arena *arena, const struct digest *key,
			    const struct key *signer);

struct descriptor cache_blob_descriptor(const struct blob *stored);

/* Puts the signed statement and the manifest in the store. */
MUST_CHECK bool cache_entry_compose(const struct store *store,
				    const struct cache_statement *statement,
				    const struct key *signer, struct descriptor *bundle,
				    struct descriptor *manifest, struct error *err);

/* Finds the signed statement that @manifest names. */
MUST_CHECK bool cache_entry_bundle(struct arena *arena, struct str manifest, struct descriptor *out,
				   struct error *err);
/* Fails unless @signer signed it, for @key and for this version of imgbuild. */
MUST_CHECK bool cache_entry_verify(struct arena *arena, struct str bundle, const struct digest *key,
				   const struct key *signer, struct cache_statement *out,
				   struct error *err);
/* The part of that which follows the signature. */
MUST_CHECK bool cache_statement_parse(struct arena *arena, struct str text,
				      struct cache_statement *out, struct error *err);
