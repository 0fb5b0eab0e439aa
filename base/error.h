/*
 * Errors. A fallible function returns bool and takes `struct error *` last.
 * The failing site picks the class; callers add only what they alone know.
 */
#pragma once

#include "base/macros.h"

enum fault { /* The value is the exit status. */
	FAULT_NONE = 0,
	FAULT_REJECTED = 1,    /* digest, signature or policy said no */
	FAULT_USAGE = 2,       /* wrong command line */
	FAULT_INPUT = 3,       /* malformed or unsatisfiable input */
	FAULT_UNAVAILABLE = 4, /* a retry or another mirror might succeed */
	FAULT_SYSTEM = 5,      /* disk, permissions, a missing program */
	FAULT_STEP = 6,	       /* a script or step failed or hit a limit */
};

struct error {
	enum fault fault;
	char *message;	    /* one line, outermost context first */
	char *detail;	    /* further lines, such as a script's last output, or NULL */
	char *hint;	    /* what to try next, or NULL */
	const char *reason; /* a stable word for scripts, such as "timeout", or NULL; static */
};

/* Each of these yields false, so failing is one statement. The first two replace an old error. */
#define fail(err, fault, ...) (error_set(err, fault, __VA_ARGS__), failed())
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), failed())
#define fail_within(err, ...) (error_prefix(err, __VA_ARGS__), failed())
#define fail_hint(err, ...) (error_set_hint(err, __VA_ARGS__), failed())

static inline bool failed(void)
{
	return false;
}

void error_set(struct error *err, enum fault fault, const char *fmt, ...) PRINTF(3, 4);
void error_set_errno(struct error *err, const char *fmt, ...) PRINTF(2, 3);
void error_prefix(struct error *err, const char *fmt, ...) PRINTF(2, 3);
void error_set_hint(struct error *err, const char *fmt, ...) PRINTF(2, 3);
void error_set_detail(struct error *err, const char *fmt, ...) PRINTF(2, 3);

/* Replaces @to with @from, which is left empty. */
void error_move(struct error *to, struct error *from);
void error_release(struct error *err);
