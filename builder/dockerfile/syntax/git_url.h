/* A source of ADD that names a git repository: URL.git#REF:FOLDER, or the same as a query. */
#pragma once

#include "base/error.h"
#include "base/memory/arena.h"

struct git_url {
	const char *repository;
	const char *ref;      /* "HEAD" if it names none */
	const char *folder;   /* within the repository, or "" */
	const char *checksum; /* the start of the commit's id, or NULL */
	bool keeps_repository, has_submodules;
};

bool source_is_http(const char *source);
bool git_url_is(const char *source);
/* Fails with FAULT_INPUT, also on a transport that cannot be recorded. */
MUST_CHECK bool git_url_parse(struct arena *arena, const char *source, struct git_url *out,
			      struct error *err);
/* Where a submodule's @url leads, as seen from @repository. */
const char *git_url_resolve(struct arena *arena, const char *repository, const char *url);
