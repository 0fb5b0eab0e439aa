/* cmocka, with the headers that it needs first and our own assertions. */
#pragma once

#include "base/error.h"
#include "base/text/str.h"

#include <setjmp.h>
#include <stdarg.h>

#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#pragma pop_macro("fail")

/* Checks both the class of an error and that its message or hint holds @words. */
static inline void assert_error(const struct error *err, enum fault fault, const char *words)
{
	const char *message = err->message ?: "";

	if (!strstr(message, words) && !strstr(err->hint ?: "", words))
		assert_string_equal(message, words);
	assert_int_equal(err->fault, fault);
}

/* Checks that a fallible call succeeds, and shows its error if not. */
#define assert_succeeds(call, err) \
	assert_string_equal((call) ? "success" : (err)->message, "success")

#define TEST(name) static void name(void **state UNUSED)

#define RUN_TESTS(...)                                                           \
	int main(void)                                                           \
	{                                                                        \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };               \
		return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL); \
	}
