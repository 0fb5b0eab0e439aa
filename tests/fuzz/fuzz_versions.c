/* Three versions, one to a line: each ecosystem's order is a total one. */
#include "sbom/packages/table.h"
#include "sbom/versions/pep440.h"
#include "tests/fuzz/harness.h"

static void check_order(version_order *order, const char *a, const char *b, const char *c)
{
	int first = COMPARE(order(a, b), 0), second = COMPARE(order(b, c), 0);

	assert(order(a, a) == 0);
	assert(COMPARE(order(b, a), 0) == -first);
	if (first * second >= 0)
		assert(COMPARE(order(a, c), 0) == (first ?: second));
}

void fuzz(struct arena *arena, struct str input, struct error *err UNUSED)
{
	const char *a = take_line(arena, &input), *b = take_line(arena, &input),
		   *c = take_line(arena, &input);

	check_order(ecosystem_order("deb"), a, b, c);
	check_order(ecosystem_order("npm"), a, b, c);
	check_order(ecosystem_order("pypi"), a, b, c);
	pep440_satisfies(a, b);
	if (pep440_is_valid(a))
		assert(pep440_satisfies(a, arena_printf(arena, "==%s", a)));
}
