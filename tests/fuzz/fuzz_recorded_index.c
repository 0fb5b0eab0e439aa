/* Cutting indexes down. Each part is an answer, named "URL" or "URL MEDIA-TYPE". */
#include "builder/inputs/step/indexes/index.h"
#include "builder/lock/recording.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct parts parts = parts_of(arena, input);
	struct taken taken = { .arena = arena, .store = scratch_store() };
	struct answers answers = { 0 }, cut;

	vec_each (part, &parts) {
		struct str name = str_from(part->name);
		struct answer answer = { .method = "GET",
					 .url = str_dup(arena, str_take_until(&name, " ")),
					 .status = 200,
					 .body = stored(part->content) };

		strings_pushf(arena, &answer.headers, "content-type=%.*s", STR_ARG(str_trim(name)));
		if (str_contains(name, "vnd."))
			answer.variant = str_dup(arena, str_trim(name));
		vec_push(arena, &answers, answer);
	}
	taken_add(&taken, "install named", &answers);
	require(indexes_cut(&taken, CUT_ALL, &answers, &cut, err), err);
	vec_each (answer, &cut)
		assert(recording_pin_of(arena, answer).name);
}
