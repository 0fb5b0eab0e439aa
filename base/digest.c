#include "base/digest.h"

#include "base/io/file.h"
#include "base/text/encoding.h"

#include <assert.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdio.h>

struct digest_text digest_hex(const struct digest *digest)
{
	struct digest_text hex = { 0 };

	hex_write(hex.text, digest->bytes, sizeof(digest->bytes));
	return hex;
}

struct digest_text digest_name(const struct digest *digest)
{
	struct digest_text name = { "sha256:" };

	hex_write(name.text + strlen(name.text), digest->bytes, sizeof(digest->bytes));
	return name;
}

struct digest_text digest_uuid(struct digest digest)
{
	struct digest_text uuid;

	digest.bytes[6] = 0x80 | (digest.bytes[6] & 0x0f);
	digest.bytes[8] = 0x80 | (digest.bytes[8] & 0x3f);
	const struct digest_text hex = digest_hex(&digest);

	snprintf(uuid.text, sizeof(uuid.text), "%.8s-%.4s-%.4s-%.4s-%.12s", hex.text, hex.text + 8,
		 hex.text + 12, hex.text + 16, hex.text + 20);
	return uuid;
}

bool digest_parse_hex(struct str hex, struct digest *out)
{
	struct digest parsed;

	if (!hex_read(hex, parsed.bytes, sizeof(parsed.bytes)))
		return false;
	*out = parsed;
	return true;
}

bool digest_parse_name(struct str name, struct digest *out)
{
	return str_eat_prefix(&name, "sha256:") && digest_parse_hex(name, out);
}

struct str digest_bytes(const struct digest *digest)
{
	return (struct str){ (const char *)digest->bytes, sizeof(digest->bytes) };
}

bool digest_eq(const struct digest *a, const struct digest *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

bool digest_is_set(const struct digest *digest)
{
	return !digest_eq(digest, &(struct digest){ 0 });
}

struct digest digest_of(struct str bytes)
{
	AUTO(hasher) hasher = { 0 };

	hasher_update(&hasher, bytes.ptr, bytes.len);
	return hasher_finish(&hasher);
}

bool digest_of_file(int fd, uint64_t size, struct digest *out, struct error *err)
{
	AUTO(hasher) hasher = { 0 };

	if (!fd_stream(fd, 0, size, hasher_sink(&hasher), err))
		return false;
	*out = hasher_finish(&hasher);
	return true;
}

bool digest_expect(const struct digest *expected, const struct digest *found, struct error *err)
{
	if (digest_eq(expected, found))
		return true;
	return fail(err, FAULT_REJECTED, "expected %s, got %s", digest_name(expected).text,
		    digest_name(found).text);
}

/* Fetched once: OpenSSL 3 otherwise looks the algorithm up for every file. */
static EVP_MD *algorithms[HASH_MD5 + 1];

static void fetch_algorithms(void)
{
	static const char *const names[] = { "SHA256", "SHA512", "SHA384", "SHA1", "MD5" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		algorithms[i] = EVP_MD_fetch(NULL, names[i], i >= HASH_SHA1 ? "-fips" : NULL);
}

static EVP_MD_CTX *running_state(struct hasher *hasher)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (hasher->state)
		return hasher->state;
	pthread_once(&once, fetch_algorithms);
	hasher->state = EVP_MD_CTX_new();
	if (!hasher->state || !EVP_DigestInit_ex(hasher->state, algorithms[hasher->kind], NULL))
		out_of_memory();
	return hasher->state;
}

static EVP_MD_CTX *flushed_state(struct hasher *hasher)
{
	EVP_DigestUpdate(running_state(hasher), hasher->held, hasher->held_len);
	hasher->held_len = 0;
	return hasher->state;
}

void hasher_update(struct hasher *hasher, const void *bytes, size_t len)
{
	if (len > sizeof(hasher->held) - hasher->held_len)
		flushed_state(hasher);
	if (len > sizeof(hasher->held)) {
		EVP_DigestUpdate(hasher->state, bytes, len);
	} else if (len) {
		memcpy(hasher->held + hasher->held_len, bytes, len);
		hasher->held_len += len;
	}
}

static bool write_to_hasher(void *hasher, const void *bytes, size_t len, struct error *err UNUSED)
{
	hasher_update(hasher, bytes, len);
	return true;
}

struct sink hasher_sink(struct hasher *hasher)
{
	return (struct sink){ write_to_hasher, hasher };
}

void hasher_add_text(struct hasher *hasher, const char *text)
{
	const struct str bytes = str_from(text);

	hasher_add_uint(hasher, text ? bytes.len : UINT64_MAX);
	hasher_update(hasher, bytes.ptr, bytes.len);
}

void hasher_add_uint(struct hasher *hasher, uint64_t number)
{
	hasher_update(hasher, &number, sizeof(number));
}

void hasher_add_digest(struct hasher *hasher, const struct digest *digest)
{
	hasher_update(hasher, digest->bytes, sizeof(digest->bytes));
}

struct digest hasher_finish(struct hasher *hasher)
{
	struct digest digest;

	assert(hasher->kind == HASH_SHA256);
	EVP_DigestFinal_ex(flushed_state(hasher), digest.bytes, NULL);
	hasher_release(hasher);
	return digest;
}

struct str hasher_finish_raw(struct arena *arena, struct hasher *hasher)
{
	unsigned char *bytes = arena_alloc(arena, EVP_MAX_MD_SIZE);
	unsigned len = 0;

	EVP_DigestFinal_ex(flushed_state(hasher), bytes, &len);
	hasher_release(hasher);
	return (struct str){ (const char *)bytes, len };
}

void hasher_release(struct hasher *hasher)
{
	EVP_MD_CTX_free(hasher->state);
	hasher->state = NULL;
	hasher->held_len = 0;
}

struct str hash_of(struct arena *arena, enum hash_kind kind, struct str bytes)
{
	struct hasher hasher = { .kind = kind };

	hasher_update(&hasher, bytes.ptr, bytes.len);
	return hasher_finish_raw(arena, &hasher);
}
