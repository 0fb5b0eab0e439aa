/* What the parts of mirrors/git share. Others include git.h. */
#pragma once

#include "mirrors/git/git.h"
#include "mirrors/git/pack/pack.h"

#include <git2.h>
#include <pthread.h>

/* Declares a libgit2 handle, such as AUTO_GIT(tree), that is freed when it leaves scope. */
#define AUTO_GIT(type) __attribute__((cleanup(git_##type##_release))) git_##type *
#define GIT_RELEASER(type)                                           \
	static inline void git_##type##_release(git_##type **handle) \
	{                                                            \
		git_##type##_free(*handle);                          \
	}

GIT_RELEASER(blob)
GIT_RELEASER(commit)
GIT_RELEASER(object)
GIT_RELEASER(odb_object)
GIT_RELEASER(tag)
GIT_RELEASER(tree)

/* libgit2's settings are global, and last until it is shut down. */
struct isolated_library {
	pthread_mutex_t *mutex;
};

/* Shuts out the machine's git settings, and other threads, until it is released. */
struct isolated_library git_isolate_library(void);
void isolated_library_release(struct isolated_library *library);

/* True for a libgit2 status that is no error. Otherwise fails with the library's message. */
static inline bool git_succeeded(int status, enum fault fault, struct error *err)
{
	const git_error *last = git_error_last();

	return status >= 0 || fail(err, fault, "%s", last ? last->message : "libgit2 failed");
}

/* Four bytes in network order, as in a pack and an index. */
void git_put_number(struct buf *out, uint32_t number);

/* Git's smart HTTP protocol over fetch_send(), for one repository. */
struct git_route {
	struct arena *arena;
	const struct fetcher *fetcher;
	const struct mirror *mirror;
	const char *url;      /* of the repository; it follows a redirect */
	struct error failure; /* why a request failed, which libgit2 cannot carry */
};

/* A git_transport_cb whose payload is a `struct git_route`. */
int git_route_transport(git_transport **out, git_remote *owner, void *route);

/* Whether @id is an annotated tag of a commit, and either of @head itself or no later than it. */
bool git_tag_belongs(git_repository *repository, const git_oid *id, const git_oid *head);

/* Writes the pack that pack.h describes, from a repository that has the objects. */
MUST_CHECK bool git_pack_write(struct arena *arena, const struct store *store,
			       git_repository *repository, const struct git_pack_wanted *wanted,
			       uint64_t max_size, struct git_pack *out, struct error *err);
