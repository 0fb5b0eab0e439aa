/* What a Java archive, and each archive inside it, says of the libraries that it holds. */
#pragma once

#include "oci/tree/content.h"

struct jar_library {
	const char *group, *artifact, *version; /* from a pom.properties; each may be NULL */
	const char *license;			/* from the pom.xml beside it, or NULL */
};

struct jar {
	const char *path;		   /* "/app.war!/WEB-INF/lib/a.jar" */
	VEC(struct jar_library) libraries; /* itself and those merged into it, in no order */
	bool has_classes;
	const char *problem; /* why it could not be read to its end, or NULL */
};

struct jars {
	VEC_OF(struct jar *);
};

bool is_jar_name(const char *path);
/* The file itself comes first. Only the store can fail. */
MUST_CHECK bool jars_read(struct arena *arena, const struct store *store,
			  const struct tree_entry *file, struct jars *out, struct error *err);
