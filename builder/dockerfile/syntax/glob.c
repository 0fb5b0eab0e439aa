#include "builder/dockerfile/syntax/glob.h"

#include "base/text/text.h"

enum token_kind {
	TOKEN_CHARACTER,
	TOKEN_CLASS,
	TOKEN_ANY,
	TOKEN_STAR,
	TOKEN_FOLDERS, /* nothing, or anything that ends in a slash */
};

struct glob_token {
	enum token_kind kind;
	bool spans_slashes, is_negated;
	struct str character;
	VEC(struct str) ranges; /* lowest, highest, lowest, … UTF-8 sorts as its code points do */
};

/* A file's name need not be UTF-8; a stray byte counts as one character. */
static struct str first_character(struct str text)
{
	return (struct str){ text.ptr, utf8_sequence_len(text) ?: text.len > 0 };
}

/* Takes one character, or the one that a backslash escapes. */
static bool take_character(struct str *rest, struct str *out)
{
	str_eat_prefix(rest, "\\");
	*out = first_character(*rest);
	*rest = str_skip(*rest, out->len);
	return out->len > 0;
}

static bool take_class(struct arena *arena, struct str *rest, struct glob_token *token)
{
	token->kind = TOKEN_CLASS;
	token->is_negated = str_eat_prefix(rest, "^");
	while (!str_eat_prefix(rest, "]")) {
		struct str low, high;

		if (!take_character(rest, &low))
			return false;
		high = low;
		if (str_eat_prefix(rest, "-") && !take_character(rest, &high))
			return false;
		vec_push(arena, &token->ranges, low);
		vec_push(arena, &token->ranges, high);
	}
	return token->ranges.len > 0;
}

static bool take_token(struct arena *arena, struct str *rest, enum glob_dialect dialect,
		       struct glob_token *token)
{
	*token = (struct glob_token){ .spans_slashes = dialect == GLOB_VARIABLE };
	if (dialect == GLOB_IGNORE && str_eat_prefix(rest, "**")) {
		str_eat_prefix(rest, "/");
		token->kind = rest->len ? TOKEN_FOLDERS : TOKEN_STAR;
		token->spans_slashes = true;
	} else if (str_eat_prefix(rest, "*")) {
		token->kind = TOKEN_STAR;
	} else if (str_eat_prefix(rest, "?")) {
		token->kind = TOKEN_ANY;
	} else if (dialect != GLOB_VARIABLE && str_eat_prefix(rest, "[")) {
		return take_class(arena, rest, token);
	} else {
		return take_character(rest, &token->character);
	}
	return true;
}

bool glob_compile(struct arena *arena, const char *pattern, enum glob_dialect dialect,
		  struct glob *out, struct error *err)
{
	struct str rest = str_from(pattern);

	if (rest.len > GLOB_MAX_LEN)
		return fail(err, FAULT_INPUT, "a pattern is longer than %d bytes", GLOB_MAX_LEN);
	*out = (struct glob){ .prefix = { pattern, strcspn(pattern, "*?[\\") } };
	while (rest.len) {
		struct glob_token token;

		if (!take_token(arena, &rest, dialect, &token)) {
			fail(err, FAULT_INPUT, "the pattern \"%s\" is unfinished", pattern);
			return fail_hint(err, "close each [ with ], and write a plain [ or \\ "
					      "with a \\ before it");
		}
		vec_push(arena, out, token);
	}
	/* Docker reads "**.log" as any path that ends so, though no slash follows the stars. */
	if (dialect == GLOB_IGNORE && starts_with(pattern, "**") && pattern[2] != '/' &&
	    !strpbrk(pattern + 2, "*?[]\\"))
		out->items[0].kind = TOKEN_STAR;
	return true;
}

bool glob_has_wildcards(const char *pattern)
{
	for (const char *at = pattern; (at = strpbrk(at, "*?[\\")); at += at[1] ? 2 : 1)
		if (*at != '\\')
			return true;
	return false;
}

