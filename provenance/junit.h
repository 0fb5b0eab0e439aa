/* JUnit XML reports, over expat. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"
#include "base/text/str.h"

/* How far a report can be believed when it lists no failure. Later ones are worse. */
enum junit_flaw {
	JUNIT_SOUND,
	JUNIT_ODD,	  /* but in a way that its writer is known for */
	JUNIT_DOUBTFUL,	  /* it cannot tell its result by itself */
	JUNIT_UNFINISHED, /* tests are missing from it */
};

struct junit {
	bool is_junit;			  /* false for any other kind of file */
	uint64_t passed, failed, skipped; /* errors count as failures */
	struct strings failed_names;	  /* the first hundred */
	enum junit_flaw flaw;
	const char *flaw_text; /* NULL if it is sound */
};

/* Fails with FAULT_INPUT only on a report that starts as JUnit and is then malformed. */
MUST_CHECK bool junit_parse(struct arena *arena, struct str text, struct junit *out,
			    struct error *err);
