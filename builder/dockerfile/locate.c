#include "builder/dockerfile/locate.h"

#include "builder/dockerfile/instructions/operations.h"
#include "builder/inputs/base/base.h"
#include "sbom/packages/table.h"

static unsigned locate_base(const struct plan *plan)
{
	const struct stage *stage = plan_last_stage(plan);

	while (stage->base)
		stage = stage->base;
	return stage->operations.items[0].type == &base_image_operation ? stage->location.line : 0;
}

static bool made(const struct operation *operation, const struct origin *origin)
{
	const struct line *line = operation_line(operation);

	if (operation->type == &base_image_operation)
		return origin->kind == ORIGIN_BASE &&
		       streq(((const struct base_reference *)operation->config)->reference.path,
			     origin->name);
	return line && streq(line->name, origin->name) &&
	       origin->kind ==
		       (line->instruction.keyword == KEYWORD_RUN ? ORIGIN_RUN : ORIGIN_FILE);
}

unsigned dockerfile_locate_origin(const struct plan *plan, const struct origin *origin)
{
	if (!origin)
		return 0;
	if (origin->kind == ORIGIN_BASE && !*origin->name)
		return locate_base(plan);
	for (size_t i = plan->stages.len; i-- > 0;)
		vec_each (operation, &plan->stages.items[i]->operations)
			if (made(operation, origin))
				return operation->location.line;
	return starts_with(origin->name, TRIGGER_PREFIX) ? plan_last_stage(plan)->location.line : 0;
}

/* "numpy" of 'numpy==2.1', and "@types/node" of @types/node@22. */
static struct str bare_name(struct str word)
{
	str_take(&word, "\"'");
	struct str rest = str_skip(word, 1);

	str_take_until(&rest, "\"'=<>~!@[:;");
	return (struct str){ word.ptr, word.len - rest.len };
}

static bool asks_for(const struct instruction *run, const struct component *component)
{
	const struct strings verbs = STRINGS("install", "add", "i", "get", "create");
	AUTO(arena) scratch = { 0 };
	const char *wanted = package_key(&scratch, component->ecosystem, component->name),
		   *command = strings_join(&scratch, &run->args, " ");
	struct str script = str_from(heredocs_restore(&scratch, command, &run->heredocs));
	bool is_installing = false;

	for (struct str word; str_next_word(&script, &word);) {
		const char *name = str_dup(&scratch, bare_name(word));

		if (is_installing &&
		    streq(package_key(&scratch, component->ecosystem, name), wanted))
			return true;
		is_installing |= strings_contain(&verbs, name);
		is_installing &= !strchr("&|;", word.ptr[word.len - 1]);
	}
	return false;
}

unsigned dockerfile_locate_package(const struct plan *plan, const struct component *component)
{
	unsigned found = 0;

	vec_each (stage, &plan->stages) {
		vec_each (operation, &(*stage)->operations) {
			const struct line *line = operation_line(operation);

			if (line && line->instruction.keyword == KEYWORD_RUN &&
			    asks_for(&line->instruction, component))
				found = operation->location.line;
		}
	}
	return found;
}
