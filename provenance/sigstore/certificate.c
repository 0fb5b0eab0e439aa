#include "provenance/sigstore/certificate.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#define MAX_CERTIFICATE_SIZE (64 * KIB)

/* Fulcio's extensions. Those up to 6 hold bare text, and later ones a DER string. */
#define FULCIO_OID "1.3.6.1.4.1.57264.1."
enum extension {
	OLD_ISSUER = 1,
	OLD_COMMIT = 3,
	OLD_GITHUB_REPOSITORY = 5,
	OLD_REF = 6,
	USER_NAME = 7,
	ISSUER = 8,
	REPOSITORY = 12,
	COMMIT = 13,
	REF = 14,
};

#define GITHUB_ISSUER "https://token.actions.githubusercontent.com"

bool period_contains(const struct period *period, int64_t time)
{
	return period->start <= time && time <= period->end;
}

void certificate_release(X509 **certificate)
{
	X509_free(*certificate);
	*certificate = NULL;
}

bool certificate_parse(struct str der, X509 **out, struct error *err)
{
	const unsigned char *at = (const unsigned char *)der.ptr;

	*out = der.len <= MAX_CERTIFICATE_SIZE ? d2i_X509(NULL, &at, (long)der.len) : NULL;
	ERR_clear_error();
	if (*out && (const char *)at == der.ptr + der.len)
		return true;
	certificate_release(out);
	return fail(err, FAULT_INPUT, "a certificate is not X.509 in DER of at most 64 KiB");
}

bool pem_decode(struct arena *arena, struct str pem, struct str *der)
{
	BIO *reader = BIO_new_mem_buf(pem.ptr ?: "", pem.len > MIB ? 0 : (int)pem.len);
	char *label = NULL, *headers = NULL;
	unsigned char *bytes = NULL;
	long len = 0;
	bool is_read = PEM_read_bio(reader, &label, &headers, &bytes, &len) == 1;

	if (is_read)
		*der = (struct str){ arena_copy(arena, bytes, len), len };
	OPENSSL_free(label);
	OPENSSL_free(headers);
	OPENSSL_free(bytes);
	BIO_free(reader);
	ERR_clear_error();
	return is_read;
}

/* NULL unless a C string can hold it: a NUL must not cut a name down to a trusted one. */
static const char *text_of(struct arena *arena, const ASN1_STRING *string)
{
	const struct str text = { (const char *)ASN1_STRING_get0_data(string),
				  ASN1_STRING_length(string) };

	if (!text.len || memchr(text.ptr, 0, text.len) || !utf8_is_valid(text))
		return NULL;
	return str_dup(arena, text);
}

static bool is_extension(const ASN1_OBJECT *object, enum extension number)
{
	char found[64], wanted[64];

	snprintf(wanted, sizeof(wanted), FULCIO_OID "%d", number);
	return OBJ_obj2txt(found, sizeof(found), object, 1) > 0 && streq(found, wanted);
}

static const char *decode_extension(struct arena *arena, const ASN1_OCTET_STRING *value)
{
	const unsigned char *at = ASN1_STRING_get0_data(value);
	ASN1_UTF8STRING *string = d2i_ASN1_UTF8STRING(NULL, &at, ASN1_STRING_length(value));
	const char *text = string ? text_of(arena, string) : NULL;

	ASN1_UTF8STRING_free(string);
	return text;
}

/* Leaves *@out alone if there is none. One that is there and unreadable is not "none". */
static bool read_extension(struct arena *arena, const X509 *certificate, enum extension number,
			   const char **out, struct error *err)
{
	for (int i = 0; i < X509_get_ext_count(certificate); i++) {
		X509_EXTENSION *extension = X509_get_ext(certificate, i);
		const ASN1_OCTET_STRING *value = X509_EXTENSION_get_data(extension);

		if (!is_extension(X509_EXTENSION_get_object(extension), number))
			continue;
		*out = number <= OLD_REF ? text_of(arena, value) : decode_extension(arena, value);
		ERR_clear_error();
		return *out ||
		       fail(err, FAULT_INPUT,
			    "the certificate's extension " FULCIO_OID "%d is not text", number);
	}
	return true;
}

static const ASN1_STRING *name_string(const GENERAL_NAME *name)
{
	if (name->type == GEN_URI || name->type == GEN_EMAIL)
		return name->d.ia5;
	if (name->type != GEN_OTHERNAME || !is_extension(name->d.otherName->type_id, USER_NAME))
		return NULL;
	const ASN1_TYPE *value = name->d.otherName->value;

	return value->type == V_ASN1_UTF8STRING ? value->value.utf8string : NULL;
}

static const char *read_subject(struct arena *arena, const X509 *certificate)
{
	GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
	const ASN1_STRING *string = NULL;

	for (int i = 0; i < sk_GENERAL_NAME_num(names) && !string; i++)
		string = name_string(sk_GENERAL_NAME_value(names, i));
	const char *subject = string ? text_of(arena, string) : NULL;

	GENERAL_NAMES_free(names);
	ERR_clear_error();
	return subject;
}

