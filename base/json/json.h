/*
 * JSON, over cJSON, with its traps closed: parsing is strict, integers print exactly and
 * construction cannot fail. A document is a resource: hold it in AUTO_JSON, and copy into an
 * arena whatever must outlive it.
 */
#pragma once

#include "base/digest.h"
#include "base/memory/buf.h"
#include "base/memory/vec.h"

#include <cjson/cJSON.h>

#define AUTO_JSON __attribute__((cleanup(json_release))) cJSON *
void json_release(cJSON **document);

/*
 * Fails with FAULT_INPUT on anything that two parsers could read differently: duplicate keys,
 * bad UTF-8, an escaped NUL, raw control characters, loose numbers, trailing text.
 */
MUST_CHECK bool json_parse(struct str text, cJSON **out, struct error *err);
/* Its bound on the number of values, for a caller that must parse more leniently. */
MUST_CHECK bool json_check_size(struct str text, struct error *err);

/* NUL-terminated. The indented form ends in a newline. */
struct str json_print(struct arena *arena, const cJSON *value);
struct str json_print_indented(struct arena *arena, const cJSON *value);
/* Appends the valid UTF-8 @text as a string, for a part of a json_verbatim() value. */
void json_print_string(struct buf *out, const char *text);

/* Building. Containers take ownership of their values and leave out NULL ones. */
struct json_member {
	const char *key; /* a literal */
	cJSON *value;
};

cJSON *json_object(const struct json_member *members);
cJSON *json_array(cJSON *const *values, size_t count);
#define JSON_OBJECT(...) json_object((const struct json_member[]){ __VA_ARGS__, { 0 } })
#define JSON_ARRAY(...)                             \
	json_array((cJSON *const[]){ __VA_ARGS__ }, \
		   sizeof((cJSON *[]){ __VA_ARGS__ }) / sizeof(cJSON *))

cJSON *json_string(const char *text); /* NULL for NULL; malformed UTF-8 is repaired */
cJSON *json_stringf(const char *fmt, ...) PRINTF(1, 2);
cJSON *json_strings(const struct strings *list);
cJSON *json_int(int64_t number);
cJSON *json_bool(bool truth);
cJSON *json_digest(const struct digest *digest); /* "sha256:…" */
cJSON *json_hex(const struct digest *digest);
/* Text that is JSON already, to be printed as it is. */
cJSON *json_verbatim(const char *text);
/* Frees an empty array or object and yields NULL, so that it is left out. */
cJSON *json_unless_empty(cJSON *container);
void json_append(cJSON *array, cJSON *value);
/* Copies @key, which must be new. */
void json_add(cJSON *object, const char *key, cJSON *value);
/* The array under @key, which is added if it is not there. */
cJSON *json_array_member(cJSON *object, const char *key);

/* Looking. Each takes NULL, and yields NULL for a missing member or one of another type. */
cJSON *json_get(const cJSON *object, const char *key);
const char *json_text(const cJSON *object, const char *key);
/* Declares @item as each element or member of @container, which may be NULL. */
#define json_each(item, container) \
	for (const cJSON *item = json_first(container); item; item = item->next)
const cJSON *json_first(const cJSON *container);
/* Appends copies of the strings in an array. */
void json_copy_strings(struct arena *arena, const cJSON *array, struct strings *out);

/* Demanding. Each fails with FAULT_INPUT, naming the member. */
MUST_CHECK bool json_need_text(const cJSON *object, const char *key, const char **out,
			       struct error *err);
MUST_CHECK bool json_need_uint(const cJSON *object, const char *key, uint64_t *out,
			       struct error *err);
MUST_CHECK bool json_need_array(const cJSON *object, const char *key, const cJSON **out,
				struct error *err);
MUST_CHECK bool json_need_time(const cJSON *object, const char *key, int64_t *out,
			       struct error *err);
MUST_CHECK bool json_need_digest(const cJSON *object, const char *key, struct digest *out,
				 struct error *err);
