#include "sbom/versions/deb.h"

#include "base/text/str.h"

#include <ctype.h>

/* "~" sorts before the end of the text, which sorts before letters, and those before the rest. */
static int rank(struct str text, size_t at)
{
	if (at >= text.len)
		return 0;
	unsigned char byte = text.ptr[at];

	return byte == '~' ? -1 : isalpha(byte) ? byte : byte + 256;
}

static int compare_words(struct str a, struct str b)
{
	for (size_t at = 0; at < a.len || at < b.len; at++)
		if (rank(a, at) != rank(b, at))
			return COMPARE(rank(a, at), rank(b, at));
	return 0;
}

static int compare_parts(struct str a, struct str b)
{
	int order = 0;

	while (!order && (a.len || b.len))
		order = compare_words(str_take_until(&a, DIGITS), str_take_until(&b, DIGITS))
				?: str_compare_numbers(str_take(&a, DIGITS), str_take(&b, DIGITS));
	return order;
}

struct deb_version {
	struct str epoch, upstream, revision;
};

static struct deb_version split(const char *text)
{
	struct deb_version version = { 0 };
	const char *colon = strchr(text, ':');

	if (colon) {
		version.epoch = (struct str){ text, colon - text };
		text = colon + 1;
	}
	const char *hyphen = strrchr(text, '-');

	version.upstream = hyphen ? (struct str){ text, hyphen - text } : str_from(text);
	version.revision = str_from(hyphen ? hyphen + 1 : "");
	return version;
}

int deb_version_compare(const char *a, const char *b)
{
	struct deb_version left = split(a), right = split(b);

	return str_compare_numbers(left.epoch, right.epoch)
		       ?: compare_parts(left.upstream, right.upstream)
				  ?: compare_parts(left.revision, right.revision);
}
