/* Signed payloads: DSSE envelopes (v1.0), bare or inside a Sigstore bundle. */
#pragma once

#include "provenance/sigstore/material.h"

#define MEDIA_STATEMENT "application/vnd.in-toto+json"
#define MEDIA_ENVELOPE "application/vnd.dsse.envelope.v1+json"
#define MEDIA_BUNDLE MEDIA_BUNDLE_FAMILY ".v0.3+json"

struct envelope {
	struct str message; /* the very bytes that were signed */
	struct str content; /* their end, in a DSSE envelope */
	struct str payload; /* the same if it is a statement, or else empty */
	VEC(struct str) signatures;
	struct digest claimed_signer; /* a key's fingerprint, or unset; anyone can write it */
	struct verification_material material;

	/* A bundle may instead sign a file that it does not hold. */
	bool is_detached;
	enum hash_kind hash_kind;
	struct str hash; /* as the bundle claims, or empty, until its reader puts the file's here */
};

/* The text of a bundle in which @key signs @statement. */
MUST_CHECK bool envelope_seal(struct arena *arena, const struct key *key, struct str statement,
			      struct str *bundle, struct error *err);

/* Takes a bundle or a bare envelope. Fails with FAULT_INPUT if it is malformed. */
MUST_CHECK bool envelope_parse(struct arena *arena, struct str text, struct envelope *out,
			       struct error *err);

bool envelope_is_signed_by(const struct envelope *envelope, const struct key *key);
