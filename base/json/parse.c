/* The checks that cJSON leaves out, made before and after it parses. */
#include "base/json/json.h"

#include "base/memory/map.h"
#include "base/text/text.h"

#include <ctype.h>

#define MAX_DEPTH 200
#define MAX_VALUES 25000000 /* cJSON takes about 100 bytes for each */
#define FEW_MEMBERS 16

static bool fail_at(struct str text, const char *at, const char *problem, struct error *err)
{
	size_t line = 1;

	for (const char *byte = text.ptr; byte < at; byte++)
		line += *byte == '\n';
	return fail(err, FAULT_INPUT, "invalid JSON on line %zu: %s", line, problem);
}

/* Each take_ function consumes a token and returns what is wrong with it, or NULL. */
static const char *take_string(struct str *rest)
{
	for (size_t at = 1; at < rest->len; at++) {
		unsigned char byte = rest->ptr[at];
		uint64_t point;

		if (byte == '"') {
			*rest = str_skip(*rest, at + 1);
			return NULL;
		}
		if (byte < 0x20)
			return "a raw control character in a string";
		if (byte != '\\' || ++at == rest->len || rest->ptr[at] != 'u')
			continue;
		if (rest->len - at < 5 ||
		    !str_to_uint((struct str){ rest->ptr + at + 1, 4 }, 16, &point))
			return "a broken \\u escape";
		if (!point)
			return "a NUL character in a string";
	}
	return "a string that never ends";
}

static const char *take_number(struct str *rest)
{
	str_eat_prefix(rest, "-");
	struct str whole = str_take(rest, DIGITS);
	bool valid = whole.len == 1 || (whole.len > 1 && *whole.ptr != '0');

	if (str_eat_prefix(rest, "."))
		valid &= str_take(rest, DIGITS).len > 0;
	if (str_take(rest, "eE").len) {
		str_take(rest, "+-");
		valid &= str_take(rest, DIGITS).len > 0;
	}
	return valid ? NULL : "a malformed number";
}

static bool follows_comma(struct str text, const char *at)
{
	while (at > text.ptr && isspace((unsigned char)at[-1]))
		at--;
	return at > text.ptr && at[-1] == ',';
}

static bool check_tokens(struct str text, struct error *err)
{
	int depth = 0;

	for (struct str rest = text; rest.len;) {
		const char *start = rest.ptr, *problem = NULL;
		unsigned char byte = *start;

		if (byte == '"') {
			problem = take_string(&rest);
		} else if (byte == '-' || isdigit(byte)) {
			problem = take_number(&rest);
		} else {
			depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
			if (depth > MAX_DEPTH)
				problem = "nested more than 200 deep";
			if (byte > 0x7e ||
			    (byte < 0x20 && byte != '\n' && byte != '\t' && byte != '\r'))
				problem = "an unexpected character";
			if (byte == '/' || byte == '#')
				problem = "JSON has no comments";
			if ((byte == '}' || byte == ']') && follows_comma(text, start))
				problem = "a comma after the last item";
			rest.ptr++;
			rest.len--;
		}
		if (problem)
			return fail_at(text, start, problem, err);
	}
	return true;
}

static const char *find_duplicate_key(const cJSON *value)
{
	AUTO(arena) scratch = { 0 };
	struct map seen = { 0 };
	size_t count = 0;

	json_each (member, value) {
		const char *nested = member->child ? find_duplicate_key(member) : NULL;

		if (nested)
			return nested;
		if (!member->string)
			continue;
		/* The first few members are searched in place, which spares most objects a map. */
		const cJSON *earlier = value->child;

		for (size_t i = 0; i < count && i < FEW_MEMBERS; i++, earlier = earlier->next)
			if (streq(earlier->string, member->string))
				return member->string;
		if (count++ >= FEW_MEMBERS && !map_add(&scratch, &seen, member->string))
			return member->string;
	}
	return NULL;
}

bool json_check_size(struct str text, struct error *err)
{
	size_t values = 1;
	bool in_string = false;

	for (size_t at = 0; text.len > MAX_VALUES && at < text.len; at++) {
		char byte = text.ptr[at];

		at += in_string && byte == '\\';
		in_string ^= byte == '"';
		values += !in_string && (byte == ',' || byte == '[' || byte == '{');
	}
	return values <= MAX_VALUES ||
	       fail(err, FAULT_INPUT, "the JSON has more than %d values", MAX_VALUES);
}

bool json_parse(struct str text, cJSON **out, struct error *err)
{
	const char *end = text.ptr;

	if (!str_trim(text).len)
		return fail(err, FAULT_INPUT, "invalid JSON: there is no text");
	if (!utf8_is_valid(text))
		return fail(err, FAULT_INPUT, "invalid JSON: the text is not UTF-8");
	if (!json_check_size(text, err) || !check_tokens(text, err))
		return false;
	AUTO_JSON document = cJSON_ParseWithLengthOpts(text.ptr, text.len, &end, false);

	if (!document)
		return fail_at(text, end, "unexpected or missing text", err);
	if (str_trim(str_skip(text, end - text.ptr)).len)
		return fail_at(text, end, "more text after the document", err);
	const char *duplicate = find_duplicate_key(document);

	if (duplicate)
		return fail(err, FAULT_INPUT, "invalid JSON: duplicate key \"%s\"", duplicate);
	*out = document;
	document = NULL;
	return true;
}
