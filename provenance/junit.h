/* JUnit XML reports, over expat. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"
#include "base/text/str.h"

struct junit {
	bool is_junit;			  /* false for any other kind of file */
	uint64_t passed, failed, skipped; /* errors count as failures */
	struct strings failed_names;	  /* the first hundred */
};

/* Fails with FAULT_INPUT only on a report that starts as JUnit and is then malformed. */
MUST_CHECK bool junit_parse(struct arena *arena, struct str text, struct junit *out,
			    struct error *err);
