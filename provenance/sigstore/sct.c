/* OpenSSL parses SCTs. It would verify them too, but only against logs that a file names. */
#include "provenance/sigstore/sct.h"

#include <openssl/ct.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

enum {
	SIGNATURE_TYPE_CERTIFICATE = 0,
	ENTRY_TYPE_PRECERTIFICATE = 1,
};

static void put_number(struct buf *out, uint64_t number, int width)
{
	while (width--)
		buf_putc(out, (char)(number >> (8 * width)));
}

/* What the log saw: the hash of the issuer's key, and the certificate before it had SCTs. */
static bool encode_precertificate(X509 *certificate, X509 *issuer, struct buf *out)
{
	AUTO_CERTIFICATE copy = X509_dup(certificate);
	unsigned char *key = NULL, *body = NULL;

	if (!copy || !issuer)
		return false;
	X509_EXTENSION_free(
		X509_delete_ext(copy, X509_get_ext_by_NID(copy, NID_ct_precert_scts, -1)));
	int key_len = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(issuer), &key);
	int body_len = i2d_re_X509_tbs(copy, &body);

	if (key_len > 0 && body_len > 0) {
		const struct digest key_hash = digest_of((struct str){ (char *)key, key_len });

		buf_append(out, &key_hash, sizeof(key_hash));
		put_number(out, body_len, 3);
		buf_append(out, body, body_len);
	}
	OPENSSL_free(key);
	OPENSSL_free(body);
	return out->len;
}

static bool is_signed_by(const SCT *sct, struct str precertificate, const struct key *key)
{
	unsigned char *extensions, *signature;
	size_t extensions_len = SCT_get0_extensions(sct, &extensions);
	size_t signature_len = SCT_get0_signature(sct, &signature);
	AUTO(buf) message = { 0 };

	put_number(&message, SCT_VERSION_V1, 1);
	put_number(&message, SIGNATURE_TYPE_CERTIFICATE, 1);
	put_number(&message, SCT_get_timestamp(sct), 8);
	put_number(&message, ENTRY_TYPE_PRECERTIFICATE, 2);
	buf_put_str(&message, precertificate);
	put_number(&message, extensions_len, 2);
	if (extensions_len)
		buf_append(&message, extensions, extensions_len);
	return key_verify(key, buf_str(&message), (struct str){ (char *)signature, signature_len });
}

static bool verify_any(const STACK_OF(SCT) * list, struct str precertificate,
		       const struct trusted_logs *logs, struct error *problem)
{
	fail(problem, FAULT_REJECTED,
	     "the certificate has no SCT from a certificate log of the trusted root");
	for (int i = 0; i < sk_SCT_num(list); i++) {
		const SCT *sct = sk_SCT_value(list, i);
		unsigned char *id;
		size_t id_len = SCT_get0_log_id(sct, &id);

		if (SCT_get_version(sct) != SCT_VERSION_V1)
			continue;
		const struct trusted_log *log =
			trusted_log_find(logs, (struct str){ (char *)id, id_len });

		if (!log)
			continue;
		if (!is_signed_by(sct, precertificate, &log->key))
			fail(problem, FAULT_REJECTED, "the certificate's SCT is not signed by %s",
			     log->name);
		else if (trusted_log_require_valid(log, SCT_get_timestamp(sct) / 1000, problem))
			return true;
	}
	return false;
}

bool sct_verify(X509 *certificate, X509 *issuer, const struct trusted_logs *logs, struct error *err)
{
	AUTO(buf) precertificate = { 0 };
	AUTO(error) problem = { 0 };
	STACK_OF(SCT) *list = NULL;

	if (encode_precertificate(certificate, issuer, &precertificate))
		list = X509_get_ext_d2i(certificate, NID_ct_precert_scts, NULL, NULL);
	bool is_logged = verify_any(list, buf_str(&precertificate), logs, &problem);

	SCT_LIST_free(list);
	ERR_clear_error();
	if (!is_logged)
		error_move(err, &problem);
	return is_logged;
}
