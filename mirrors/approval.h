/* Which requests may be made for a mirror. These are pure functions: nothing here is sent. */
#pragma once

#include "mirrors/mirrors.h"

enum approval {
	APPROVAL_NONE,
	/* Admitted by a wildcard or as an adopted index's link, so only at a public address. */
	APPROVAL_IF_PUBLIC,
	APPROVAL_HOST, /* on a server that `hosts` names */
	APPROVAL_OWN,  /* on one of the mirror's own servers, which alone get its credentials */
};

enum approval approval_of(const struct mirror *mirror, const struct url *url);

/*
 * Judges one request, failing with FAULT_REJECTED. @from is the URL that redirected to @url, or
 * NULL. A NULL @method is GET.
 */
MUST_CHECK bool approval_check(const struct mirror *mirror, const char *method,
			       const struct url *from, const struct url *url, enum approval *out,
			       struct error *err);

/* Sets the hint to the command that approves the server of @url for @mirror. Yields false. */
bool approval_advise(const struct mirror *mirror, const struct url *url, struct error *err);
/* A name for a mirror of the server of @url: "files-example-com". */
const char *mirror_name_for(struct arena *arena, const struct url *url);
