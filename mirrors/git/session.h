/* Reading refs and objects from a forge or a folder. Others include git.h. */
#pragma once

#include "mirrors/git/library.h"

struct remote_ref {
	const char *name; /* an annotated tag's commit follows it as "NAME^{}" */
	git_oid id;
};

/* One repository at one of the mirror's URLs. A folder is read in place, and so has no remote. */
struct git_session {
	struct git_route route;
	const char *folder; /* of the bare repository in scratch that a server's is fetched into */
	git_repository *repository;
	git_remote *remote;
	git_fetch_options options;
	VEC(struct remote_ref) refs;
};

/* Lists the refs. Start it as `AUTO(git_session) session = { route };`. */
MUST_CHECK bool git_session_open(struct git_session *session, struct error *err);
void git_session_release(struct git_session *session);

MUST_CHECK bool git_session_download(struct git_session *session, struct strings refspecs,
				     struct error *err);
bool git_session_has_commit(const struct git_session *session, const git_oid *id);

/* Leaves in @history the tags that its `choice` asks for, each with its commit. */
MUST_CHECK bool git_session_choose_tags(struct git_session *session, const git_oid *head,
					struct git_history *history, struct error *err);
