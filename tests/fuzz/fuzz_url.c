/* URLs, image references and .gitmodules. Nothing is resolved or fetched. */
#include "builder/inputs/git/modules.h"
#include "mirrors/approval.h"
#include "mirrors/proxy/url_rewrite.h"
#include "oci/image/reference.h"
#include "tests/fuzz/harness.h"

static void check_url(struct arena *arena, const char *text, const char *link, struct error *err)
{
	struct url url, again, linked;
	const struct mirror mirror = { "m", "input", { &url, 1 } };
	enum approval approval;

	if (!accepted(url_parse(arena, text, &url, err), err))
		return;
	/* libcurl takes some paths for a Windows drive once it has dropped their dot segments. */
	if (accepted(url_parse(arena, url.text, &again, err), err))
		assert(url_same_server(&url, &again) && !again.user && !again.password);
	else
		assert(url_is_file(&url));
	url_rewrite_undo(arena, &mirror, url_rewrite(arena, url.text));
	if (!accepted(url_resolve(arena, url.text, link, &linked, err), err))
		return;
	if (accepted(approval_check(&mirror, NULL, &url, &linked, &approval, err), err))
		assert(streq(linked.host, url.host));
}

static void check_reference(struct arena *arena, const char *text, struct error *err)
{
	struct reference reference, again;

	accepted(reference_parse_path(arena, text, &reference, err), err);
	if (accepted(reference_parse_docker(arena, text, &reference, err), err))
		assert(*reference.host && *reference.path);
	if (!accepted(reference_parse(arena, text, &reference, err), err))
		return;
	require(reference_parse(arena, reference_repository(arena, &reference), &again, err), err);
	assert(streq(again.host, reference.host) && streq(again.path, reference.path));
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const char *first = take_line(arena, &input), *second = take_line(arena, &input);
	const char *module = git_modules_url(arena, input, first) ?: second;
	const char *sibling = git_modules_sibling(arena, "team/app.git", module);

	check_url(arena, first, second, err);
	check_reference(arena, first, err);
	assert(!sibling || !strstr(arena_printf(arena, "/%s/", sibling), "/../"));
}
