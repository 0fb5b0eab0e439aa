/* Signed payloads: DSSE envelopes (v1.0), bare or inside a Sigstore bundle (v0.3). */
#pragma once

#include "base/json/json.h"
#include "provenance/signing/key.h"

#define MEDIA_STATEMENT "application/vnd.in-toto+json"
#define MEDIA_ENVELOPE "application/vnd.dsse.envelope.v1+json"
#define MEDIA_BUNDLE_FAMILY "application/vnd.dev.sigstore.bundle"
#define MEDIA_BUNDLE MEDIA_BUNDLE_FAMILY ".v0.3+json"

struct envelope {
	struct str message; /* the very bytes that were signed */
	struct str payload; /* their end; empty unless the envelope holds a statement */
	VEC(struct str) signatures;
	struct digest claimed_signer; /* a key's fingerprint, or unset; anyone can write it */
	bool has_certificate;	      /* which names the signer, as in keyless signing */
};

/* The text of a bundle in which @key signs @statement. */
MUST_CHECK bool envelope_seal(struct arena *arena, const struct key *key, struct str statement,
			      struct str *bundle, struct error *err);

/* Takes a bundle or a bare envelope. Fails with FAULT_INPUT if it is malformed. */
MUST_CHECK bool envelope_parse(struct arena *arena, struct str text, struct envelope *out,
			       struct error *err);

bool envelope_is_signed_by(const struct envelope *envelope, const struct key *key);
