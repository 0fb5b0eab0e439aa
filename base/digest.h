/* SHA-256, which names everything here, and the other hashes that foreign formats ask for. */
#pragma once

#include "base/memory/buf.h"

struct digest {
	uint8_t bytes[32];
};

/* Some bytes, known by their digest. */
struct blob {
	struct digest digest;
	uint64_t size;
};

/* Returned by value, so that `digest_hex(&d).text` works inside one expression. */
struct digest_text {
	char text[sizeof("sha256:") + 64];
};

struct digest_text digest_hex(const struct digest *digest);
struct digest_text digest_name(const struct digest *digest); /* "sha256:…" */
/* Its 32 bytes, borrowed, as for the key of a map. */
struct str digest_bytes(const struct digest *digest);
/* From its first half: RFC 9562's version 8, whose bits are the application's to choose. */
struct digest_text digest_uuid(struct digest digest);
/* Both leave @out alone unless they succeed. */
bool digest_parse_hex(struct str hex, struct digest *out);
bool digest_parse_name(struct str name, struct digest *out);
bool digest_eq(const struct digest *a, const struct digest *b);
/* A zeroed digest stands for "none". */
bool digest_is_set(const struct digest *digest);
struct digest digest_of(struct str bytes);
/* Of the first @size bytes of an open file. */
MUST_CHECK bool digest_of_file(int fd, uint64_t size, struct digest *out, struct error *err);

/* Fails with FAULT_REJECTED, naming both, unless they are equal. */
MUST_CHECK bool digest_expect(const struct digest *expected, const struct digest *found,
			      struct error *err);

enum hash_kind {
	HASH_SHA256,
	HASH_SHA512,
	HASH_SHA384,
	HASH_SHA1,
	HASH_MD5
};

/* A zeroed hasher is ready, for SHA-256. Finishing makes it ready again. */
struct hasher {
	enum hash_kind kind;
	struct evp_md_ctx_st *state;
	uint8_t held[256]; /* keys are made of many short pieces, and each call of OpenSSL costs */
	size_t held_len;
};

void hasher_update(struct hasher *hasher, const void *bytes, size_t len);
struct sink hasher_sink(struct hasher *hasher);

/* For cache keys: fields are delimited, so different lists never hash alike. NULL is allowed. */
void hasher_add_text(struct hasher *hasher, const char *text);
void hasher_add_uint(struct hasher *hasher, uint64_t number);
void hasher_add_digest(struct hasher *hasher, const struct digest *digest);

struct digest hasher_finish(struct hasher *hasher);			  /* SHA-256 only */
struct str hasher_finish_raw(struct arena *arena, struct hasher *hasher); /* any kind */
void hasher_release(struct hasher *hasher);

struct str hash_of(struct arena *arena, enum hash_kind kind, struct str bytes);
