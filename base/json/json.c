#include "base/json/json.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <inttypes.h>
#include <stdio.h>

#define LARGEST_EXACT_INTEGER 9007199254740991.0

static void *allocate(size_t size)
{
	return heap_resize(NULL, size);
}

__attribute__((constructor)) static void make_construction_infallible(void)
{
	cJSON_InitHooks(&(cJSON_Hooks){ allocate, free });
}

void json_release(cJSON **document)
{
	cJSON_Delete(*document);
	*document = NULL;
}

/* Returns the length of the character at @text. JSON is read in terminals too. */
static size_t print_special(struct buf *out, const char *text)
{
	size_t len = utf8_sequence_len((struct str){ text, strnlen(text, 4) }) ?: 1;
	unsigned point = (unsigned char)*text & (len == 1 ? 0xff : 0x7f >> len);

	for (size_t i = 1; i < len; i++)
		point = point << 6 | (text[i] & 0x3f);
	if (*text == '"' || *text == '\\' || *text == '\n')
		buf_printf(out, "\\%c", *text == '\n' ? 'n' : *text);
	else if (text_steers_terminal(text, len))
		buf_printf(out, "\\u%04x", point);
	else
		buf_append(out, text, len);
	return len;
}

void json_print_string(struct buf *out, const char *text)
{
	buf_putc(out, '"');
	while (*text) {
		size_t plain = 0;

		while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' &&
		       text[plain] != '\\')
			plain++;
		buf_append(out, text, plain);
		text += plain;
		if (*text)
			text += print_special(out, text);
	}
	buf_putc(out, '"');
}

static void start_line(struct buf *out, int depth)
{
	if (depth >= 0)
		buf_putc(out, '\n');
	while (depth-- > 0)
		buf_append(out, "  ", 2);
}

static void print_value(struct buf *out, const cJSON *value, int depth);

static void print_container(struct buf *out, const cJSON *container, int depth)
{
	bool is_object = cJSON_IsObject(container);
	int inner = depth < 0 ? depth : depth + 1;

	buf_putc(out, is_object ? '{' : '[');
	json_each (item, container) {
		start_line(out, inner);
		if (is_object) {
			json_print_string(out, item->string);
			buf_puts(out, depth < 0 ? ":" : ": ");
		}
		print_value(out, item, inner);
		if (item->next)
			buf_putc(out, ',');
		else
			start_line(out, depth);
	}
	buf_putc(out, is_object ? '}' : ']');
}

/*
 * Printing is ours because digests depend on these bytes, and cJSON's spelling of numbers has
 * changed between releases. A negative @depth prints compactly.
 */
static void print_value(struct buf *out, const cJSON *value, int depth)
{
	if (cJSON_IsString(value))
		json_print_string(out, value->valuestring);
	else if (cJSON_IsRaw(value))
		buf_puts(out, value->valuestring);
	else if (cJSON_IsBool(value))
		buf_puts(out, cJSON_IsTrue(value) ? "true" : "false");
	else if (cJSON_IsObject(value) || cJSON_IsArray(value))
		print_container(out, value, depth);
	else if (cJSON_IsNumber(value) && __builtin_isfinite(value->valuedouble)) {
		char shortest[32];

		snprintf(shortest, sizeof(shortest), "%.16g", value->valuedouble);
		if (strtod(shortest, NULL) != value->valuedouble)
			snprintf(shortest, sizeof(shortest), "%.17g", value->valuedouble);
		buf_puts(out, shortest);
	} else
		buf_puts(out, "null");
}

struct str json_print(struct arena *arena, const cJSON *value)
{
	AUTO(buf) out = { 0 };

	print_value(&out, value, -1);
	return buf_hand_over(arena, &out);
}

struct str json_print_indented(struct arena *arena, const cJSON *value)
{
	AUTO(buf) out = { 0 };

	print_value(&out, value, 0);
	buf_putc(&out, '\n');
	return buf_hand_over(arena, &out);
}

cJSON *json_object(const struct json_member *members)
{
	cJSON *object = cJSON_CreateObject();

	for (; members->key; members++)
		if (members->value)
			cJSON_AddItemToObjectCS(object, members->key, members->value);
	return object;
}

