/* Requirements with their markers, the names of wheels, and index pages. */
#include "builder/inputs/python/marker.h"
#include "builder/inputs/python/requirement.h"
#include "builder/inputs/python/resolve/index.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/python_target.h"

static void check_requirement(struct arena *arena, struct str text,
			      const struct python_target *target, struct error *err)
{
	struct python_requirement parsed, again;

	if (!accepted(python_requirement_parse(arena, text, &parsed, err), err) || parsed.url)
		return;
	/* The resolver is given one to a line, so a line break would be a way to pass it options.
	 */
	const char *line = python_requirement_text(arena, &parsed);

	assert(!strpbrk(line, "\r\n"));
	require(python_requirement_parse(arena, str_from(line), &again, err), err);
	assert(streq(python_requirement_text(arena, &again), line));
	python_requirement_exact(&parsed);
	python_marker_holds(parsed.marker, &(struct marker_scope){ target, STRINGS("test") });
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct python_target target = sample_python();
	struct distributions files = { 0 };

	check_requirement(arena, input, &target, err);
	if (!accepted(python_index_parse(arena, "my-app",
					 "https://mirror.example.com/simple/my-app/", input, &files,
					 err),
		      err))
		return;
	vec_each (file, &files) {
		assert(!strchr(file->filename, '/'));
		assert(!distribution_fits(file, &target) ||
		       distributions_best(&files, file->version, &target));
	}
}
