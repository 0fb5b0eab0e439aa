#include "mirrors/http/url.h"

#include "base/text/encoding.h"
#include "base/text/path.h"

#include <curl/curl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static void curl_url_release(CURLU **handle)
{
	curl_url_cleanup(*handle);
}

static const char *get_part(struct arena *arena, CURLU *handle, CURLUPart part, unsigned flags)
{
	char *text = NULL;

	curl_url_get(handle, part, &text, flags);
	const char *copy = arena_strdup(arena, text);

	curl_free(text);
	return copy;
}

bool url_resolve(struct arena *arena, const char *base, const char *link, struct url *out,
		 struct error *err)
{
	__attribute__((cleanup(curl_url_release))) CURLU *handle = curl_url();
	CURLUcode code = base ? curl_url_set(handle, CURLUPART_URL, base, 0) : CURLUE_OK;

	/* The text is not quoted, for it may hold a password. */
	if (code || (code = curl_url_set(handle, CURLUPART_URL, link, 0)))
		return fail(err, FAULT_INPUT, "not a URL: %s", curl_url_strerror(code));
	*out = (struct url){
		.scheme = get_part(arena, handle, CURLUPART_SCHEME, 0),
		.host = lowercase(arena, str_from(get_part(arena, handle, CURLUPART_HOST, 0))),
		.port = strtoul(get_part(arena, handle, CURLUPART_PORT, CURLU_DEFAULT_PORT) ?: "0",
				NULL, 10),
		.path = get_part(arena, handle, CURLUPART_PATH, 0),
		.user = get_part(arena, handle, CURLUPART_USER, CURLU_URLDECODE),
		.password = get_part(arena, handle, CURLUPART_PASSWORD, CURLU_URLDECODE),
	};
	curl_url_set(handle, CURLUPART_USER, NULL, 0);
	curl_url_set(handle, CURLUPART_PASSWORD, NULL, 0);
	curl_url_set(handle, CURLUPART_FRAGMENT, NULL, 0);
	out->text = get_part(arena, handle, CURLUPART_URL, 0);
	curl_url_set(handle, CURLUPART_QUERY, NULL, 0);
	out->shown = get_part(arena, handle, CURLUPART_URL, 0);
	if (url_is_file(out) && !starts_with(out->path ?: "", "/"))
		return fail(err, FAULT_INPUT,
			    "a file: URL needs an absolute path, as in file:///srv");
	return streq(out->scheme, "https") || streq(out->scheme, "http") || url_is_file(out) ||
	       fail(err, FAULT_INPUT, "%s is not an https:, http: or file: URL", out->shown);
}

bool url_parse(struct arena *arena, const char *text, struct url *out, struct error *err)
{
	return url_resolve(arena, NULL, text, out, err);
}

const char *url_join(struct arena *arena, const char *base, const char *path)
{
	return arena_printf(arena, "%s%s%s", base, ends_with(base, "/") ? "" : "/",
			    percent_encode(arena, path + (*path == '/'), "/@:"));
}

bool url_same_server(const struct url *a, const struct url *b)
{
	return streq(a->scheme, b->scheme) && streq(a->host, b->host) && a->port == b->port;
}

bool url_is_file(const struct url *url)
{
	return streq(url->scheme, "file");
}

const char *url_file_path(struct arena *arena, const struct url *url)
{
	return percent_decode(arena, str_from(url->path)) ?: "";
}

const char *url_beneath(const struct url *base, const struct url *url)
{
	struct str prefix = str_from(base->path);

	str_eat_suffix(&prefix, "/");
	if (!url_same_server(base, url) || strncmp(url->path, prefix.ptr, prefix.len) != 0)
		return NULL;
	const char *rest = url->path + prefix.len;

	return *rest == '/' ? rest + 1 : *rest ? NULL : rest;
}

const char *url_authority(struct arena *arena, const struct url *url)
{
	unsigned usual = url_is_file(url) ? 0 : streq(url->scheme, "https") ? 443 : 80;

	return url->port == usual ? url->host : arena_printf(arena, "%s:%u", url->host, url->port);
}

const char *url_origin(struct arena *arena, const struct url *url)
{
	return arena_printf(arena, "%s://%s", url->scheme, url_authority(arena, url));
}

bool url_parse_location(struct arena *arena, const char *folder, const char *text, struct url *out,
			struct error *err)
{
	char current[PATH_MAX];

	if (strstr(text, "://") || starts_with(text, "file:"))
		return url_parse(arena, text, out, err);
	if (!getcwd(current, sizeof(current)))
		return fail_errno(err, "cannot find the current folder");
	const char *path = path_join(arena, path_join(arena, current, folder), text);

	return url_parse(arena,
			 arena_printf(arena, "file://%s", percent_encode(arena, path, "/@:")), out,
			 err);
}
