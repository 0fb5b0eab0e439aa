/* Sigstore's files are protocol buffers in JSON, which spells bytes and integers its own way. */
#pragma once

#include "base/json/json.h"

/* Each fails with FAULT_INPUT, naming the member. */
MUST_CHECK bool protobuf_bytes(struct arena *arena, const cJSON *object, const char *key,
			       struct str *out, struct error *err);
/* A number or its digits, never negative. Writers leave out a zero. */
MUST_CHECK bool protobuf_uint(const cJSON *object, const char *key, uint64_t *out,
			      struct error *err);
/* Of at most @most items. Writers leave out an empty one, which is then NULL. */
MUST_CHECK bool protobuf_list(const cJSON *object, const char *key, int most, const cJSON **out,
			      struct error *err);

/* NULL for a member that is missing or null. */
const cJSON *protobuf_get(const cJSON *object, const char *key);
/* Takes both "SHA2_256" and the "sha256" of Rekor 1. */
bool protobuf_hash_kind(const char *name, enum hash_kind *out);

struct byte_strings {
	VEC_OF(struct str);
};
