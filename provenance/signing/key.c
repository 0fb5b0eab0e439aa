#include "provenance/signing/key.h"

#include "base/io/process.h"
#include "base/text/encoding.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#define LEAST_RSA_BITS 2048
#define LEAST_CURVE_BITS 256
#define PASSPHRASE_ROUNDS 600000 /* of PBKDF2; OpenSSL's own default is 2048 */

#define AUTO_BIO __attribute__((cleanup(bio_release))) BIO *
#define AUTO_CONTEXT __attribute__((cleanup(context_release))) EVP_MD_CTX *

static void bio_release(BIO **bio)
{
	BIO_free(*bio);
}

static void context_release(EVP_MD_CTX **context)
{
	EVP_MD_CTX_free(*context);
}

struct key key_share(const struct key *key)
{
	if (key->pair)
		EVP_PKEY_up_ref(key->pair);
	return *key;
}

void key_release(struct key *key)
{
	EVP_PKEY_free(key->pair);
	key->pair = NULL;
}

static bool fail_openssl(struct error *err, const char *action)
{
	return fail(err, FAULT_SYSTEM, "OpenSSL cannot %s: %s", action,
		    ERR_reason_error_string(ERR_get_error()) ?: "no reason given");
}

static BIO *reader_of(struct str pem)
{
	return BIO_new_mem_buf(pem.ptr, pem.len > KEY_MAX_SIZE ? 0 : (int)pem.len);
}

static bool is_strong(const EVP_PKEY *pair)
{
	return EVP_PKEY_is_a(pair, "ED25519") ||
	       (EVP_PKEY_is_a(pair, "EC") && EVP_PKEY_get_bits(pair) >= LEAST_CURVE_BITS) ||
	       (EVP_PKEY_is_a(pair, "RSA") && EVP_PKEY_get_bits(pair) >= LEAST_RSA_BITS);
}

static bool finish_key(struct key *key, struct error *err)
{
	unsigned char *der = NULL;

	if (!is_strong(key->pair)) {
		fail(err, FAULT_INPUT, "%s is a %d-bit %s key, which is not accepted", key->name,
		     EVP_PKEY_get_bits(key->pair), EVP_PKEY_get0_type_name(key->pair));
		return fail_hint(err, "use P-256, as `imgbuild keygen` makes, Ed25519, or RSA of "
				      "at least 2048 bits");
	}
	int len = i2d_PUBKEY(key->pair, &der);

	if (len <= 0)
		return fail_openssl(err, "encode a public key");
	key->fingerprint = digest_of((struct str){ (const char *)der, len });
	OPENSSL_free(der);
	return true;
}

bool key_adopt(const char *name, EVP_PKEY *pair, struct key *out, struct error *err)
{
	*out = (struct key){ .name = name, .pair = pair };
	ERR_clear_error();
	return pair ? finish_key(out, err) : fail(err, FAULT_INPUT, "%s is unreadable", name);
}

bool key_parse_der(const char *name, struct str der, struct key *out, struct error *err)
{
	const unsigned char *at = (const unsigned char *)der.ptr, *again = at;
	long len = der.len > KEY_MAX_SIZE ? 0 : (long)der.len;

	return key_adopt(
		name, d2i_PUBKEY(NULL, &at, len) ?: d2i_PublicKey(EVP_PKEY_RSA, NULL, &again, len),
		out, err);
}

/* Without a callback, OpenSSL would prompt on the terminal by itself. */
static int give_passphrase(char *out, int room, int is_writing UNUSED, void *passphrase)
{
	struct str text = str_from(passphrase);

	if (!passphrase || text.len > (size_t)room)
		return -1;
	memcpy(out, text.ptr, text.len);
	return (int)text.len;
}

bool key_parse_public(const char *name, struct str pem, struct key *out, struct error *err)
{
	AUTO_BIO reader = reader_of(pem);

	*out = (struct key){ .name = name };
	if (str_contains(pem, "PRIVATE KEY-----")) {
		fail(err, FAULT_INPUT, "%s is a private key", name);
		return fail_hint(err, "verifying needs only the public half, such as NAME.pub");
	}
	out->pair = PEM_read_bio_PUBKEY(reader, NULL, give_passphrase, NULL);
	ERR_clear_error();
	if (out->pair)
		return finish_key(out, err);
	fail(err, FAULT_INPUT, "%s is not a public key", name);
	return fail_hint(err, "expected PEM that starts with -----BEGIN PUBLIC KEY-----");
}

