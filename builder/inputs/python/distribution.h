/* Wheels and sdists as their file names describe them, and the choice among a release's files. */
#pragma once

#include "builder/inputs/python/target.h"

struct distribution {
	const char *filename;
	const char *version;
	const char *build, *pythons, *abis, *platforms; /* a wheel's tags; NULL for an sdist */

	/* As far as an index or an imported lock tells. */
	struct blob file;
	const char *link, *requires_python;
	bool is_yanked;
	bool has_metadata; /* the index serves it apart (PEP 658) */
};

struct distributions {
	VEC_OF(struct distribution);
};

/* False unless @filename is that of a wheel or an sdist of @project, a normalised name. */
bool distribution_parse(struct arena *arena, const char *project, const char *filename,
			struct distribution *out);

/* True for a wheel whose tags the image supports, and for any sdist. */
bool distribution_fits(const struct distribution *distribution, const struct python_target *target);

/* The best file for each spelling of a version, among which distributions_best() is quick. */
struct distributions distributions_shortlist(struct arena *arena, const struct distributions *files,
					     const struct python_target *target);
/* The file of @version that an installer would take: the most specific wheel, else an sdist. */
const struct distribution *distributions_best(const struct distributions *files,
					      const char *version,
					      const struct python_target *target);

bool python_pin_is_wheel(const struct pin *pin);
