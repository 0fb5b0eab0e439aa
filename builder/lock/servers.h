/* The servers that a lock's steps asked. */
#pragma once

#include "mirrors/mirrors.h"
#include "mirrors/recorder/answer.h"

struct asked_server {
	const char *origin;
	const char *name;	 /* for a mirror of it */
	struct strings leads_to; /* the origins of its redirects */
	bool is_approved;	 /* a mirrors file answers for all that it was asked */
};

struct asked_servers {
	VEC_OF(struct asked_server);
};

/* Sorted by origin. */
struct asked_servers servers_asked(struct arena *arena, struct mirrors *mirrors,
				   const struct answers *answers);
