/* A certificate authority that lasts for one step, over GnuTLS. Its keys never leave memory. */
#pragma once

#include "base/error.h"
#include "base/memory/map.h"

#include <gnutls/abstract.h>
#include <pthread.h>

#define AUTHORITY_MAX_NAMES 1000

struct authority {
	struct arena arena;
	struct str pem, der; /* its certificate */
	gnutls_x509_privkey_t key, server_key;
	gnutls_privkey_t server_signer; /* `server_key`, as a TLS session wants it */
	gnutls_x509_crt_t certificate;
	pthread_mutex_t mutex;
	struct map issued;
};

/* Start it zeroed. */
MUST_CHECK bool authority_create(struct authority *authority, struct error *err);
void authority_release(struct authority *authority);

/* A server's certificate for a host name or an IPv4 address, or NULL. Thread-safe. */
gnutls_pcert_st *authority_certify(struct authority *authority, const char *name);
