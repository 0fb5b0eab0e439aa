/*
 * Sigstore's verification, offline. A certificate lasts for minutes, so a log or a timestamp
 * authority must witness that the signature existed while the certificate was valid.
 */
#pragma once

#include "provenance/signing/envelope.h"
#include "provenance/sigstore/trusted_root.h"

struct witnessed {
	struct period signed_in;  /* from the certificate's issue to the earliest trusted time */
	struct strings witnesses; /* "entry 42 of https://rekor.example.com" */
};

/* Whoever the certificate names did sign @envelope, or it fails with FAULT_REJECTED. */
MUST_CHECK bool sigstore_verify(struct arena *arena, const struct trusted_root *root,
				const struct envelope *envelope, struct witnessed *out,
				struct error *err);
/* Only the log entries and timestamps, for a signature that is known to be @key's. */
MUST_CHECK bool sigstore_verify_witnesses(struct arena *arena, const struct trusted_root *root,
					  const struct envelope *envelope, const struct key *key,
					  struct witnessed *out, struct error *err);
