#include "sbom/versions/conda.h"

#include "base/text/str.h"

/* From oldest to newest. */
enum run_kind {
	DEV,
	WORD,
	NUMBER,
	POST,
};

/* Past the end, every run is the number zero. */
static enum run_kind take_run(struct str *rest, bool is_first, struct str *text)
{
	*text = str_take(rest, DIGITS);
	/* A component that begins with a word has a zero before it. */
	if (text->len || is_first || !rest->len)
		return NUMBER;
	*text = str_take_until(rest, DIGITS);
	if (str_is(*text, "dev"))
		return DEV;
	return str_is(*text, "post") ? POST : WORD;
}

static int compare_components(struct str a, struct str b)
{
	int order = 0;

	for (bool is_first = true; !order && (a.len || b.len); is_first = false) {
		struct str left, right;
		enum run_kind kind = take_run(&a, is_first, &left);
		enum run_kind other = take_run(&b, is_first, &right);

		if (kind != other)
			return COMPARE(kind, other);
		order = kind == NUMBER ? str_compare_numbers(left, right)
				       : str_compare(left, right);
	}
	return order;
}

static struct str take_component(struct str *rest)
{
	struct str component = str_take_until(rest, "._-");

	/* A last underscore is a word, which puts OpenSSL's 1.0.1_ before 1.0.1a. */
	if (str_is(*rest, "_"))
		component.len++;
	*rest = str_skip(*rest, rest->len ? 1 : 0);
	return component;
}

static int compare_parts(struct str a, struct str b)
{
	int order = 0;

	while (!order && (a.len || b.len))
		order = compare_components(take_component(&a), take_component(&b));
	return order;
}

struct conda_version {
	struct str epoch, public, local;
};

static struct conda_version split(struct arena *arena, const char *text)
{
	struct str whole = str_from(lowercase(arena, str_trim(str_from(text)))), rest;
	struct conda_version version;

	if (!str_cut(whole, '!', &version.epoch, &rest)) {
		version.epoch.len = 0;
		rest = whole;
	}
	str_cut(rest, '+', &version.public, &version.local);
	return version;
}

int conda_version_compare(const char *a, const char *b)
{
	AUTO(arena) scratch = { 0 };
	struct conda_version left = split(&scratch, a), right = split(&scratch, b);

	return str_compare_numbers(left.epoch, right.epoch)
		       ?: compare_parts(left.public, right.public)
				  ?: compare_parts(left.local, right.local);
}
