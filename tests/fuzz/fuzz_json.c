/* JSON: what is accepted prints as the same document. */
#include "base/json/json.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	AUTO_JSON document = NULL;
	AUTO_JSON again = NULL;

	if (!accepted(json_parse(input, &document, err), err))
		return;
	require(json_parse(json_print_indented(arena, document), &again, err), err);
	assert(str_eq(json_print(arena, document), json_print(arena, again)));
}