cJSON *json_array(cJSON *const *values, size_t count)
{
	cJSON *array = cJSON_CreateArray();

	for (size_t i = 0; i < count; i++)
		json_append(array, values[i]);
	return array;
}

cJSON *json_string(const char *text)
{
	AUTO(arena) scratch = { 0 };

	if (!text)
		return NULL;
	struct str slice = str_from(text);

	return cJSON_CreateString(utf8_is_valid(slice) ? text : utf8_repair(&scratch, slice));
}

cJSON *json_stringf(const char *fmt, ...)
{
	AUTO(arena) scratch = { 0 };
	va_list args;

	va_start(args, fmt);
	cJSON *value = json_string(arena_vprintf(&scratch, fmt, args));
	va_end(args);
	return value;
}

cJSON *json_strings(const struct strings *list)
{
	cJSON *array = cJSON_CreateArray();

	vec_each (text, list)
		json_append(array, json_string(*text));
	return array;
}

cJSON *json_int(int64_t number)
{
	char text[24];

	if ((double)number <= LARGEST_EXACT_INTEGER && (double)number >= -LARGEST_EXACT_INTEGER)
		return cJSON_CreateNumber((double)number);
	snprintf(text, sizeof(text), "%" PRId64, number);
	return json_verbatim(text);
}

cJSON *json_bool(bool truth)
{
	return cJSON_CreateBool(truth);
}

cJSON *json_digest(const struct digest *digest)
{
	return json_string(digest_name(digest).text);
}

cJSON *json_hex(const struct digest *digest)
{
	return json_string(digest_hex(digest).text);
}

cJSON *json_verbatim(const char *text)
{
	return cJSON_CreateRaw(text);
}

cJSON *json_unless_empty(cJSON *container)
{
	if (container && !container->child)
		json_release(&container);
	return container;
}

void json_append(cJSON *array, cJSON *value)
{
	if (value)
		cJSON_AddItemToArray(array, value);
}

void json_add(cJSON *object, const char *key, cJSON *value)
{
	AUTO(arena) scratch = { 0 };

	if (value)
		cJSON_AddItemToObject(object, utf8_repair(&scratch, str_from(key)), value);
}

cJSON *json_array_member(cJSON *object, const char *key)
{
	if (!json_get(object, key))
		json_add(object, key, cJSON_CreateArray());
	return json_get(object, key);
}

cJSON *json_get(const cJSON *object, const char *key)
{
	return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_text(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(json_get(object, key));
}

const cJSON *json_first(const cJSON *container)
{
	return container ? container->child : NULL;
}

void json_copy_strings(struct arena *arena, const cJSON *array, struct strings *out)
{
	json_each (item, array)
		if (cJSON_IsString(item))
			strings_push(arena, out, arena_strdup(arena, item->valuestring));
}

static bool fail_member(const cJSON *object, const char *key, const char *kind, struct error *err)
{
	if (!json_get(object, key))
		return fail(err, FAULT_INPUT, "\"%s\" is missing", key);
	return fail(err, FAULT_INPUT, "\"%s\" must be %s", key, kind);
}

bool json_need_text(const cJSON *object, const char *key, const char **out, struct error *err)
{
	*out = json_text(object, key);
	return *out || fail_member(object, key, "a string", err);
}

bool json_need_uint(const cJSON *object, const char *key, uint64_t *out, struct error *err)
{
	const cJSON *value = json_get(object, key);
	double number = value && cJSON_IsNumber(value) ? value->valuedouble : -1;

	if (number < 0 || number > LARGEST_EXACT_INTEGER || number != (double)(uint64_t)number)
		return fail_member(object, key, "a whole number", err);
	*out = (uint64_t)number;
	return true;
}

bool json_need_array(const cJSON *object, const char *key, const cJSON **out, struct error *err)
{
	*out = json_get(object, key);
	return cJSON_IsArray(*out) || fail_member(object, key, "an array", err);
}

bool json_need_time(const cJSON *object, const char *key, int64_t *out, struct error *err)
{
	return time_parse(json_text(object, key) ?: "", out) ||
	       fail_member(object, key, "an RFC 3339 time", err);
}

bool json_need_digest(const cJSON *object, const char *key, struct digest *out, struct error *err)
{
	return digest_parse_name(str_from(json_text(object, key)), out) ||
	       fail_member(object, key, "a sha256: digest", err);
}
