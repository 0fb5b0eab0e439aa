#include "provenance/sigstore/identity.h"

#include <ctype.h>
#include <fnmatch.h>
#include <regex.h>

#define MAX_REGEXP 4096

/* In brackets, POSIX takes a backslash for itself, so an escape must be spelt out. */
static const char *translate_escape(struct arena *arena, char letter, bool in_brackets)
{
	if (letter == 'd')
		return in_brackets ? "[:digit:]" : "[[:digit:]]";
	if (letter == 'w')
		return in_brackets ? "[:alnum:]_" : "[[:alnum:]_]";
	if (!ispunct((unsigned char)letter))
		return NULL;
	return arena_printf(arena, in_brackets ? "[.%c.]" : "[[.%c.]]", letter);
}

static const char *translate(struct arena *arena, struct str rest)
{
	bool in_brackets = false;
	AUTO(buf) out = { 0 };

	while (rest.len) {
		const char *piece = arena_printf(arena, "%c", *rest.ptr);

		if (str_eat_prefix(&rest, "\\"))
			piece = translate_escape(arena, *rest.ptr, in_brackets);
		else if (in_brackets && starts_with(rest.ptr, "[:"))
			piece = arena_printf(arena, "%s]",
					     str_dup(arena, str_take_until(&rest, "]")));
		else if (!in_brackets && starts_with(rest.ptr, "(?:"))
			rest = str_skip(rest, strlen("(?"));
		else if (!in_brackets && starts_with(rest.ptr, "(?"))
			piece = NULL;
		else
			in_brackets = in_brackets ? *rest.ptr != ']' : *rest.ptr == '[';
		if (!piece || !rest.len)
			return NULL;
		buf_puts(&out, piece);
		rest = str_skip(rest, 1);
	}
	return buf_keep(arena, &out).ptr;
}

bool matcher_of_regexp(struct arena *arena, const char *regexp, struct matcher *out,
		       struct error *err)
{
	regex_t compiled;

	*out = (struct matcher){ .kind = MATCH_REGEXP };
	if (*regexp && strlen(regexp) <= MAX_REGEXP)
		out->text = translate(arena, str_from(regexp));
	if (out->text && regcomp(&compiled, out->text, REG_EXTENDED | REG_NOSUB) == 0) {
		regfree(&compiled);
		return true;
	}
	fail(err, FAULT_USAGE, "\"%.200s\" is not a regular expression that imgbuild can match",
	     regexp);
	return fail_hint(err, "use POSIX's extended syntax, with \\d, \\w and (?:…) if you like");
}

static bool regexp_matches(const char *regexp, const char *text)
{
	regex_t compiled;

	if (regcomp(&compiled, regexp, REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	bool matches = regexec(&compiled, text, 0, NULL, 0) == 0;

	regfree(&compiled);
	return matches;
}

static size_t count_at_signs(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '@';
	return count;
}

/* Or else a branch named "x@refs/heads/main" would meet a pattern that ends in that ref. */
static bool pattern_matches(const char *pattern, const char *text)
{
	if (strchr(pattern, '@') && count_at_signs(pattern) != count_at_signs(text))
		return false;
	return fnmatch(pattern, text, 0) == 0;
}

static bool matches(const struct matcher *matcher, const char *text)
{
	if (!matcher->text)
		return true;
	if (!text)
		return false;
	switch (matcher->kind) {
	case MATCH_PATTERN:
		return pattern_matches(matcher->text, text);
	case MATCH_REGEXP:
		return regexp_matches(matcher->text, text);
	default:
		return streq(matcher->text, text);
	}
}

bool identity_matches(const struct trusted_identity *identity,
		      const struct certificate_claims *claims)
{
	if (!identity->issuer.text || !identity->subject.text)
		return false;
	if (!matches(&identity->issuer, claims->issuer) ||
	    !matches(&identity->subject, claims->subject))
		return false;
	return matches(&identity->repository, claims->repository) &&
	       matches(&identity->ref, claims->ref);
}

struct digest identity_digest(const struct trusted_identity *identity)
{
	const struct matcher parts[] = { identity->issuer, identity->subject, identity->repository,
					 identity->ref };
	AUTO(hasher) hasher = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		hasher_add_uint(&hasher, parts[i].kind);
		hasher_add_text(&hasher, parts[i].text);
	}
	return hasher_finish(&hasher);
}

const char *identity_describe(struct arena *arena, const struct certificate_claims *claims)
{
	const char *name = arena_printf(arena, "%.300s of %.200s", claims->subject ?: "nobody",
					claims->issuer ?: "no issuer");

	if (!claims->repository)
		return name;
	return arena_printf(arena, "%s, in %.200s at %.200s", name, claims->repository,
			    claims->ref ?: "no ref");
}
