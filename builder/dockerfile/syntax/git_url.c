#include "builder/dockerfile/syntax/git_url.h"

#include "base/text/encoding.h"
#include "base/text/path.h"

bool source_is_http(const char *source)
{
	return starts_with(source, "http://") || starts_with(source, "https://");
}

bool git_url_is(const char *source)
{
	struct str address = { source, strcspn(source, "#?") };

	if (source_is_http(source))
		return str_eat_suffix(&address, ".git");
	return starts_with(source, "git://") || starts_with(source, "ssh://") ||
	       (starts_with(source, "git@") && strchr(source, ':'));
}

static bool read_parameter(struct arena *arena, struct str parameter, struct git_url *out,
			   struct error *err)
{
	struct str key, encoded;

	str_cut(parameter, '=', &key, &encoded);
	const char *value = percent_decode(arena, encoded) ?: str_dup(arena, encoded);

	if (str_is(key, "ref"))
		out->ref = value;
	else if (str_is(key, "branch"))
		out->ref = arena_printf(arena, "refs/heads/%s", value);
	else if (str_is(key, "tag"))
		out->ref = arena_printf(arena, "refs/tags/%s", value);
	else if (str_is(key, "subdir"))
		out->folder = value;
	else if (str_is(key, "checksum") || str_is(key, "commit"))
		out->checksum = value;
	else if (str_is(key, "keep-git-dir"))
		out->keeps_repository = !streq(value, "false");
	else if (str_is(key, "submodules"))
		out->has_submodules = !streq(value, "false");
	else
		return fail(err, FAULT_INPUT, "a git URL has no parameter \"%.*s\"", STR_ARG(key));
	return true;
}

bool git_url_parse(struct arena *arena, const char *source, struct git_url *out, struct error *err)
{
	struct str rest, fragment, address, query, ref, folder;

	if (!source_is_http(source)) {
		fail(err, FAULT_INPUT, "%s cannot be hermetic: only git over HTTP is recorded",
		     source);
		return fail_hint(err, "use an https:// URL, and give its mirror the credentials");
	}
	str_cut(str_from(source), '#', &rest, &fragment);
	str_cut(rest, '?', &address, &query);
	str_cut(fragment, ':', &ref, &folder);
	*out = (struct git_url){ .repository = str_dup(arena, address),
				 .ref = ref.len ? str_dup(arena, ref) : "HEAD",
				 .folder = str_dup(arena, folder),
				 .has_submodules = true };
	for (struct str parameter; query.len && str_next(&query, '&', &parameter);)
		if (!read_parameter(arena, parameter, out, err))
			return false;
	return true;
}

const char *git_url_resolve(struct arena *arena, const char *repository, const char *url)
{
	if (!starts_with(url, "./") && !starts_with(url, "../"))
		return url;
	const char *host = strstr(repository, "://") + strlen("://"), *path = strchrnul(host, '/');

	return arena_printf(arena, "%.*s%s", (int)(path - repository), repository,
			    path_resolve(arena, *path ? path : "/", url));
}
