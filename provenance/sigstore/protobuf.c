#include "provenance/sigstore/protobuf.h"

#include "base/text/encoding.h"

const cJSON *protobuf_get(const cJSON *object, const char *key)
{
	const cJSON *value = json_get(object, key);

	return cJSON_IsNull(value) ? NULL : value;
}

bool protobuf_bytes(struct arena *arena, const cJSON *object, const char *key, struct str *out,
		    struct error *err)
{
	AUTO(buf) unwrapped = { 0 };
	const char *text;

	if (!json_need_text(object, key, &text, err))
		return false;
	if (base64_decode(arena, str_from(text), out))
		return true;
	/* Go's decoder, which most signers are tested against, passes over line breaks. */
	for (struct str rest = str_from(text), line; str_next_line(&rest, &line);)
		buf_put_str(&unwrapped, line);
	return base64_decode(arena, buf_str(&unwrapped), out) ||
	       fail(err, FAULT_INPUT, "\"%s\" is not base64", key);
}

bool protobuf_uint(const cJSON *object, const char *key, uint64_t *out, struct error *err)
{
	const char *digits = json_text(object, key);

	*out = 0;
	if (!digits)
		return !protobuf_get(object, key) || json_need_uint(object, key, out, err);
	return (str_to_uint(str_from(digits), 10, out) && *out <= INT64_MAX) ||
	       fail(err, FAULT_INPUT, "\"%s\" is %.40s, not a number from 0 up", key, digits);
}

bool protobuf_list(const cJSON *object, const char *key, int most, const cJSON **out,
		   struct error *err)
{
	*out = NULL;
	if (protobuf_get(object, key) && !json_need_array(object, key, out, err))
		return false;
	return cJSON_GetArraySize(*out) <= most ||
	       fail(err, FAULT_INPUT, "\"%s\" has over %d items", key, most);
}

bool protobuf_hash_kind(const char *name, enum hash_kind *out)
{
	static const struct {
		const char *name, *old_name;
		enum hash_kind kind;
	} hashes[] = {
		{ .name = "SHA2_256", .old_name = "sha256", .kind = HASH_SHA256 },
		{ .name = "SHA2_384", .old_name = "sha384", .kind = HASH_SHA384 },
		{ .name = "SHA2_512", .old_name = "sha512", .kind = HASH_SHA512 },
	};

	for (size_t i = 0; i < ARRAY_LEN(hashes); i++) {
		if (streq(name, hashes[i].name) || streq(name, hashes[i].old_name)) {
			*out = hashes[i].kind;
			return true;
		}
	}
	return false;
}
