#include "builder/inputs/mirrored_url.h"

#include "base/text/encoding.h"
#include "mirrors/git/git.h"
#include "mirrors/lookup.h"

const char *url_without_login(struct arena *arena, struct str url, struct str *login)
{
	struct str rest = url, scheme = str_take_until(&rest, ":");

	*login = (struct str){ 0 };
	if (!str_eat_prefix(&rest, "://"))
		return str_dup(arena, url);
	struct str after = rest, authority = str_take_until(&after, "/");
	const char *at = memrchr(authority.ptr, '@', authority.len);

	if (at) {
		*login = (struct str){ rest.ptr, at - rest.ptr };
		rest = str_skip(rest, login->len + 1);
	}
	return arena_printf(arena, "%.*s://%.*s", STR_ARG(scheme), STR_ARG(rest));
}

bool mirrored_url_locate(struct arena *arena, const struct fetcher *fetcher, const char *url,
			 struct pin *pin, struct error *err)
{
	struct str rest = str_from(url);
	struct mirror_match match;
	struct url parsed;

	if (str_eat_prefix(&rest, "ssh://") || str_eat_prefix(&rest, "git://"))
		url = arena_printf(arena, "https://%s", rest.ptr);
	if (!url_parse(arena, url, &parsed, err))
		return false;
	if (!streq(parsed.text, parsed.shown))
		return fail(err, FAULT_INPUT, "%s has a query, which a pin cannot keep",
			    parsed.shown);
	if (!mirrors_match_url(arena, fetcher->mirrors, &parsed, &match) || !match.path) {
		fail(err, FAULT_REJECTED, "%s is on no approved mirror", parsed.shown);
		return fail_hint(err,
				 "approve one with `imgbuild mirrors add NAME %s`, or give one "
				 "that has it `--replaces %s`",
				 url_origin(arena, &parsed), url_origin(arena, &parsed));
	}
	pin->mirror = match.mirror->name;
	pin->path = percent_decode(arena, str_from(match.path));
	return (pin->path && *pin->path) ||
	       fail(err, FAULT_INPUT, "%s names nothing beneath the mirror \"%s\"", parsed.shown,
		    pin->mirror);
}

bool mirrored_url_pin_commit(struct arena *arena, const struct fetcher *fetcher, const char *url,
			     const char *ref, struct pin *pin, bool *is_tag, struct error *err)
{
	struct git_snapshot snapshot;

	if (!mirrored_url_locate(arena, fetcher, url, pin, err))
		return false;
	const struct git_wanted wanted = { .mirror = pin->mirror,
					   .repository = pin->path,
					   .ref = ref };

	if (!git_snapshot(arena, fetcher, &wanted, &snapshot, err))
		return false;
	if (!snapshot.commit) {
		fail(err, FAULT_INPUT, "%s has no tag, branch or commit \"%s\"", pin->path, ref);
		return snapshot.near ? fail_hint(err, "did you mean %s?", snapshot.near)
				     : fail_hint(err, "a commit needs all 40 of its digits");
	}
	pin->file = snapshot.archive;
	pin_set(arena, pin, "commit", snapshot.commit);
	*is_tag = snapshot.is_tag;
	return true;
}

bool mirrored_url_check_commit(const struct pin *pin, const struct entries *entries,
			       struct error *err)
{
	const char *commit = pin_get(pin, "commit");

	vec_each (entry, entries)
		vec_each (xattr, &(*entry)->xattrs)
			if (streq((*entry)->path, "/") && streq(xattr->name, GIT_XATTR_COMMIT) &&
			    str_is(xattr->value, commit))
				return true;
	return fail(err, FAULT_REJECTED, "the pinned archive of %s is not that of the commit %s",
		    pin->path, commit);
}

bool mirrored_url_verify_commit(struct arena *arena, const struct fetcher *fetcher,
				const struct pin *pin, struct strings *problems, struct error *err)
{
	const struct git_wanted wanted = { .mirror = pin->mirror,
					   .repository = pin->path,
					   .ref = pin_get(pin, "commit") };
	struct git_snapshot found;

	if (!git_snapshot(arena, fetcher, &wanted, &found, err))
		return false;
	if (!found.commit || !digest_eq(&found.archive.digest, &pin->file.digest))
		strings_pushf(
			arena, problems,
			"%s %s: on the mirror \"%s\", %s has no commit %s with the pinned files",
			pin->name, pin->version, pin->mirror, pin->path, wanted.ref);
	return true;
}