static bool accepts(const struct glob_token *token, struct str character)
{
	if (token->kind == TOKEN_CHARACTER)
		return str_eq(character, token->character);
	if (*character.ptr == '/')
		return token->spans_slashes;
	if (token->kind != TOKEN_CLASS)
		return true;
	for (size_t i = 0; i < token->ranges.len; i += 2)
		if (str_compare(token->ranges.items[i], character) <= 0 &&
		    str_compare(character, token->ranges.items[i + 1]) <= 0)
			return !token->is_negated;
	return token->is_negated;
}

static size_t better(size_t a, size_t b, enum glob_end end)
{
	if (a == GLOB_NO_MATCH || b == GLOB_NO_MATCH)
		return a == GLOB_NO_MATCH ? b : a;
	return (a < b) == (end == GLOB_SHORTEST) ? a : b;
}

/* Given the matches of the tokens after @token, finds those that begin with it. */
static bool prepend(const struct glob_token *token, struct str text, enum glob_end end,
		    const size_t *after, size_t *ends)
{
	bool may_be_empty = token->kind == TOKEN_STAR || token->kind == TOKEN_FOLDERS;
	size_t past_a_slash = GLOB_NO_MATCH;

	ends[text.len] = may_be_empty ? after[text.len] : GLOB_NO_MATCH;
	bool any = ends[text.len] != GLOB_NO_MATCH;

	for (size_t at = text.len; at-- > 0;) {
		struct str character = first_character(str_skip(text, at));
		size_t next = at + character.len, taken = GLOB_NO_MATCH;

		if (token->kind == TOKEN_FOLDERS) {
			if (*character.ptr == '/')
				past_a_slash = better(past_a_slash, after[next], end);
			taken = past_a_slash;
		} else if (accepts(token, character)) {
			taken = may_be_empty ? ends[next] : after[next];
		}
		ends[at] = may_be_empty ? better(after[at], taken, end) : taken;
		any |= ends[at] != GLOB_NO_MATCH;
	}
	return any;
}

/* Works backwards through the pattern, so that nothing is ever tried twice. */
size_t *glob_search(struct arena *arena, const struct glob *glob, struct str text,
		    enum glob_end end)
{
	size_t *ends = arena_array(arena, size_t, text.len + 1),
	       *spare = arena_array(arena, size_t, text.len + 1);
	bool anywhere = end == GLOB_SHORTEST || end == GLOB_LONGEST, any = true;

	for (size_t at = 0; at < text.len; at++) {
		bool may_end = anywhere || (end == GLOB_AT_COMPONENT && text.ptr[at] == '/');

		ends[at] = may_end ? at : GLOB_NO_MATCH;
	}
	ends[text.len] = text.len;
	for (size_t i = glob->len; any && i-- > 0;) {
		size_t *after = ends;

		ends = spare;
		spare = after;
		any = prepend(&glob->items[i], text, end, after, ends);
	}
	for (size_t at = 0, len; at < text.len; at += len) {
		len = first_character(str_skip(text, at)).len;
		for (size_t inside = 1; inside < len; inside++)
			ends[at + inside] = GLOB_NO_MATCH;
	}
	return ends;
}

bool glob_matches(const struct glob *glob, const char *text, enum glob_end end)
{
	AUTO(arena) scratch = { 0 };

	return strncmp(text, glob->prefix.ptr, glob->prefix.len) == 0 &&
	       *glob_search(&scratch, glob, str_from(text), end) != GLOB_NO_MATCH;
}

bool glob_may_match_beneath(const struct glob *glob, const char *folder)
{
	size_t len = strlen(folder);

	if (glob->prefix.len <= len)
		return strncmp(folder, glob->prefix.ptr, glob->prefix.len) == 0;
	return strncmp(folder, glob->prefix.ptr, len) == 0 && glob->prefix.ptr[len] == '/';
}