bool key_needs_passphrase(struct str pem)
{
	return str_contains(pem, "BEGIN ENCRYPTED PRIVATE KEY") ||
	       str_contains(pem, "Proc-Type: 4,ENCRYPTED");
}

static bool fail_not_private(const char *name, struct str pem, struct error *err)
{
	if (key_needs_passphrase(pem))
		return fail(err, FAULT_INPUT, "the passphrase does not open %s", name);
	if (str_contains(pem, "SIGSTORE PRIVATE KEY") || str_contains(pem, "COSIGN PRIVATE KEY")) {
		fail(err, FAULT_INPUT, "%s is in cosign's own format, which only cosign reads",
		     name);
		return fail_hint(err, "make a key with `imgbuild keygen`; `cosign import-key-pair` "
				      "gives cosign the same one");
	}
	if (str_contains(pem, "OPENSSH PRIVATE KEY") || str_contains(pem, "PGP PRIVATE KEY")) {
		fail(err, FAULT_INPUT, "%s is an SSH or OpenPGP key, which cannot sign an image",
		     name);
		return fail_hint(err, "make one with `imgbuild keygen NAME`");
	}
	if (str_contains(pem, "PUBLIC KEY-----")) {
		fail(err, FAULT_INPUT, "%s is a public key", name);
		return fail_hint(err, "signing needs the private half, such as NAME.key");
	}
	fail(err, FAULT_INPUT, "%s is not a private key", name);
	return fail_hint(err, "expected PEM as `imgbuild keygen` or `openssl genpkey` writes it");
}

bool key_parse_private(const char *name, struct str pem, const char *passphrase, struct key *out,
		       struct error *err)
{
	AUTO_BIO reader = reader_of(pem);

	*out = (struct key){ .name = name };
	out->pair = PEM_read_bio_PrivateKey(reader, NULL, give_passphrase, (void *)passphrase);
	ERR_clear_error();
	return out->pair ? finish_key(out, err) : fail_not_private(name, pem, err);
}

static bool ask_program(struct arena *arena, const char *program, const char *request,
			struct str input, struct str *answer, struct error *err)
{
	const struct process process = {
		.argv = STRINGS(program, request),
		.input = input,
		.install_hint = "after exec:, name one executable file, without arguments",
	};

	return process_check(arena, &process, FAULT_SYSTEM, answer, err) ||
	       fail_within(err, "the signing program's \"%s\"", request);
}

bool key_from_program(const char *program, struct key *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str pem;

	if (!ask_program(&scratch, program, "public-key", str_from(""), &pem, err) ||
	    !key_parse_public("what the signing program printed", pem, out, err))
		return false;
	out->name = out->program = program;
	return true;
}

static bool write_private(BIO *writer, const EVP_PKEY *pair, const char *passphrase)
{
	PKCS8_PRIV_KEY_INFO *plain = EVP_PKEY2PKCS8(pair);
	X509_SIG *sealed = plain && passphrase
				   ? PKCS8_encrypt(-1, EVP_aes_256_cbc(), passphrase, -1, NULL, 16,
						   PASSPHRASE_ROUNDS, plain)
				   : NULL;
	bool written = passphrase ? sealed && PEM_write_bio_PKCS8(writer, sealed)
				  : plain && PEM_write_bio_PKCS8_PRIV_KEY_INFO(writer, plain);

	X509_SIG_free(sealed);
	PKCS8_PRIV_KEY_INFO_free(plain);
	return written;
}

static struct str text_of(struct arena *arena, BIO *writer)
{
	char *text = NULL;
	size_t len = BIO_get_mem_data(writer, &text);

	return (struct str){ arena_copy(arena, text, len), len };
}

bool key_generate(struct arena *arena, const char *passphrase, struct str *private_pem,
		  struct str *public_pem, struct error *err)
{
	AUTO(key) key = { .pair = EVP_EC_gen("P-256") };
	AUTO_BIO private_half = BIO_new(BIO_s_secmem());
	AUTO_BIO public_half = BIO_new(BIO_s_mem());

