#include "builder/inputs/git/modules.h"

#include "base/text/path.h"

static struct str unquote(struct str value)
{
	value = str_trim(value);
	if (str_eat_prefix(&value, "\""))
		return str_take_until(&value, "\"");
	return str_trim(str_take_until(&value, "#;"));
}

/* Not libgit2's parser, which would follow an [include] to a file of the host. */
const char *git_modules_url(struct arena *arena, struct str gitmodules, const char *path)
{
	struct str url = { 0 }, key, value;
	bool is_wanted = false;

	for (struct str line; str_next_line(&gitmodules, &line);) {
		line = str_trim(line);
		if (str_eat_prefix(&line, "[")) {
			url.len = 0;
			is_wanted = false;
		} else if (str_cut(line, '=', &key, &value)) {
			if (str_is_nocase(str_trim(key), "path"))
				is_wanted = str_is(unquote(value), path);
			else if (str_is_nocase(str_trim(key), "url"))
				url = unquote(value);
		}
		if (is_wanted && url.len)
			return str_dup(arena, url);
	}
	return NULL;
}

const char *git_modules_sibling(struct arena *arena, const char *parent, const char *url)
{
	AUTO(error) ignored = { 0 };
	struct str rest = str_from(url);
	const char *path = arena_printf(arena, "/%s", parent);

	for (;;) {
		if (str_eat_prefix(&rest, "../")) {
			if (streq(path, "/"))
				return NULL;
			path = path_parent(arena, path);
		} else if (!str_eat_prefix(&rest, "./")) {
			break;
		}
	}
	if (rest.ptr == url ||
	    !path_normalize(arena, arena_printf(arena, "%s/%s", path, rest.ptr), &path, &ignored))
		return NULL;
	return path[1] ? path + 1 : NULL;
}
