#include "builder/inputs/npm/names.h"

#define MODULES "node_modules/"
#define MAX_NAME_LEN 214

static bool take_word(struct str *rest)
{
	struct str word = str_take(rest, LETTERS DIGITS "-._~!*'()");

	return word.len && !str_is(word, ".") && !str_is(word, "..") &&
	       !str_is(word, "node_modules");
}

static bool take_name(struct str *rest)
{
	if (str_eat_prefix(rest, "@"))
		return take_word(rest) && str_eat_prefix(rest, "/") && take_word(rest);
	return rest->len && *rest->ptr != '.' && take_word(rest);
}

bool npm_is_name(struct str text)
{
	return text.len <= MAX_NAME_LEN && take_name(&text) && !text.len;
}

bool npm_is_version(const char *text)
{
	return text && consists_of(text, LETTERS DIGITS ".-+") && strspn(text, DIGITS) > 0;
}

static bool is_folder(struct str rest)
{
	do {
		str_eat_prefix(&rest, "@");
		if (!take_word(&rest))
			return false;
	} while (str_eat_prefix(&rest, "/"));
	return !rest.len;
}

bool npm_is_workspace(const char *text)
{
	return is_folder(str_from(text));
}

bool npm_is_location(const char *text)
{
	const char *nested = starts_with(text, MODULES) ? NULL : strstr(text, "/" MODULES);
	struct str rest = str_from(nested ? nested + 1 : text);

	if (nested && !is_folder((struct str){ text, nested - text }))
		return false;
	while (str_eat_prefix(&rest, MODULES) && take_name(&rest))
		if (!str_eat_prefix(&rest, "/"))
			return !rest.len;
	return false;
}

const char *npm_location_name(const char *location)
{
	for (const char *next; (next = strstr(location, "/" MODULES));)
		location = next + 1;
	return starts_with(location, MODULES) ? location + strlen(MODULES) : location;
}

const char *npm_location_parent(struct arena *arena, const char *location)
{
	size_t len = npm_location_name(location) - location;

	return len > strlen(MODULES) ? arena_copy(arena, location, len - strlen("/" MODULES)) : "";
}

void *npm_locate(const struct map *locations, const char *from, const char *name)
{
	AUTO(arena) scratch = { 0 };

	for (;; from = npm_location_parent(&scratch, from)) {
		void *found = map_get(locations, arena_printf(&scratch, "%s%s" MODULES "%s", from,
							      *from ? "/" : "", name));

		if (found || !*from)
			return found;
	}
}
