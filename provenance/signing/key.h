/*
 * Signing keys, over OpenSSL: ECDSA and RSA (PKCS #1 v1.5) with SHA-256, and pure Ed25519,
 * which is how cosign verifies each. A key is a resource, and several threads may use one.
 */
#pragma once

#include "base/digest.h"

#define KEY_MAX_SIZE (64 * KIB)

struct key {
	const char *name;	   /* for messages: where it came from */
	struct digest fingerprint; /* of the public half, as a DER SubjectPublicKeyInfo */
	struct evp_pkey_st *pair;
	const char *program;	       /* that holds the private half, or NULL */
	const struct keyless *keyless; /* if set, there is no pair: only envelope_seal() signs */
};

/* Both borrow @name, and fail with FAULT_INPUT on anything but a strong key of the right half. */
MUST_CHECK bool key_parse_public(const char *name, struct str pem, struct key *out,
				 struct error *err);
MUST_CHECK bool key_parse_private(const char *name, struct str pem, const char *passphrase,
				  struct key *out, struct error *err);
bool key_needs_passphrase(struct str pem);
/* A SubjectPublicKeyInfo or an RSAPublicKey. */
MUST_CHECK bool key_parse_der(const char *name, struct str der, struct key *out, struct error *err);
/* Takes ownership of @pair, which may be NULL for a key that OpenSSL could not read. */
MUST_CHECK bool key_adopt(const char *name, struct evp_pkey_st *pair, struct key *out,
			  struct error *err);

/* A key in a KMS or HSM. `PROGRAM public-key` prints its PEM; `PROGRAM sign` signs its input. */
MUST_CHECK bool key_from_program(const char *program, struct key *out, struct error *err);

/* Makes a P-256 pair, as PEM. A @passphrase that is not NULL protects the private half. */
MUST_CHECK bool key_generate(struct arena *arena, const char *passphrase, struct str *private_pem,
			     struct str *public_pem, struct error *err);

MUST_CHECK bool key_sign(struct arena *arena, const struct key *key, struct str message,
			 struct str *signature, struct error *err);
/* A larger curve may also sign with the hash of its own size. Without a pair, both are false. */
bool key_verify(const struct key *key, struct str message, struct str signature);
/* For a message that is known only by its hash, which pure Ed25519 cannot sign. */
bool key_verify_hash(const struct key *key, enum hash_kind kind, struct str hash,
		     struct str signature);

/* Another handle on the same key, to be released by itself. */
struct key key_share(const struct key *key);
void key_release(struct key *key);
