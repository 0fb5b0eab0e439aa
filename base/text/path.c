#include "base/text/path.h"

#include "base/memory/buf.h"
#include "base/memory/vec.h"

#include <fnmatch.h>
#include <limits.h>

char *path_join(struct arena *arena, const char *folder, const char *name)
{
	if (*name == '/' || streq(folder, "."))
		return arena_strdup(arena, name);
	return arena_printf(arena, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

char *path_parent(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return arena_strdup(arena, ".");
	return arena_copy(arena, path, slash == path ? 1 : slash - path);
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool path_is_within(const char *path, const char *folder)
{
	size_t len = streq(folder, "/") ? 0 : strlen(folder);

	return strncmp(path, folder, len) == 0 && (!path[len] || path[len] == '/');
}

bool path_normalize(struct arena *arena, const char *path, const char **out, struct error *err)
{
	struct str rest = str_from(path), name;

	if (rest.len >= PATH_MAX - 1)
		return fail(err, FAULT_INPUT, "path \"%.60s…\" is longer than %d bytes", path,
			    PATH_MAX - 2);
	char *normal = arena_alloc(arena, rest.len + 2), *end = normal;
	unsigned depth = 0;

	for (const char *at = rest.ptr; *at; at += name.len + (at[name.len] == '/')) {
		name = (struct str){ .ptr = at, .len = strchrnul(at, '/') - at };
		if (name.len == 2 && at[0] == '.' && at[1] == '.')
			return fail(err, FAULT_INPUT, "path \"%s\" contains \"..\"", path);
		if (name.len > NAME_MAX)
			return fail(err, FAULT_INPUT, "path \"%s\" has a name longer than %d bytes",
				    path, NAME_MAX);
		if (!name.len || (name.len == 1 && *at == '.'))
			continue;
		if (++depth > PATH_MAX_DEPTH)
			return fail(err, FAULT_INPUT, "path \"%.60s…\" is more than %d levels deep",
				    path, PATH_MAX_DEPTH);
		*end++ = '/';
		end = mempcpy(end, name.ptr, name.len);
	}
	*normal = '/';
	*out = normal;
	return true;
}

bool path_check(const char *path, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	return path_normalize(&scratch, path, &path, err);
}

static bool name_matches(struct str pattern, struct str name)
{
	char pattern_text[NAME_MAX + 1], name_text[NAME_MAX + 1];

	if (pattern.len > NAME_MAX || name.len > NAME_MAX)
		return false;
	*(char *)mempcpy(pattern_text, pattern.ptr, pattern.len) = '\0';
	*(char *)mempcpy(name_text, name.ptr, name.len) = '\0';
	return fnmatch(pattern_text, name_text, 0) == 0;
}

/* The usual wildcard walk, which returns only to the last "**" and so stays quadratic. */
static bool components_match(const char *pattern, const char *path)
{
	struct str wanted = str_from(pattern), rest = str_from(path), part, name;
	struct str retry_wanted = { 0 }, retry_rest = { 0 };

	for (;;) {
		bool has_part = str_next(&wanted, '/', &part);

		if (has_part && str_is(part, "**")) {
			if (!wanted.len)
				return rest.len > 0;
			retry_wanted = wanted;
			retry_rest = rest;
			continue;
		}
		bool has_name = str_next(&rest, '/', &name);

		if (!has_part && !has_name)
			return true;
		if (has_part && has_name && name_matches(part, name))
			continue;
		if (!str_next(&retry_rest, '/', &name))
			return false;
		wanted = retry_wanted;
		rest = retry_rest;
	}
}

static bool is_literal(char character)
{
	return character && character != '*' && character != '?' && character != '[' &&
	       character != '\\';
}

/* Most paths differ from a pattern before its first wildcard. */
bool path_matches(const char *pattern, const char *path)
{
	for (size_t i = 0; is_literal(pattern[i]) && path[i]; i++)
		if (pattern[i] != path[i])
			return false;
	return components_match(pattern, path);
}

const char *path_exclusion(struct arena *arena, const char *line)
{
	struct str pattern = str_from(line);

	str_eat_suffix(&pattern, "/");
	bool anchored = str_contains(pattern, "/");

	str_eat_prefix(&pattern, "./");
	str_eat_prefix(&pattern, "/");
	return arena_printf(arena, "/%s%.*s", anchored || !pattern.len ? "" : "**/",
			    STR_ARG(pattern));
}

const char *path_tidy(struct arena *arena, const char *path)
{
	struct strings kept = { 0 };

	for (struct str rest = str_from(path), name; str_next(&rest, '/', &name);) {
		if (str_is(name, "..") && kept.len && !streq(kept.items[kept.len - 1], ".."))
			kept.len--;
		else if (name.len && !str_is(name, "."))
			strings_push(arena, &kept, str_dup(arena, name));
	}
	if (*path == '/')
		return arena_printf(arena, "/%s", strings_join(arena, &kept, "/"));
	return kept.len ? strings_join(arena, &kept, "/") : ".";
}

const char *path_relative(struct arena *arena, const char *folder, const char *path)
{
	const char *up = "";

	for (; !path_is_within(path, folder); folder = path_parent(arena, folder))
		up = arena_printf(arena, "%s../", up);
	return path_tidy(arena, arena_printf(arena, "%s./%s", up, path + strlen(folder)));
}

const char *path_resolve(struct arena *arena, const char *folder, const char *path)
{
	struct str rest =
		str_from(*path == '/' ? path : arena_printf(arena, "%s/%s", folder, path));
	AUTO(buf) clean = { 0 };

	for (struct str name; str_next(&rest, '/', &name);) {
		if (str_is(name, "..")) {
			if (clean.len)
				buf_truncate(&clean, strrchr(clean.data, '/') - clean.data);
		} else if (name.len && !str_is(name, ".")) {
			buf_putc(&clean, '/');
			buf_put_str(&clean, name);
		}
	}
	return clean.len ? buf_keep(arena, &clean).ptr : "/";
}
