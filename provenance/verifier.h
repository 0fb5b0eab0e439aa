/*
 * Trust. A verifier turns an envelope into a signer and, where it can, a trusted time. A public key
 * is one kind and a Sigstore identity another; whoever holds verifiers need not know which.
 */
#pragma once

#include "provenance/sigstore/identity.h"
#include "provenance/sigstore/verify.h"

#include <time.h>

struct signer {
	const char *name; /* the key's, or the certificate's subject */
	struct digest id; /* a key's fingerprint, or a hash of the issuer and subject */
	struct certificate_claims certificate; /* zeroed for a key */
	struct witnessed witnessed;	       /* no witnesses means no trusted time */
};

/*
 * The signer's own date for a statement, moved into the period in which it was provably signed.
 * The end alone would not do: anyone can have an old signature stamped again.
 */
struct timespec signer_date(const struct signer *signer, struct timespec claimed);

/* A resource, for its key. It borrows its trusted root. */
struct verifier {
	const struct verifier_kind *kind;
	const char *name;
	struct digest id; /* equal for verifiers that trust the same */
	struct key key;
	struct trusted_identity identity;
	const struct trusted_root *root;
};

struct verifiers {
	VEC_OF(struct verifier);
};

/* With a @root, the signature must also be in its logs or carry its timestamp. */
struct verifier verifier_of_key(const struct key *key, const struct trusted_root *root);
struct verifier verifier_of_identity(const struct trusted_identity *identity,
				     const struct trusted_root *root);
bool verifier_is_key(const struct verifier *verifier);
void verifier_release(struct verifier *verifier);

/* Fails with FAULT_REJECTED, saying why, unless @verifier's signer signed @envelope. */
MUST_CHECK bool verifier_check(struct arena *arena, const struct verifier *verifier,
			       const struct envelope *envelope, struct signer *out,
			       struct error *err);
/* True if @envelope says that it is this signer's, or hides whether. Anyone can say so. */
bool verifier_is_claimed(const struct verifier *verifier, const struct envelope *envelope);

/* verifier_check() for any one of @verifiers. */
MUST_CHECK bool verifiers_check(struct arena *arena, const struct verifiers *verifiers,
				const struct envelope *envelope, struct signer *out,
				struct error *err);
