#include "gate/checks/source.h"

#include <fnmatch.h>

struct location {
	const char *repository; /* "host/team/images" */
	const char *ref;	/* or NULL */
};

/* Cuts "@REF", or BuildKit's "#REF:FOLDER", from @path. A folder's name may begin with "@". */
static const char *cut_ref(struct arena *arena, struct str *path)
{
	for (size_t i = 1; i < path->len; i++) {
		struct str rest = str_skip(*path, i + 1);
		bool starts_name = path->ptr[i - 1] == '/' && !starts_with(rest.ptr, "refs/");

		if (path->ptr[i] == '#' || (path->ptr[i] == '@' && !starts_name)) {
			struct str ref = str_take_until(&rest, ":");

			path->len = i;
			return ref.len ? str_dup(arena, ref) : NULL;
		}
	}
	return NULL;
}

/* "git+https://Host/team/images.git" and "git@host:team/images" are one repository. */
static struct location locate(struct arena *arena, const char *url)
{
	if (!url)
		return (struct location){ 0 };
	const char *scheme_end = strstr(url, "://");
	struct str path = str_from(scheme_end ? scheme_end + strlen("://") : url);
	struct str host = str_take_until(&path, scheme_end ? "/" : ":/"), user, after_user;

	if (str_cut(host, '@', &user, &after_user))
		host = after_user;
	path = str_skip(path, path.len > 0);
	const char *ref = cut_ref(arena, &path);

	str_eat_suffix(&path, "/");
	str_eat_suffix(&path, ".git");
	return (struct location){
		.repository = arena_printf(arena, "%s/%.*s", lowercase(arena, host), STR_ARG(path)),
		.ref = ref,
	};
}

/* A bare name means a branch, or else whoever may push a tag could stand in for it. */
static bool ref_matches(struct arena *arena, const char *pattern, const char *ref)
{
	if (starts_with(ref, "refs/") && !starts_with(pattern, "refs/"))
		pattern = arena_printf(arena, "refs/heads/%s", pattern);
	return fnmatch(pattern, ref, 0) == 0;
}

/* Where one party says that the build came from. */
struct stated_source {
	const char *preface; /* of each sentence */
	const char *repository, *commit;
	struct strings refs;
	bool may_omit_repository, may_omit_ref; /* since the other party states it */
};

static void expect_ref(struct arena *arena, const char *wanted, const struct stated_source *stated,
		       struct strings *problems)
{
	if (!wanted || streq(wanted, stated->commit))
		return;
	vec_each (ref, &stated->refs)
		if (ref_matches(arena, wanted, *ref))
			return;
	if (stated->refs.len)
		strings_pushf(arena, problems, "%sit was built from %s, not %s", stated->preface,
			      strings_join(arena, &stated->refs, " or "), wanted);
	else if (!stated->may_omit_ref)
		strings_pushf(arena, problems,
			      "it does not say which ref was built, and the policy demands %s",
			      wanted);
}

static void judge(struct arena *arena, const struct provenance_rules *rules,
		  struct stated_source stated, struct strings *problems)
{
	const struct location wanted = locate(arena, rules->source);
	const struct location found = locate(arena, stated.repository);
	bool is_judged = wanted.repository && (stated.repository || !stated.may_omit_repository);

	if (is_judged && !streq(wanted.repository, found.repository)) {
		strings_pushf(arena, problems, "%sits source is %s, not %s", stated.preface,
			      stated.repository ?: "not stated", rules->source);
		return;
	}
	if (!stated.refs.len && found.ref)
		strings_push(arena, &stated.refs, found.ref);
	expect_ref(arena, wanted.ref, &stated, problems);
	if (!streq(rules->ref, wanted.ref))
		expect_ref(arena, rules->ref, &stated, problems);
}

void source_find_problems(struct arena *arena, const struct provenance_rules *rules,
			  const struct build_claims *claims,
			  const struct certificate_claims *certificate, struct strings *problems)
{
	const struct stated_source built = { .preface = "",
					     .repository = claims->repository,
					     .commit = claims->commit,
					     .refs = claims->refs,
					     .may_omit_repository = certificate->repository,
					     .may_omit_ref = certificate->ref };
	struct stated_source certified = { .preface = "by its certificate, ",
					   .repository = certificate->repository,
					   .commit = certificate->commit,
					   .may_omit_repository = true,
					   .may_omit_ref = true };

	if (!rules->source && !rules->ref)
		return;
	if (certificate->ref)
		strings_push(arena, &certified.refs, certificate->ref);
	judge(arena, rules, certified, problems);
	judge(arena, rules, built, problems);
	/* A job on the right branch may have checked out something else. */
	if (claims->commit && certificate->commit && !streq(claims->commit, certificate->commit))
		strings_pushf(
			arena, problems,
			"it was built from commit %.12s, but its certificate is for a job at %.12s",
			claims->commit, certificate->commit);
}
