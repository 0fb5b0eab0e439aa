#include "mirrors/git/session.h"

#include "base/io/file.h"
#include "mirrors/request.h"

#include <fcntl.h>

void git_session_release(struct git_session *session)
{
	git_remote_free(session->remote);
	git_repository_free(session->repository);
	error_release(&session->route.failure);
	if (session->folder)
		file_remove_all(AT_FDCWD, session->folder);
}

static bool remote_succeeded(struct git_session *session, int status, struct error *err)
{
	if (!session->route.failure.fault)
		return git_succeeded(status, FAULT_UNAVAILABLE, err);
	error_move(err, &session->route.failure);
	return false;
}

static bool list_refs(struct git_session *session, struct error *err)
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

/* Only a tag's own object is read, so the folder may lack whatever the wanted commit does not need.
 */
static int add_folder_ref(const char *name, void *context)
{
	struct git_session *session = context;
	struct arena *arena = session->route.arena;
	AUTO_GIT(object) peeled = NULL;
	AUTO_GIT(tag) tag = NULL;
	git_oid id;

	if (git_reference_name_to_id(&id, session->repository, name) != 0)
		return 0;
	vec_push(arena, &session->refs, { arena_strdup(arena, name), id });
	if (starts_with(name, "refs/tags/") &&
	    git_tag_lookup(&tag, session->repository, &id) == 0 && git_tag_peel(&peeled, tag) == 0)
		vec_push(arena, &session->refs,
			 { arena_printf(arena, "%s^{}", name), *git_object_id(peeled) });
	return 0;
}

static bool open_folder(struct git_session *session, struct error *err)
{
	const struct git_route *route = &session->route;
	struct url url;

	if (!request_admit_folder(route->fetcher, route->mirror, route->url, err) ||
	    !url_parse(route->arena, route->url, &url, err))
		return false;
	const char *path = url_file_path(route->arena, &url);
	int status = git_repository_open_ext(&session->repository, path,
					     GIT_REPOSITORY_OPEN_NO_SEARCH, NULL);

	if (!git_succeeded(status, FAULT_UNAVAILABLE, err))
		return false;
	add_folder_ref("HEAD", session);
	status = git_reference_foreach_name(session->repository, add_folder_ref, session);
	return git_succeeded(status, FAULT_UNAVAILABLE, err);
}

bool git_session_open(struct git_session *session, struct error *err)
{
	struct git_route *route = &session->route;

	if (starts_with(route->url, "file:"))
		return open_folder(session, err);
	git_fetch_options_init(&session->options, GIT_FETCH_OPTIONS_VERSION);
	session->options.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE;
	session->options.callbacks.transport = git_route_transport;
	session->options.callbacks.payload = route;
	if (!store_scratch_folder(route->arena, route->fetcher->store, &session->folder, err) ||
	    !git_succeeded(git_repository_init(&session->repository, session->folder, true),
			   FAULT_SYSTEM, err))
		return false;

	const int status =
		git_remote_create_anonymous(&session->remote, session->repository, route->url);

	return git_succeeded(status, FAULT_INPUT, err) && list_refs(session, err);
}

bool git_session_download(struct git_session *session, struct strings refspecs, struct error *err)
{
	const git_strarray wanted = { (char **)refspecs.items, refspecs.len };

	if (!session->remote)
		return true;
	int status = git_remote_download(session->remote, &wanted, &session->options);

	git_remote_disconnect(session->remote);
	return remote_succeeded(session, status, err);
}

bool git_session_has_commit(const struct git_session *session, const git_oid *id)
{
	AUTO_GIT(commit) commit = NULL;

	return git_commit_lookup(&commit, session->repository, id) == 0;
}
