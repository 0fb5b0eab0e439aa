/* Encodings of text, base64, percent escapes, paths and their patterns. */
#include "base/text/encoding.h"
#include "base/text/path.h"
#include "base/text/suggest.h"
#include "base/text/text.h"
#include "tests/fuzz/harness.h"

static void check_encodings(struct arena *arena, struct str input, struct error *err)
{
	const char *text = str_dup(arena, input), *shown = text_printable(arena, text);
	struct str decoded;

	if (accepted(text_decode(arena, input, &decoded, err), err))
		assert(utf8_is_valid(decoded) && strlen(decoded.ptr) == decoded.len);
	assert(utf8_is_valid(str_from(utf8_repair(arena, input))));
	assert(utf8_is_valid(str_from(shown)) && streq(text_printable(arena, shown), shown));

	if (base64_decode(arena, input, &decoded))
		assert(decoded.len <= input.len);
	assert(base64_decode(arena, str_from(base64_encode(arena, input)), &decoded));
	assert(str_eq(decoded, input));

	percent_decode(arena, input);
	assert(streq(percent_decode(arena, str_from(percent_encode(arena, text, "/"))), text));
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct str rest = input;
	const char *path = take_line(arena, &rest), *pattern = take_line(arena, &rest), *normal;

	check_encodings(arena, input, err);
	suggest(arena, path, &STRINGS(pattern));
	if (!accepted(path_normalize(arena, path, &normal, err), err))
		return;
	assert(*normal == '/' && !strstr(normal, "//") && !strstr(normal, "/../"));
	assert(streq(normal, "/") || path_matches("/**", normal));
	path_matches(pattern, normal);
}
