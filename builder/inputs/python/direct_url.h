/* The URL of a requirement that comes from no index: a git repository, a wheel or an sdist. */
#pragma once

#include "base/digest.h"
#include "builder/inputs/stated_hash.h"
#include "builder/lock/lock.h"

/* The attributes of such a pin, which has a "commit" too if it is from git. */
#define PIN_FROM "from"		      /* the requirement's URL */
#define PIN_SCM_VERSION "scm_version" /* told to a backend that would ask git for it */

struct direct_url {
	const char *location;	       /* without "git+", the ref and the fragment */
	const char *ref;	       /* NULL unless it is a repository */
	const char *subdirectory;      /* "" or "/a/b" */
	struct digest digest;	       /* if the fragment gives one */
	struct stated_hash other_hash; /* likewise */
};

/* Fails with FAULT_INPUT. */
MUST_CHECK bool direct_url_parse(struct arena *arena, const char *text, struct direct_url *out,
				 struct error *err);

/* The direct_url.json (PEP 610) of a pin that has PIN_FROM, and of a folder of the image. */
MUST_CHECK bool direct_url_of_pin(struct arena *arena, const struct pin *pin, const char **out,
				  struct error *err);
const char *direct_url_of_folder(struct arena *arena, const char *folder, bool is_editable);
