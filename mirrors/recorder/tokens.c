#include "mirrors/recorder/tokens.h"

#define SHORTEST_SECRET 6
#define SHORTEST_TOKEN 16
#define NAME_CHARACTERS LETTERS DIGITS "-_"
#define TOKEN_CHARACTERS LETTERS DIGITS "-_.~%+/="

/* Cursors of a listing are called tokens too, but grant nothing. */
static bool names_credential(struct str name)
{
	static const char *const endings[] = { "token",	     "signature", "credential", "secret",
					       "password",   "apikey",	  "api_key",	"api-key",
					       "access_key", "hmac" };
	static const char *const words[] = { "sig", "jwt", "auth", "authorization", "__token__" };
	AUTO(arena) scratch = { 0 };
	const char *lower = lowercase(&scratch, name);

	if (strstr(lower, "page") || strstr(lower, "continuation"))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(endings); i++)
		if (ends_with(lower, endings[i]))
			return true;
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (streq(lower, words[i]))
			return true;
	return false;
}

const char *token_parameter(struct arena *arena, struct str url)
{
	struct str pair, name, value;

	str_take_until(&url, "?");
	for (url = str_skip(url, 1); str_next(&url, '&', &pair);)
		if (str_cut(pair, '=', &name, &value) && value.len && names_credential(name))
			return str_dup(arena, name);
	return NULL;
}

bool holds_secret(struct str text, const struct strings *secrets)
{
	vec_each (secret, secrets)
		if (strlen(*secret) >= SHORTEST_SECRET && str_contains(text, *secret))
			return true;
	return false;
}

/* After the "?" or "&" of a URL, which HTML and JSON may have escaped. */
static bool is_signed_parameter(struct str rest)
{
	if (!str_eat_prefix(&rest, "amp;"))
		str_eat_prefix(&rest, "u0026");
	struct str name = str_take(&rest, NAME_CHARACTERS);

	return str_eat_prefix(&rest, "=") &&
	       str_take(&rest, TOKEN_CHARACTERS).len >= SHORTEST_TOKEN && names_credential(name);
}

/* After the quote that may begin a member's name. A signature there, as npm's, grants nothing. */
static bool is_token_member(struct str rest)
{
	struct str name = str_take(&rest, NAME_CHARACTERS);

	if (str_is(name, "sig") || str_contains(name, "ignature"))
		return false;
	return str_eat_prefix(&rest, "\"") && str_contains(str_take(&rest, BLANKS ":"), ":") &&
	       str_eat_prefix(&rest, "\"") &&
	       str_take(&rest, TOKEN_CHARACTERS).len >= SHORTEST_TOKEN && names_credential(name);
}

bool holds_token(struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		char byte = text.ptr[i];

		if ((byte == '?' || byte == '&' || byte == '\\') &&
		    is_signed_parameter(str_skip(text, i + 1)))
			return true;
		if (byte == '"' && is_token_member(str_skip(text, i + 1)))
			return true;
	}
	return false;
}
