#include "sbom/versions/gem.h"

#include "base/memory/vec.h"
#include "base/text/str.h"

struct segment {
	bool is_number;
	struct str text;
};

struct segments {
	VEC_OF(struct segment);
};

/* 1.0.a is 1.a. */
static void drop_last_zeros(struct segments *segments)
{
	while (segments->len &&
	       !str_compare_numbers(segments->items[segments->len - 1].text, str_from("0")))
		segments->len--;
}

static struct segments parse(struct arena *arena, const char *version)
{
	struct str rest = str_from(version);
	struct segments segments = { 0 };
	bool is_prerelease = false;

	for (str_take_until(&rest, LETTERS DIGITS "-"); rest.len;
	     str_take_until(&rest, LETTERS DIGITS "-")) {
		struct segment segment = { .text = str_take(&rest, DIGITS) };

		segment.is_number = segment.text.len > 0;
		if (!segment.is_number) {
			segment.text = str_eat_prefix(&rest, "-") ? str_from("pre")
								  : str_take(&rest, LETTERS);
			if (!is_prerelease)
				drop_last_zeros(&segments);
			is_prerelease = true;
		}
		vec_push(arena, &segments, segment);
	}
	return segments;
}

static struct segment segment_at(const struct segments *segments, size_t at)
{
	return at < segments->len ? segments->items[at]
				  : (struct segment){ .is_number = true, .text = str_from("0") };
}

int gem_version_compare(const char *a, const char *b)
{
	AUTO(arena) scratch = { 0 };
	struct segments left = parse(&scratch, a), right = parse(&scratch, b);
	int order = 0;

	for (size_t i = 0; !order && (i < left.len || i < right.len); i++) {
		struct segment one = segment_at(&left, i), other = segment_at(&right, i);

		if (one.is_number != other.is_number)
			return COMPARE(one.is_number, other.is_number);
		order = one.is_number ? str_compare_numbers(one.text, other.text)
				      : str_compare(one.text, other.text);
	}
	return order;
}
