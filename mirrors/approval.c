#include "mirrors/approval.h"

#include "base/text/encoding.h"

/* Servers differ in what they take for "..": "%2e%2e", "..%2f", "..\" and "..;" have all served. */
static bool may_climb(const char *path)
{
	AUTO(arena) scratch = { 0 };
	const char *decoded = percent_decode(&scratch, str_from(path));

	for (struct str rest = str_from(decoded); rest.len; rest = str_skip(rest, 1))
		if (str_is(str_take_until(&rest, "/\\;"), ".."))
			return true;
	return !decoded;
}

static bool is_on_own_server(const struct mirror *mirror, const struct url *url)
{
	vec_each (base, &mirror->urls)
		if (url_same_server(base, url))
			return true;
	return false;
}

static bool matches_wildcard(const struct url *pattern, const struct url *url)
{
	struct url candidate = *url;

	candidate.host = pattern->host;
	return starts_with(pattern->host, "*.") && ends_with(url->host, pattern->host + 1) &&
	       url_beneath(pattern, &candidate);
}

enum approval approval_of(const struct mirror *mirror, const struct url *url)
{
	bool is_own = is_on_own_server(mirror, url);

	if (may_climb(url->path))
		return APPROVAL_NONE;
	if (mirror->is_public_only)
		return url_is_file(url) ? APPROVAL_NONE : APPROVAL_IF_PUBLIC;
	vec_each (base, &mirror->urls)
		if (url_beneath(base, url))
			return APPROVAL_OWN;
	vec_each (vendor, &mirror->vendors)
		if (url_beneath(vendor, url))
			return APPROVAL_HOST;
	vec_each (host, &mirror->hosts)
		if (url_beneath(host, url))
			return is_own ? APPROVAL_OWN : APPROVAL_HOST;
	vec_each (host, &mirror->hosts)
		if (matches_wildcard(host, url))
			return is_own ? APPROVAL_OWN : APPROVAL_IF_PUBLIC;
	if (!mirror->follows_links || url_is_file(url))
		return APPROVAL_NONE;
	if (is_own)
		return APPROVAL_OWN;
	/* Plain HTTP only where the machine itself settles for it. */
	return streq(url->scheme, "https") || streq(mirror->urls.items[0].scheme, "http")
		       ? APPROVAL_IF_PUBLIC
		       : APPROVAL_NONE;
}

const char *mirror_name_for(struct arena *arena, const struct url *url)
{
	char *name = arena_strdup(arena, url_authority(arena, url));

	for (char *at = name; *at; at++)
		if (!strchr(MIRROR_NAME_CHARACTERS, *at))
			*at = '-';
	return name;
}

bool approval_advise(const struct mirror *mirror, const struct url *url, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *origin = url_origin(&scratch, url);

	if (mirror->is_public_only)
		return fail_hint(err, "if you trust it: imgbuild mirrors add %s %s",
				 mirror_name_for(&scratch, url), origin);
	return fail_hint(err, "if you trust it: %simgbuild mirrors add %s --update --host %s",
			 mirror->follows_links ? "imgbuild mirrors adopt && " : "", mirror->name,
			 streq(url->scheme, "https") ? url_authority(&scratch, url) : origin);
}

static bool only_reads(const char *method, const struct url *url)
{
	return !method || streq(method, "GET") || streq(method, "HEAD") ||
	       (streq(method, "POST") && ends_with(url->path, "/git-upload-pack"));
}

bool approval_check(const struct mirror *mirror, const char *method, const struct url *from,
		    const struct url *url, enum approval *out, struct error *err)
{
	*out = APPROVAL_NONE;
	if (!only_reads(method, url))
		return fail(err, FAULT_REJECTED, "%s %s is not approved: mirrors are only read",
			    method, url->shown);
	if (from && url_is_file(url))
		return fail(err, FAULT_REJECTED, "the redirect to %s is not approved: it is a file",
			    url->shown);
	if (from && streq(from->scheme, "https") && !streq(url->scheme, "https"))
		return fail(err, FAULT_REJECTED,
			    "the redirect to %s is not approved: it gives up HTTPS", url->shown);
	*out = approval_of(mirror, url);
	if (*out)
		return true;
	fail(err, FAULT_REJECTED, "%s%s is not approved", from ? "the redirect to " : "",
	     url->shown);
	if (url_is_file(url) || may_climb(url->path))
		return fail_hint(err, "it may lie outside the urls of the mirror \"%s\"",
				 mirror->name);
	return approval_advise(mirror, url, err);
}