bool certificate_read_claims(struct arena *arena, X509 *certificate, struct certificate_claims *out,
			     struct error *err)
{
	const char *github_repository = NULL;
	/* Each newer extension follows the one that it replaces. */
	const struct {
		enum extension number;
		const char **out;
	} fields[] = {
		{ OLD_ISSUER, &out->issuer },
		{ ISSUER, &out->issuer },
		{ OLD_COMMIT, &out->commit },
		{ COMMIT, &out->commit },
		{ OLD_REF, &out->ref },
		{ REF, &out->ref },
		{ OLD_GITHUB_REPOSITORY, &github_repository },
		{ REPOSITORY, &out->repository },
	};

	*out = (struct certificate_claims){ .subject = read_subject(arena, certificate) };
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		if (!read_extension(arena, certificate, fields[i].number, fields[i].out, err))
			return false;
	if (!out->repository && github_repository && streq(out->issuer, GITHUB_ISSUER))
		out->repository = arena_printf(arena, "https://github.com/%s", github_repository);
	return true;
}

static bool read_time(const ASN1_TIME *time, int64_t *out)
{
	struct tm parts;

	if (ASN1_TIME_to_tm(time, &parts) != 1)
		return false;
	*out = timegm(&parts);
	return true;
}

struct period certificate_period(const X509 *certificate)
{
	struct period period;

	if (read_time(X509_get0_notBefore(certificate), &period.start) &&
	    read_time(X509_get0_notAfter(certificate), &period.end))
		return period;
	return (struct period){ .start = 1, .end = 0 };
}

bool certificate_is_root(X509 *certificate)
{
	bool is_root = X509_self_signed(certificate, 0) == 1;

	ERR_clear_error();
	return is_root;
}

bool certificate_key(X509 *certificate, struct key *out, struct error *err)
{
	return key_adopt("the certificate's key", X509_get_pubkey(certificate), out, err);
}

/* OpenSSL takes a certificate without the extension to be good for anything. */
static bool is_for(X509 *certificate, enum certificate_use use)
{
	uint32_t wanted = use == USE_CODE_SIGNING ? XKU_CODE_SIGN : XKU_TIMESTAMP;
	uint32_t flags = X509_get_extension_flags(certificate);

	if (!(flags & EXFLAG_XKUSAGE) || (use == USE_CODE_SIGNING && flags & EXFLAG_CA))
		return false;
	return X509_get_extended_key_usage(certificate) & wanted &&
	       X509_get_key_usage(certificate) & (KU_DIGITAL_SIGNATURE | KU_NON_REPUDIATION);
}

struct path {
	X509_STORE_CTX *context;
	STACK_OF(X509) * roots, *intermediates;
};

static void path_release(struct path *path)
{
	X509_STORE_CTX_free(path->context);
	sk_X509_free(path->roots);
	sk_X509_free(path->intermediates);
	ERR_clear_error();
}

/* Times are left to check_path(): OpenSSL counts a certificate's last second as past its end. */
static bool build_path(X509 *certificate, const struct authority *authority, struct path *out)
{
	*out = (struct path){ .context = X509_STORE_CTX_new(),
			      .roots = sk_X509_new_null(),
			      .intermediates = sk_X509_new_null() };
	for (size_t i = 0; i < authority->chain.len; i++)
		sk_X509_push(i + 1 < authority->chain.len ? out->intermediates : out->roots,
			     authority->chain.items[i]);
	if (!out->context ||
	    !X509_STORE_CTX_init(out->context, NULL, certificate, out->intermediates))
		return false;
	X509_STORE_CTX_set0_trusted_stack(out->context, out->roots);
	X509_STORE_CTX_set_flags(out->context,
				 X509_V_FLAG_NO_CHECK_TIME | X509_V_FLAG_PARTIAL_CHAIN);
	return X509_verify_cert(out->context) == 1;
}

static bool check_path(const STACK_OF(X509) * chain, const struct authority *authority,
		       int64_t time, struct error *err)
{
	for (int i = 0; i < sk_X509_num(chain); i++) {
		const struct period valid = certificate_period(sk_X509_value(chain, i));

		if (!period_contains(&valid, time))
			return fail(err, FAULT_REJECTED, "%s was valid from %s to %s, not at %s",
				    i ? "a certificate of the chain" : "the certificate",
				    time_format(valid.start).text, time_format(valid.end).text,
				    time_format(time).text);
	}
	return period_contains(&authority->valid, time) ||
	       fail(err, FAULT_REJECTED, "the trusted root does not trust the authority %s at %s",
		    authority->name, time_format(time).text);
}

bool certificate_verify(X509 *certificate, enum certificate_use use,
			const struct authorities *authorities, int64_t time, X509 **issuer,
			struct error *err)
{
	AUTO(error) problem = { 0 };

	if (!is_for(certificate, use))
		return fail(err, FAULT_REJECTED, "the certificate is not for %s",
			    use == USE_CODE_SIGNING ? "code signing" : "timestamping");
	fail(&problem, FAULT_REJECTED, "no authority of the trusted root issued the certificate");
	vec_each (authority, authorities) {
		AUTO(path) path = { 0 };

		if (!build_path(certificate, authority, &path))
			continue;
		const STACK_OF(X509) *chain = X509_STORE_CTX_get0_chain(path.context);

		if (check_path(chain, authority, time, &problem)) {
			*issuer = sk_X509_value(chain, 1); /* NULL if it is itself the root */
			return true;
		}
	}
	error_move(err, &problem);
	return false;
}
