#include "base/text/suggest.h"
#include "mirrors/git/archive.h"
#include "mirrors/git/session.h"

static bool download_ref(struct git_session *session, const struct remote_ref *ref,
			 struct error *err)
{
	struct str name = str_from(ref->name);

	str_eat_suffix(&name, "^{}");
	return git_session_download(session, STRINGS(str_dup(session->route.arena, name)), err);
}

/* Asks for as little as the server allows: many refuse to send a commit that no ref names. */
static bool download_commit(struct git_session *session, const git_oid *id, struct error *err)
{
	const char *hex = arena_strdup(session->route.arena, git_oid_tostr_s(id));
	AUTO(error) refusal = { 0 };

	vec_each (ref, &session->refs)
		if (git_oid_equal(&ref->id, id))
			return download_ref(session, ref, err);
	if (git_session_download(session, STRINGS(hex), &refusal) &&
	    git_session_has_commit(session, id))
		return true;
	return git_session_download(
		session, STRINGS("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"), err);
}

static const struct remote_ref *find_ref(const struct git_session *session, const char *prefix,
					 const char *name)
{
	vec_each (ref, &session->refs)
		if (starts_with(ref->name, prefix) && streq(ref->name + strlen(prefix), name))
			return ref;
	return NULL;
}

static const char *similar_refs(const struct git_session *session, const char *typed)
{
	struct strings names = { 0 };

	vec_each (ref, &session->refs) {
		struct str name = str_from(ref->name);

		if ((str_eat_prefix(&name, "refs/tags/") || str_eat_prefix(&name, "refs/heads/")) &&
		    !ends_with(name.ptr, "^{}"))
			strings_push(session->route.arena, &names, name.ptr);
	}
	return suggest(session->route.arena, typed, &names);
}

/* Downloads what @name stands for. Leaves *@id zero if that is nothing. */
static bool locate(struct git_session *session, const char *name, git_oid *id,
		   struct git_snapshot *out, struct error *err)
{
	const struct remote_ref *tag = find_ref(session, "refs/tags/", name),
				*branch = find_ref(session, "refs/heads/", name),
				*ref = find_ref(session, "", name) ?: tag ?: branch;
	AUTO_GIT(object) object = NULL;
	AUTO_GIT(object) commit = NULL;

	if (git_is_commit_id(name)) /* never a branch that is named like one */
		return git_succeeded(git_oid_fromstr(id, name), FAULT_INPUT, err) &&
		       download_commit(session, id, err);
	if (tag && branch) {
		fail(err, FAULT_INPUT, "\"%s\" is both a tag and a branch", name);
		return fail_hint(err, "write \"%s\" or \"%s\"", tag->name, branch->name);
	}
	if (!ref) {
		out->near = similar_refs(session, name);
		return true;
	}
	if (!download_ref(session, ref, err) ||
	    !git_succeeded(
		    git_object_lookup(&object, session->repository, &ref->id, GIT_OBJECT_ANY),
		    FAULT_UNAVAILABLE, err))
		return false;
	if (git_object_peel(&commit, object, GIT_OBJECT_COMMIT) != 0)
		return fail(err, FAULT_INPUT, "\"%s\" does not name a commit", name);
	*id = *git_object_id(commit);
	out->is_tag = starts_with(ref->name, "refs/tags/");
	return true;
}

static bool write_archive(struct git_session *session, const git_oid *id,
			  const struct git_history *wanted, struct git_snapshot *out,
			  struct error *err)
{
	const struct git_route *route = &session->route;
	AUTO(store_writer) writer = { .store = route->fetcher->store };
	struct git_archiving job = { .arena = route->arena,
				     .repository = session->repository,
				     .writer = &writer,
				     .max_size = route->mirror->max_size };

	if (!git_archive_add_commit(&job, id, err))
		return false;
	if (wanted) {
		struct git_history history = *wanted;

		if (!git_session_choose_tags(session, id, &history, err) ||
		    !git_archive_add_history(&job, id, &history, err))
			return false;
		out->tags = history.tags;
	}
	return git_archive_finish(&job, &out->archive, err);
}

/* With @within, archives that commit rather than the ref's own. */
static bool snapshot_at(struct git_route route, const struct git_wanted *wanted, const char *within,
			struct git_snapshot *out, struct error *err)
{
	AUTO(git_session) session = { route };
	git_oid tip = { 0 }, id;

	*out = (struct git_snapshot){ 0 };
	if (!git_session_open(&session, err) || !locate(&session, wanted->ref, &tip, out, err))
		return false;
	id = tip;
	if (!git_session_has_commit(&session, &tip) ||
	    (within && git_oid_fromstr(&id, within) != 0))
		return true;
	if (!git_oid_equal(&id, &tip) &&
	    (out->is_tag || git_is_commit_id(wanted->ref) ||
	     git_graph_descendant_of(session.repository, &tip, &id) != 1))
		return true;
	out->commit = arena_strdup(route.arena, git_oid_tostr_s(&id));
	return write_archive(&session, &id, wanted->history, out, err);
}

bool git_snapshot_within(struct arena *arena, const struct fetcher *fetcher,
			 const struct git_wanted *wanted, const char *commit,
			 struct git_snapshot *out, struct error *err)
{
	AUTO(isolated_library) library = git_isolate_library();
	struct git_route route = { arena, fetcher };
	AUTO(error) first = { 0 };
	bool answered = false;

	*out = (struct git_snapshot){ 0 };
	if (!mirrors_find(fetcher->mirrors, wanted->mirror, &route.mirror, err))
		return false;
	vec_each (base, &route.mirror->urls) {
		AUTO(error) attempt = { 0 };

		route.url = url_join(arena, base->text, wanted->repository);
		if (snapshot_at(route, wanted, commit, out, &attempt)) {
			answered = true;
			if (out->commit)
				return true;
		} else if (attempt.fault != FAULT_UNAVAILABLE) {
			error_move(&first, &attempt);
			answered = false;
			break;
		} else if (!first.fault) {
			error_move(&first, &attempt);
		}
	}
	if (answered) {
		out->commit = NULL;
		return true;
	}
	if (!first.fault)
		error_set(&first, FAULT_UNAVAILABLE, "not found");
	error_move(err, &first);
	return fail_within(err, "mirror \"%s\": %s", wanted->mirror, wanted->repository);
}

bool git_snapshot(struct arena *arena, const struct fetcher *fetcher,
		  const struct git_wanted *wanted, struct git_snapshot *out, struct error *err)
{
	return git_snapshot_within(arena, fetcher, wanted, NULL, out, err);
}
