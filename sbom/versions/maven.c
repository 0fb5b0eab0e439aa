#include "sbom/versions/maven.h"

#include "base/memory/vec.h"
#include "base/text/str.h"

#include <ctype.h>

/* Maven nests lists, but each is the last item of its parent, so a mark can stand for its start. */
struct item {
	enum item_kind {
		QUALIFIER,
		SUBLIST,
		NUMBER,
	} kind;
	struct str text;
};

struct items {
	VEC_OF(struct item);
};

enum qualifier_rank {
	ALPHA,
	BETA,
	MILESTONE,
	CANDIDATE,
	SNAPSHOT,
	RELEASE,
	SERVICE_PACK,
	OTHER,
};

static enum qualifier_rank rank_of(struct str word)
{
	static const struct {
		const char *word;
		enum qualifier_rank rank;
	} known[] = {
		{ "alpha", ALPHA },	{ "beta", BETA },     { "milestone", MILESTONE },
		{ "rc", CANDIDATE },	{ "cr", CANDIDATE },  { "snapshot", SNAPSHOT },
		{ "ga", RELEASE },	{ "final", RELEASE }, { "release", RELEASE },
		{ "sp", SERVICE_PACK },
	};

	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (str_is(word, known[i].word))
			return known[i].rank;
	return OTHER;
}

static int compare_with_nothing(const struct item *item)
{
	if (item->kind == QUALIFIER)
		return COMPARE(rank_of(item->text), RELEASE);
	return str_compare_numbers(item->text, str_from(""));
}

/* 1.0-x is 1-x, and 1.0-ga is 1. */
static void drop_empty_items(struct items *items, bool sublists_too)
{
	for (; items->len; items->len--) {
		const struct item *last = &items->items[items->len - 1];

		if (last->kind == SUBLIST ? !sublists_too : compare_with_nothing(last) != 0)
			return;
	}
}

static void open_sublist(struct arena *arena, struct items *items)
{
	drop_empty_items(items, false);
	vec_push(arena, items, { .kind = SUBLIST, .text = str_from("") });
}

static struct str spell_out(struct str word)
{
	if (str_is(word, "a"))
		return str_from("alpha");
	if (str_is(word, "b"))
		return str_from("beta");
	return str_is(word, "m") ? str_from("milestone") : word;
}

static void add_qualifier(struct arena *arena, struct items *items, struct str *rest)
{
	struct str word = str_take_until(rest, DIGITS ".-");
	bool before_number = rest->len && isdigit((unsigned char)*rest->ptr);

	/* 1.x2 and 1.x are 1-x2 and 1-x. */
	if ((before_number || !rest->len) && items->len &&
	    items->items[items->len - 1].kind != SUBLIST)
		open_sublist(arena, items);
	vec_push(arena, items,
		 { .kind = QUALIFIER, .text = before_number ? spell_out(word) : word });
}

static struct items parse(struct arena *arena, const char *version)
{
	struct str rest = str_from(lowercase(arena, str_from(version)));
	struct items items = { 0 };

	while (rest.len) {
		if (strchr(DIGITS ".-", *rest.ptr))
			vec_push(arena, &items,
				 { .kind = NUMBER, .text = str_take(&rest, DIGITS) });
		else
			add_qualifier(arena, &items, &rest);
		if (!str_eat_prefix(&rest, ".")) {
			str_eat_prefix(&rest, "-");
			open_sublist(arena, &items);
		}
	}
	drop_empty_items(&items, true);
	return items;
}

static int compare_items(const struct item *a, const struct item *b)
{
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->kind != QUALIFIER)
		return str_compare_numbers(a->text, b->text);
	enum qualifier_rank left = rank_of(a->text), right = rank_of(b->text);

	return left == OTHER && right == OTHER ? str_compare(a->text, b->text)
					       : COMPARE(left, right);
}

int maven_version_compare(const char *a, const char *b)
{
	AUTO(arena) scratch = { 0 };
	struct items left = parse(&scratch, a), right = parse(&scratch, b);
	int order = 0;

	for (size_t i = 0; !order && (i < left.len || i < right.len); i++)
		if (i >= right.len)
			order = compare_with_nothing(&left.items[i]);
		else if (i >= left.len)
			order = -compare_with_nothing(&right.items[i]);
		else
			order = compare_items(&left.items[i], &right.items[i]);
	return order;
}
