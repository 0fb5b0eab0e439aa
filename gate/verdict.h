/* What the gate decided, and why. A zeroed verdict is a rejection. */
#pragma once

#include "base/json/json.h"

struct check {
	const char *name;  /* a stable word: "signature", "evaluation" */
	const char *scope; /* the platform or container that it concerns, or NULL for all */
	bool passed;
	const char *detail;
	struct strings items; /* the files or packages behind the detail */
};

struct verdict {
	struct digest digest; /* unset if it is about several images */
	VEC(struct check) checks;
	struct strings warnings;
};

/* True if something was checked, and everything passed. */
bool verdict_accepted(const struct verdict *verdict);
/* A line for each failed check, followed by its items. */
struct strings verdict_failures(struct arena *arena, const struct verdict *verdict);
/* Fails with FAULT_REJECTED, listing the failed checks, unless it is accepted. */
MUST_CHECK bool verdict_require(const struct verdict *verdict, struct error *err);
cJSON *verdict_to_json(const struct verdict *verdict);

/* "evaluation (linux/arm64)" */
const char *check_title(struct arena *arena, const struct check *check);

/* Where checks of one name and scope go. */
struct check_results {
	struct arena *arena;
	struct verdict *verdict;
	const char *name, *scope;
};

/* Each adds a check, which stays valid until the next is added. */
struct check *check_pass(const struct check_results *results, const char *fmt, ...) PRINTF(2, 3);
struct check *check_fail(const struct check_results *results, const char *fmt, ...) PRINTF(2, 3);
/* Turns a FAULT_REJECTED in @err into a failed check. False for any other fault, which stays. */
MUST_CHECK bool check_absorb(const struct check_results *results, struct error *err);
void check_warn(const struct check_results *results, const char *fmt, ...) PRINTF(2, 3);
