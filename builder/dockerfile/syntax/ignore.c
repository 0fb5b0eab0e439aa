#include "builder/dockerfile/syntax/ignore.h"

#include "base/text/path.h"
#include "base/text/text.h"

bool ignore_add(struct arena *arena, struct ignore_list *list, struct str pattern,
		struct error *err)
{
	pattern = str_trim(pattern);
	if (!pattern.len)
		return true;
	struct ignore_rule rule = { .is_exception = str_eat_prefix(&pattern, "!") };

	if (!pattern.len)
		return fail(err, FAULT_INPUT, "\"!\" needs a pattern after it");
	if (list->len == IGNORE_MAX_PATTERNS)
		return fail(err, FAULT_INPUT, "there are more than %d patterns",
			    IGNORE_MAX_PATTERNS);
	/* From a folder that no pattern can name, so that one which climbs out matches nothing. */
	const char *clean = path_resolve(
		arena, "/", arena_printf(arena, "/\n/%.*s", STR_ARG(str_trim(pattern))));

	if (!starts_with(clean, "/\n/"))
		return true;
	if (!glob_compile(arena, clean + strlen("/\n/"), GLOB_IGNORE, &rule.glob, err))
		return false;
	vec_push(arena, list, rule);
	return true;
}

bool ignore_parse(struct arena *arena, const char *path, struct str text, struct ignore_list *out,
		  struct error *err)
{
	unsigned number = 1;

	*out = (struct ignore_list){ 0 };
	text = text_with_line_feeds(arena, text);
	for (struct str line; str_next_line(&text, &line); number++)
		if (line.len && *line.ptr != '#' && !ignore_add(arena, out, line, err))
			return fail_within(err, "%s:%u", path, number);
	return true;
}

bool ignore_matches(const struct ignore_list *list, const char *path)
{
	for (size_t i = list->len; i-- > 0;)
		if (glob_matches(&list->items[i].glob, path, GLOB_AT_COMPONENT))
			return !list->items[i].is_exception;
	return false;
}

bool ignore_may_except_beneath(const struct ignore_list *list, const char *folder)
{
	vec_each (rule, list)
		if (rule->is_exception && glob_may_match_beneath(&rule->glob, folder))
			return true;
	return false;
}
