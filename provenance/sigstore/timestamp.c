#include "provenance/sigstore/timestamp.h"

#include <openssl/err.h>
#include <openssl/ts.h>

#define MAX_RESPONSE_SIZE (256 * KIB)

struct token {
	TS_RESP *response;
	STACK_OF(X509) * known; /* every certificate of the authorities */
	STACK_OF(X509) * signers;
};

static void token_release(struct token *token)
{
	sk_X509_free(token->signers);
	sk_X509_free(token->known);
	TS_RESP_free(token->response);
	ERR_clear_error();
}

static bool read_hash_kind(const X509_ALGOR *algorithm, enum hash_kind *out)
{
	switch (OBJ_obj2nid(algorithm->algorithm)) {
	case NID_sha256:
		*out = HASH_SHA256;
		return true;
	case NID_sha384:
		*out = HASH_SHA384;
		return true;
	case NID_sha512:
		*out = HASH_SHA512;
		return true;
	default:
		return false;
	}
}

static bool read_info(struct arena *arena, TS_TST_INFO *info, struct timestamp *out,
		      struct error *err)
{
	TS_MSG_IMPRINT *imprint = TS_TST_INFO_get_msg_imprint(info);
	const ASN1_OCTET_STRING *hash = TS_MSG_IMPRINT_get_msg(imprint);
	struct tm parts;

	if (!read_hash_kind(TS_MSG_IMPRINT_get_algo(imprint), &out->hash_kind))
		return fail(err, FAULT_REJECTED, "its hash is not SHA-256, -384 or -512");
	if (ASN1_TIME_to_tm(TS_TST_INFO_get_time(info), &parts) != 1)
		return fail(err, FAULT_REJECTED, "its time is unreadable");
	out->time = timegm(&parts);
	out->hash.len = ASN1_STRING_length(hash);
	out->hash.ptr = arena_copy(arena, ASN1_STRING_get0_data(hash), out->hash.len);
	return true;
}

/* The signer's certificate may come with the token. It is then held to the authorities as any. */
static bool find_signer(struct token *token, const struct authorities *authorities, X509 **out,
			struct error *err)
{
	PKCS7 *signed_data = TS_RESP_get_token(token->response);

	token->known = sk_X509_new_null();
	vec_each (authority, authorities)
		vec_each (certificate, &authority->chain)
			sk_X509_push(token->known, *certificate);
	token->signers = PKCS7_get0_signers(signed_data, token->known, 0);
	if (sk_X509_num(token->signers) != 1)
		return fail(err, FAULT_REJECTED, "no authority of the trusted root signed it");
	*out = sk_X509_value(token->signers, 0);
	return PKCS7_verify(signed_data, token->signers, NULL, NULL, NULL,
			    PKCS7_NOVERIFY | PKCS7_NOINTERN) == 1 ||
	       fail(err, FAULT_REJECTED, "it does not match its authority's signature");
}

bool timestamp_verify(struct arena *arena, struct str response,
		      const struct authorities *authorities, struct timestamp *out,
		      struct error *err)
{
	const unsigned char *at = (const unsigned char *)response.ptr;
	AUTO(token) token = { 0 };
	X509 *signer, *issuer;

	if (response.len <= MAX_RESPONSE_SIZE)
		token.response = d2i_TS_RESP(NULL, &at, (long)response.len);
	/* OpenSSL gives the content only of a response whose status is "granted". */
	TS_TST_INFO *info = token.response ? TS_RESP_get_tst_info(token.response) : NULL;

	if (!info)
		return fail(err, FAULT_REJECTED, "it is not a granted RFC 3161 response");
	return read_info(arena, info, out, err) && find_signer(&token, authorities, &signer, err) &&
	       certificate_verify(signer, USE_TIMESTAMPING, authorities, out->time, &issuer, err);
}
