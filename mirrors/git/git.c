#include "base/io/file.h"
#include "base/text/suggest.h"
#include "mirrors/git/library.h"
#include "mirrors/request.h"

#include <fcntl.h>

struct remote_ref {
	const char *name; /* an annotated tag's commit follows it as "NAME^{}" */
	git_oid id;
};

/* One repository at one of the mirror's URLs, and a bare one in scratch to fetch into. */
struct session {
	struct git_route route;
	const char *folder;
	git_repository *repository;
	git_remote *remote;
	git_fetch_options options;
	VEC(struct remote_ref) refs;
};

static void session_release(struct session *session)
{
	git_remote_free(session->remote);
	git_repository_free(session->repository);
	error_release(&session->route.failure);
	if (session->folder)
		file_remove_all(AT_FDCWD, session->folder);
}

static bool remote_succeeded(struct session *session, int status, struct error *err)
{
	if (!session->route.failure.fault)
		return git_succeeded(status, FAULT_UNAVAILABLE, err);
	error_move(err, &session->route.failure);
	return false;
}

static bool list_refs(struct session *session, struct error *err)
{
	struct arena *arena = session->route.arena;
	const git_remote_head **heads = NULL;
	size_t count = 0;
	int status = git_remote_connect(session->remote, GIT_DIRECTION_FETCH,
					&session->options.callbacks, NULL, NULL);

	if (!remote_succeeded(session, status ?: git_remote_ls(&heads, &count, session->remote),
			      err))
		return false;
	for (size_t i = 0; i < count; i++)
		vec_push(arena, &session->refs,
			 { arena_strdup(arena, heads[i]->name), heads[i]->oid });
	return true;
}

static bool session_open(struct session *session, struct error *err)
{
	struct git_route *route = &session->route;

	git_fetch_options_init(&session->options, GIT_FETCH_OPTIONS_VERSION);
	session->options.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE;
	if (!starts_with(route->url, "file:")) { /* libgit2 reads a folder by itself */
		session->options.callbacks.transport = git_route_transport;
		session->options.callbacks.payload = route;
	} else if (!request_admit_folder(route->fetcher, route->mirror, route->url, err)) {
		return false;
	}
	return store_scratch_folder(route->arena, route->fetcher->store, &session->folder, err) &&
	       git_succeeded(git_repository_init(&session->repository, session->folder, true),
			     FAULT_SYSTEM, err) &&
	       git_succeeded(git_remote_create_anonymous(&session->remote, session->repository,
							 route->url),
			     FAULT_INPUT, err) &&
	       list_refs(session, err);
}

static bool download(struct session *session, struct strings refspecs, struct error *err)
{
	const git_strarray wanted = { (char **)refspecs.items, refspecs.len };
	int status = git_remote_download(session->remote, &wanted, &session->options);

	git_remote_disconnect(session->remote);
	return remote_succeeded(session, status, err);
}

static bool download_ref(struct session *session, const struct remote_ref *ref, struct error *err)
{
	struct str name = str_from(ref->name);

	str_eat_suffix(&name, "^{}");
	return download(session, STRINGS(str_dup(session->route.arena, name)), err);
}

static bool has_commit(const struct session *session, const git_oid *id)
{
	AUTO_GIT(commit) commit = NULL;

	return git_commit_lookup(&commit, session->repository, id) == 0;
}

/* Asks for as little as the server allows: many refuse to send a commit that no ref names. */
static bool download_commit(struct session *session, const git_oid *id, struct error *err)
{
	const char *hex = arena_strdup(session->route.arena, git_oid_tostr_s(id));
	AUTO(error) refusal = { 0 };

	vec_each (ref, &session->refs)
		if (git_oid_equal(&ref->id, id))
			return download_ref(session, ref, err);
	if (download(session, STRINGS(hex), &refusal) && has_commit(session, id))
		return true;
	return download(session, STRINGS("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"),
			err);
}

static const struct remote_ref *find_ref(const struct session *session, const char *prefix,
					 const char *name)
{
	vec_each (ref, &session->refs)
		if (starts_with(ref->name, prefix) && streq(ref->name + strlen(prefix), name))
			return ref;
	return NULL;
}

static const char *similar_refs(const struct session *session, const char *typed)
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
static bool locate(struct session *session, const char *name, git_oid *id, struct git_snapshot *out,
		   struct error *err)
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

/* With @within, archives that commit rather than the ref's own. */
static bool snapshot_at(struct git_route route, const char *ref, const char *within,
			struct git_snapshot *out, struct error *err)
{
	AUTO(session) session = { route };
	git_oid tip = { 0 }, id;

	*out = (struct git_snapshot){ 0 };
	if (!session_open(&session, err) || !locate(&session, ref, &tip, out, err))
		return false;
	id = tip;
	if (!has_commit(&session, &tip) || (within && git_oid_fromstr(&id, within) != 0))
		return true;
	if (!git_oid_equal(&id, &tip) &&
	    (out->is_tag || git_is_commit_id(ref) ||
	     git_graph_descendant_of(session.repository, &tip, &id) != 1))
		return true;
	out->commit = arena_strdup(route.arena, git_oid_tostr_s(&id));
	return git_archive(route.fetcher->store, session.repository, &id, route.mirror->max_size,
			   &out->archive, err);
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
		if (snapshot_at(route, wanted->ref, commit, out, &attempt)) {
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

bool git_is_commit_id(const char *text)
{
	return text && strlen(text) == GIT_OID_HEXSZ && consists_of(text, DIGITS "abcdef");
}
