/* Which tags go with a commit's history. */
#include "base/text/text.h"
#include "mirrors/git/session.h"

/* One that a lock and packed-refs can hold. */
static bool is_tag_name(const char *ref)
{
	int is_valid = 0;

	return starts_with(ref, "refs/tags/") && utf8_is_valid(str_from(ref)) &&
	       git_reference_name_is_valid(&is_valid, ref) == 0 && is_valid;
}

static bool has_object(const struct git_session *session, const git_oid *id)
{
	AUTO_GIT(object) object = NULL;

	return git_object_lookup(&object, session->repository, id, GIT_OBJECT_ANY) == 0;
}

/* What the ref at @index finally names. */
static const git_oid *peeled_id(const struct git_session *session, size_t index)
{
	const struct remote_ref *ref = &session->refs.items[index];

	return index + 1 < session->refs.len && ends_with(ref[1].name, "^{}") ? &ref[1].id
									      : &ref->id;
}

/* Servers send a commit's annotated tags along with it, but need not. */
static bool download_tags(struct git_session *session, struct error *err)
{
	struct strings missing = { 0 };

	for (size_t i = 0; i < session->refs.len; i++) {
		const struct remote_ref *ref = &session->refs.items[i];

		if (starts_with(ref->name, "refs/tags/") &&
		    git_session_has_commit(session, peeled_id(session, i)) &&
		    !has_object(session, &ref->id))
			strings_push(session->route.arena, &missing, ref->name);
	}
	return !missing.len || git_session_download(session, missing, err);
}

static bool is_among(const struct git_tag_ref *tag, const struct git_tags *tags)
{
	vec_each (other, tags)
		if (streq(other->name, tag->name) && streq(other->id, tag->id))
			return true;
	return false;
}

/* Those of commits that are here. The history's walk drops the ones that it does not reach. */
static struct git_tags forge_tags(const struct git_session *session, const git_oid *head,
				  const struct git_history *history)
{
	struct arena *arena = session->route.arena;
	struct git_tags tags = { 0 };
	struct map names = { 0 };

	for (size_t i = 0; i < session->refs.len; i++) {
		const struct remote_ref *ref = &session->refs.items[i];
		const git_oid *commit = peeled_id(session, i);

		if (!is_tag_name(ref->name) || !git_session_has_commit(session, commit) ||
		    !map_add(arena, &names, ref->name))
			continue;
		const bool is_whole = git_tag_belongs(session->repository, &ref->id, head);
		const struct git_tag_ref tag = {
			.name = ref->name + strlen("refs/tags/"),
			.id = arena_strdup(arena, git_oid_tostr_s(is_whole ? &ref->id : commit)),
			.commit = arena_strdup(arena, git_oid_tostr_s(commit)),
		};

		if (history->choice == TAGS_OF_FORGE || is_among(&tag, &history->tags))
			vec_push(arena, &tags, tag);
	}
	return tags;
}

static bool complete_given_tag(const struct git_session *session, const git_oid *head,
			       struct git_tag_ref *tag, struct error *err)
{
	struct arena *arena = session->route.arena;
	AUTO_GIT(tag) annotated = NULL;
	git_oid id;

	if (!is_tag_name(arena_printf(arena, "refs/tags/%s", tag->name)) ||
	    !git_is_commit_id(tag->id) || git_oid_fromstr(&id, tag->id) != 0)
		return fail(err, FAULT_INPUT, "the pinned tag \"%s\" is malformed", tag->name);
	tag->commit = tag->id;
	if (git_session_has_commit(session, &id))
		return true;
	if (!git_tag_belongs(session->repository, &id, head) ||
	    git_tag_lookup(&annotated, session->repository, &id) != 0)
		return fail(err, FAULT_UNAVAILABLE, "it no longer has the pinned tag \"%s\"",
			    tag->name);
	tag->commit = arena_strdup(arena, git_oid_tostr_s(git_tag_target_id(annotated)));
	return true;
}

bool git_session_choose_tags(struct git_session *session, const git_oid *head,
			     struct git_history *history, struct error *err)
{
	const struct git_tags given = history->tags;

	if (!download_tags(session, err))
		return false;
	if (history->choice != TAGS_AS_GIVEN) {
		history->tags = forge_tags(session, head, history);
		return true;
	}
	history->tags = (struct git_tags){ 0 };
	vec_each (item, &given) {
		struct git_tag_ref tag = *item;

		if (!complete_given_tag(session, head, &tag, err))
			return false;
		vec_push(session->route.arena, &history->tags, tag);
	}
	return true;
}
