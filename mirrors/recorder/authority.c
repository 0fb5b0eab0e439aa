#include "mirrors/recorder/authority.h"

#include <arpa/inet.h>
#include <gnutls/x509.h>
#include <time.h>

#define DAY ((time_t)24 * 60 * 60)

/* GnuTLS's statuses are zero or negative, so `?:` gives the first failure. */

static int make_key(gnutls_x509_privkey_t *key)
{
	const unsigned curve = GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1);

	return gnutls_x509_privkey_init(key)
		       ?: gnutls_x509_privkey_generate(*key, GNUTLS_PK_ECDSA, curve, 0);
}

static int set_lifetime(gnutls_x509_crt_t certificate)
{
	return gnutls_x509_crt_set_activation_time(certificate, time(NULL) - DAY)
		       ?: gnutls_x509_crt_set_expiration_time(certificate, time(NULL) + 30 * DAY);
}

/* Strict clients, such as Python 3.13, want both key identifiers and the key usage. */
static int describe(const struct authority *authority, gnutls_x509_crt_t certificate,
		    gnutls_x509_privkey_t key, const char *name)
{
	const uint8_t serial[] = { 1, (uint8_t)(authority->issued.used >> 8),
				   (uint8_t)authority->issued.used, key == authority->key };
	uint8_t id[20], issuer_id[20];
	size_t size = sizeof(id);
	int status = gnutls_x509_privkey_get_key_id(key, 0, id, &size)
			     ?: gnutls_x509_privkey_get_key_id(authority->key, 0, issuer_id, &size);

	if (!status)
		status = gnutls_x509_crt_set_version(certificate, 3)
			?: gnutls_x509_crt_set_serial(certificate, serial, sizeof(serial))
			?: gnutls_x509_crt_set_dn(certificate, name, NULL);
	if (!status)
		status = gnutls_x509_crt_set_key(certificate, key)
			?: gnutls_x509_crt_set_subject_key_id(certificate, id, size)
			?: gnutls_x509_crt_set_authority_key_id(certificate, issuer_id, size);
	return status ?: set_lifetime(certificate);
}

static int sign(const struct authority *authority, gnutls_x509_crt_t certificate)
{
	return gnutls_x509_crt_sign2(certificate, authority->certificate, authority->key,
				     GNUTLS_DIG_SHA256, 0);
}

static int export(struct authority *authority, gnutls_x509_crt_fmt_t format, struct str *out)
{
	gnutls_datum_t bytes = { 0 };
	int status = gnutls_x509_crt_export2(authority->certificate, format, &bytes);

	if (!status)
		*out = (struct str){ arena_copy(&authority->arena, bytes.data, bytes.size),
				     bytes.size };
	gnutls_free(bytes.data);
	return status;
}

static int certify_itself(struct authority *authority)
{
	int status = gnutls_x509_crt_init(&authority->certificate);
	gnutls_x509_crt_t certificate = authority->certificate;

	if (!status)
		status = describe(authority, certificate, authority->key, "CN=imgbuild recorder")
			?: gnutls_x509_crt_set_ca_status(certificate, true)
			?: gnutls_x509_crt_set_key_usage(certificate, GNUTLS_KEY_KEY_CERT_SIGN);
	return status ?: sign(authority, certificate);
}

bool authority_create(struct authority *authority, struct error *err)
{
	pthread_mutex_init(&authority->mutex, NULL);
	int status = make_key(&authority->key)
		?: make_key(&authority->server_key)
		?: certify_itself(authority);

	if (!status)
		status = gnutls_privkey_init(&authority->server_signer)
				 ?: gnutls_privkey_import_x509(authority->server_signer,
							       authority->server_key, 0);
	if (!status)
		status = export(authority, GNUTLS_X509_FMT_PEM, &authority->pem)
				 ?: export(authority, GNUTLS_X509_FMT_DER, &authority->der);
	return !status || fail(err, FAULT_SYSTEM, "cannot make the recorder's certificate: %s",
			       gnutls_strerror(status));
}

static int name_server(gnutls_x509_crt_t certificate, const char *name)
{
	struct in_addr address;

	if (inet_pton(AF_INET, name, &address) == 1)
		return gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS,
							    &address, sizeof(address),
							    GNUTLS_FSAN_SET);
	return gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, name,
						    strlen(name), GNUTLS_FSAN_SET);
}

static gnutls_pcert_st *issue(struct authority *authority, const char *name)
{
	gnutls_pcert_st *issued = arena_new(&authority->arena, gnutls_pcert_st);
	gnutls_x509_crt_t certificate = NULL;
	int status = gnutls_x509_crt_init(&certificate)
		?: describe(authority, certificate, authority->server_key, "O=imgbuild recorder")
		?: name_server(certificate, name);

	if (!status)
		status = gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER,
							     false)
			?: sign(authority, certificate)
			?: gnutls_pcert_import_x509(issued, certificate, 0);
	gnutls_x509_crt_deinit(certificate);
	if (status)
		return NULL;
	map_put(&authority->arena, &authority->issued, arena_strdup(&authority->arena, name),
		issued);
	return issued;
}

gnutls_pcert_st *authority_certify(struct authority *authority, const char *name)
{
	pthread_mutex_lock(&authority->mutex);
	gnutls_pcert_st *issued = map_get(&authority->issued, name);

	if (!issued && authority->issued.used < AUTHORITY_MAX_NAMES)
		issued = issue(authority, name);
	pthread_mutex_unlock(&authority->mutex);
	return issued;
}

void authority_release(struct authority *authority)
{
	size_t cursor = 0;

	for (gnutls_pcert_st *issued; (issued = map_next(&authority->issued, &cursor));)
		gnutls_pcert_deinit(issued);
	gnutls_privkey_deinit(authority->server_signer);
	gnutls_x509_crt_deinit(authority->certificate);
	gnutls_x509_privkey_deinit(authority->server_key);
	gnutls_x509_privkey_deinit(authority->key);
	arena_release(&authority->arena);
}
