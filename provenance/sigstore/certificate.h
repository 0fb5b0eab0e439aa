/* X.509 certificates, over OpenSSL: what Fulcio writes into one, and whether an authority did. */
#pragma once

#include "provenance/signing/key.h"

#include "base/memory/vec.h"

#define AUTO_CERTIFICATE __attribute__((cleanup(certificate_release))) struct x509_st *

struct x509_st;

/* A closed interval, in seconds since 1970. */
struct period {
	int64_t start, end;
};

bool period_contains(const struct period *period, int64_t time);

/* A certificate authority or a timestamp authority. */
struct authority {
	const char *name;
	VEC(struct x509_st *) chain; /* the root is the last */
	struct period valid;
};

struct authorities {
	VEC_OF(struct authority);
};

/* Whom a certificate names. The CI system states the last three, if one asked for it. */
struct certificate_claims {
	const char *subject, *issuer; /* "dev@example.com" and the OIDC provider that says so */
	const char *repository, *ref, *commit;
};

/* Both fail with FAULT_INPUT. */
MUST_CHECK bool certificate_parse(struct str der, struct x509_st **out, struct error *err);
MUST_CHECK bool certificate_read_claims(struct arena *arena, struct x509_st *certificate,
					struct certificate_claims *out, struct error *err);
void certificate_release(struct x509_st **certificate);

/* The bytes of the first block in @pem, whatever its label. */
bool pem_decode(struct arena *arena, struct str pem, struct str *der);

struct period certificate_period(const struct x509_st *certificate);
bool certificate_is_root(struct x509_st *certificate);
MUST_CHECK bool certificate_key(struct x509_st *certificate, struct key *out, struct error *err);

enum certificate_use {
	USE_CODE_SIGNING,
	USE_TIMESTAMPING,
};

/*
 * Fails with FAULT_REJECTED unless @certificate is for @use, and it, its chain and one of
 * @authorities were all valid at @time. *@issuer is borrowed from that authority.
 */
MUST_CHECK bool certificate_verify(struct x509_st *certificate, enum certificate_use use,
				   const struct authorities *authorities, int64_t time,
				   struct x509_st **issuer, struct error *err);
