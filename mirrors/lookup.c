#include "mirrors/lookup.h"

#include "base/text/path.h"
#include "mirrors/approval.h"

static void keep_shortest(struct mirror_match *best, const struct mirror *mirror, const char *rest)
{
	if (rest && (!best->path || strlen(rest) < strlen(best->path)))
		*best = (struct mirror_match){ .mirror = mirror, .path = rest };
}

bool mirrors_match_url(struct arena *arena, struct mirrors *mirrors, const struct url *url,
		       struct mirror_match *out)
{
	*out = (struct mirror_match){ 0 };
	if (url_is_file(url))
		return false;
	if (mirrors_are_adopted(mirrors)) {
		out->mirror = mirrors_public(mirrors);
		return true;
	}
	const struct mirror_list list = mirrors_list(mirrors);

	vec_each (mirror, &list)
		vec_each (prefix, &(*mirror)->replaces)
			keep_shortest(out, *mirror, url_beneath(prefix, url));
	if (!out->mirror)
		vec_each (mirror, &list)
			vec_each (base, &(*mirror)->urls)
				keep_shortest(out, *mirror, url_beneath(base, url));
	if (out->mirror) {
		out->path = arena_printf(arena, "%s%s", out->path, url->text + strlen(url->shown));
		return true;
	}
	vec_each (mirror, &list)
		if (!out->mirror && approval_of(*mirror, url))
			out->mirror = *mirror;
	return out->mirror;
}

bool mirrors_fail_unmatched(const struct url *url, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *origin = url_origin(&scratch, url);

	fail(err, FAULT_REJECTED, "%s is not approved", url->shown);
	return fail_hint(err,
			 "if you trust it: imgbuild mirrors add %s %s; or name a mirror of it: "
			 "imgbuild mirrors add NAME URL --replaces %s",
			 mirror_name_for(&scratch, url), origin, origin);
}

/* @prefix itself names a repository only together with something beneath it. */
static const char *repository_beneath(const char *prefix, const char *repository)
{
	bool is_beneath = path_is_within(repository, prefix) && !streq(repository, prefix);

	return is_beneath ? repository + strlen(prefix) + 1 : NULL;
}

/* "HOST/NAMESPACE" of a registry's URL, whose path may start with the protocol's "/v2". */
static const char *registry_prefix(struct arena *arena, const struct url *url)
{
	struct str path = str_from(url->path);

	if (path_is_within(url->path, "/v2"))
		str_eat_prefix(&path, "/v2");
	str_eat_suffix(&path, "/");
	return arena_printf(arena, "%s%.*s", url_authority(arena, url), STR_ARG(path));
}

static bool match_listed_image(struct arena *arena, struct mirrors *mirrors,
			       const struct reference *image, struct mirror_match *out)
{
	const char *repository = reference_repository(arena, image);
	const char *served =
		arena_printf(arena, "%s/%s", reference_api_host(image->host), image->path);
	const struct mirror_list list = mirrors_list(mirrors);

	*out = (struct mirror_match){ 0 };
	vec_each (mirror, &list)
		vec_each (prefix, &(*mirror)->registries)
			keep_shortest(out, *mirror, repository_beneath(*prefix, repository));
	if (out->mirror)
		return true;
	vec_each (mirror, &list)
		vec_each (base, &(*mirror)->urls)
			keep_shortest(out, *mirror,
				      repository_beneath(registry_prefix(arena, base), served));
	return out->mirror;
}

bool mirrors_match_image(struct arena *arena, struct mirrors *mirrors,
			 const struct reference *image, struct mirror_match *out, struct error *err)
{
	if (mirrors_are_adopted(mirrors)) {
		out->path = image->path;
		return mirrors_public_registry(mirrors, reference_api_host(image->host),
					       &out->mirror, err);
	}
	if (match_listed_image(arena, mirrors, image, out))
		return true;
	fail(err, FAULT_INPUT, "no approved mirror serves the image %s",
	     reference_repository(arena, image));
	return fail_hint(err, "approve one: imgbuild mirrors add NAME https://%s --replaces %s",
			 reference_api_host(image->host), image->host);
}

bool mirrors_match_pinned_image(struct arena *arena, struct mirrors *mirrors,
				const struct reference *image, struct mirror_match *out,
				struct error *err)
{
	if (!mirrors_have_vendor(mirrors))
		return mirrors_match_image(arena, mirrors, image, out, err);
	if (match_listed_image(arena, mirrors, image, out))
		return true;
	out->path = image->path;
	return mirrors_find_pinned(mirrors, image->host, &out->mirror, err);
}