	if (!key.pair || !write_private(private_half, key.pair, passphrase) ||
	    !PEM_write_bio_PUBKEY(public_half, key.pair))
		return fail_openssl(err, "make a key");
	*private_pem = text_of(arena, private_half);
	*public_pem = text_of(arena, public_half);
	return true;
}

static const EVP_MD *hash_for(const struct key *key)
{
	return EVP_PKEY_is_a(key->pair, "ED25519") ? NULL : EVP_sha256();
}

static bool verify_with(const struct key *key, const EVP_MD *hash, struct str message,
			struct str signature)
{
	AUTO_CONTEXT context = EVP_MD_CTX_new();
	bool valid = EVP_DigestVerifyInit(context, NULL, hash, NULL, key->pair) == 1 &&
		     EVP_DigestVerify(context, (const uint8_t *)signature.ptr, signature.len,
				      (const uint8_t *)message.ptr, message.len) == 1;

	ERR_clear_error();
	return valid;
}

bool key_verify(const struct key *key, struct str message, struct str signature)
{
	if (!key->pair)
		return false;
	if (verify_with(key, hash_for(key), message, signature))
		return true;
	int bits = EVP_PKEY_is_a(key->pair, "EC") ? EVP_PKEY_get_bits(key->pair) : 0;

	return bits > LEAST_CURVE_BITS &&
	       verify_with(key, bits > 384 ? EVP_sha512() : EVP_sha384(), message, signature);
}

bool key_verify_hash(const struct key *key, enum hash_kind kind, struct str hash,
		     struct str signature)
{
	const EVP_MD *const hashes[HASH_MD5 + 1] = { [HASH_SHA256] = EVP_sha256(),
						     [HASH_SHA384] = EVP_sha384(),
						     [HASH_SHA512] = EVP_sha512() };

	if (!key->pair || !hashes[kind])
		return false;
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key->pair, NULL);
	bool valid = EVP_PKEY_verify_init(context) == 1 &&
		     EVP_PKEY_CTX_set_signature_md(context, hashes[kind]) == 1 &&
		     EVP_PKEY_verify(context, (const uint8_t *)signature.ptr, signature.len,
				     (const uint8_t *)hash.ptr, hash.len) == 1;

	EVP_PKEY_CTX_free(context);
	ERR_clear_error();
	return valid;
}

/* Key services print base64, and tools raw bytes; whichever verifies is the signature. */
static bool sign_by_program(struct arena *arena, const struct key *key, struct str message,
			    struct str *signature, struct error *err)
{
	AUTO(buf) unwrapped = { 0 };

	if (!ask_program(arena, key->program, "sign", message, signature, err))
		return false;
	if (key_verify(key, message, *signature))
		return true;
	for (struct str rest = *signature, word; str_next_word(&rest, &word);)
		buf_put_str(&unwrapped, word);
	if (base64_decode(arena, buf_str(&unwrapped), signature) &&
	    key_verify(key, message, *signature))
		return true;
	fail(err, FAULT_REJECTED, "the signature from %s does not match its public key",
	     key->program);
	return fail_hint(err, "it must print what `openssl dgst -sha256 -sign` would, raw or in "
			      "base64");
}

bool key_sign(struct arena *arena, const struct key *key, struct str message, struct str *signature,
	      struct error *err)
{
	if (key->keyless)
		return fail(err, FAULT_USAGE, "--key keyless signs only statements");
	if (key->program)
		return sign_by_program(arena, key, message, signature, err);
	AUTO_CONTEXT context = EVP_MD_CTX_new();
	size_t len = EVP_PKEY_get_size(key->pair);
	uint8_t *bytes = arena_alloc(arena, len);

	if (EVP_DigestSignInit(context, NULL, hash_for(key), NULL, key->pair) != 1 ||
	    EVP_DigestSign(context, bytes, &len, (const uint8_t *)message.ptr, message.len) != 1)
		return fail_openssl(err, "sign");
	*signature = (struct str){ (const char *)bytes, len };
	return true;
}
