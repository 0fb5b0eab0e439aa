/* A package from a git repository. Its pin has the attributes "from" and "commit". */
#pragma once

#include "base/json/json.h"
#include "oci/tree/content.h"

/* False unless @text is "git+URL" or "git://…", with "#REF" or without. @url has no login. */
bool npm_repository_parse(struct arena *arena, const char *text, const char **url, const char **ref,
			  bool *has_password);

/* Keeps those of a commit's @files that `npm pack` would, by "files" and by the ignore files. */
MUST_CHECK bool npm_repository_pack(const struct store *store, const cJSON *manifest,
				    struct entries *files, struct error *err);
