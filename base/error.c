#include "base/error.h"

#include "base/memory/arena.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Formats the variadic arguments that follow @fmt in the calling function. */
#define FORMATTED(fmt)                                    \
	({                                                \
		va_list args;                             \
		char *formatted;                          \
		va_start(args, fmt);                      \
		if (vasprintf(&formatted, fmt, args) < 0) \
			out_of_memory();                  \
		va_end(args);                             \
		formatted;                                \
	})

static char *join(const char *context, const char *cause)
{
	char *joined;

	if (asprintf(&joined, "%s: %s", context, cause) < 0)
		out_of_memory();
	return joined;
}

void error_set(struct error *err, enum fault fault, const char *fmt, ...)
{
	char *message = FORMATTED(fmt);

	error_release(err);
	*err = (struct error){ .fault = fault, .message = message };
}

void error_set_errno(struct error *err, const char *fmt, ...)
{
	int cause = errno;
	char *context = FORMATTED(fmt);

	error_release(err);
	*err = (struct error){ .fault = FAULT_SYSTEM, .message = join(context, strerror(cause)) };
	free(context);
	if (cause == ENOSPC || cause == EDQUOT)
		error_set_hint(err, "free some space, or choose another disk with --cache or -o");
	errno = cause;
}

void error_prefix(struct error *err, const char *fmt, ...)
{
	char *context = FORMATTED(fmt);
	char *message = join(context, err->message);

	free(context);
	free(err->message);
	err->message = message;
}

void error_set_hint(struct error *err, const char *fmt, ...)
{
	char *hint = FORMATTED(fmt);

	free(err->hint);
	err->hint = hint;
}

void error_set_detail(struct error *err, const char *fmt, ...)
{
	char *detail = FORMATTED(fmt);

	free(err->detail);
	err->detail = detail;
}

void error_move(struct error *to, struct error *from)
{
	error_release(to);
	*to = *from;
	*from = (struct error){ 0 };
}

void error_release(struct error *err)
{
	free(err->message);
	free(err->detail);
	free(err->hint);
	*err = (struct error){ 0 };
}
