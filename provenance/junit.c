#include "provenance/junit.h"

#include <expat.h>
#include <limits.h>
#include <stdio.h>

/* Newer versions deprecate XML_GetCurrentLineNumber() for a function that older ones lack. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define MOST_NAMES 100
#define MAX_DEPTH 200

struct counts {
	uint64_t tests, failed, skipped;
};

struct parsing {
	struct arena *arena;
	XML_Parser parser;
	struct junit *out;
	struct counts seen;		  /* of <testcase> elements */
	struct counts of_root, of_suites; /* as the attributes declare them */
	unsigned depth, suite_depth;
	char case_name[256];
	bool in_case, case_failed, case_skipped;
};

static const char *attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (streq(*attributes, name))
			return attributes[1];
	return NULL;
}

static uint64_t count_in(const char **attributes, const char *name)
{
	uint64_t count;

	if (!str_to_uint(str_trim(str_from(attribute(attributes, name))), 10, &count))
		return 0;
	return count < UINT32_MAX ? count : UINT32_MAX;
}

static void add_declared(struct counts *counts, const char **attributes)
{
	counts->tests += count_in(attributes, "tests");
	counts->failed += count_in(attributes, "failures") + count_in(attributes, "errors");
	counts->skipped += count_in(attributes, "skipped") + count_in(attributes, "disabled");
}

static void start_case(struct parsing *parsing, const char **attributes)
{
	const char *group = attribute(attributes, "classname") ?: "";

	snprintf(parsing->case_name, sizeof(parsing->case_name), "%s%s%s", group, *group ? "." : "",
		 attribute(attributes, "name") ?: "");
	parsing->in_case = true;
	parsing->case_failed = false;
	parsing->case_skipped = streq(attribute(attributes, "status"), "notrun");
}

static void start_element(void *context, const char *name, const char **attributes)
{
	struct parsing *parsing = context;

	if (++parsing->depth > MAX_DEPTH ||
	    (!parsing->out->is_junit && !streq(name, "testsuites") && !streq(name, "testsuite"))) {
		XML_StopParser(parsing->parser, false);
		return;
	}
	parsing->out->is_junit = true;
	if (streq(name, "testsuites"))
		add_declared(&parsing->of_root, attributes);
	else if (streq(name, "testsuite") && !parsing->suite_depth++)
		add_declared(&parsing->of_suites, attributes);
	else if (streq(name, "testcase"))
		start_case(parsing, attributes);
	else if (streq(name, "skipped"))
		parsing->case_skipped = true;
	if (!streq(name, "failure") && !streq(name, "error"))
		return;
	parsing->case_failed = true;
	parsing->seen.failed += !parsing->in_case; /* a whole suite that could not start */
}

static void end_element(void *context, const char *name)
{
	struct parsing *parsing = context;
	struct strings *names = &parsing->out->failed_names;

	parsing->depth -= parsing->depth <= MAX_DEPTH; /* an excess stays, to be reported */
	parsing->suite_depth -= streq(name, "testsuite");
	if (!streq(name, "testcase"))
		return;
	parsing->in_case = false;
	parsing->seen.tests++;
	parsing->seen.failed += parsing->case_failed;
	parsing->seen.skipped += parsing->case_skipped && !parsing->case_failed;
	if (parsing->case_failed && names->len < MOST_NAMES)
		strings_push(parsing->arena, names,
			     arena_strdup(parsing->arena, parsing->case_name));
}

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* Some tools write only the totals, and where totals and cases disagree the worse one stands. */
static void settle_counts(const struct parsing *parsing, struct junit *out)
{
	const struct counts *counts = parsing->seen.tests	 ? &parsing->seen
				      : parsing->of_suites.tests ? &parsing->of_suites
								 : &parsing->of_root;

	out->failed = larger(parsing->seen.failed,
			     larger(parsing->of_suites.failed, parsing->of_root.failed));
	out->skipped = counts->skipped;
	out->passed =
		larger(counts->tests, out->failed + out->skipped) - out->failed - out->skipped;
}

bool junit_parse(struct arena *arena, struct str text, struct junit *out, struct error *err)
{
	struct parsing parsing = { arena, XML_ParserCreate(NULL), out };

	if (!parsing.parser || text.len > INT_MAX)
		out_of_memory();
	*out = (struct junit){ 0 };
	str_take(&text, BLANKS);
	XML_SetUserData(parsing.parser, &parsing);
	XML_SetElementHandler(parsing.parser, start_element, end_element);
	bool is_sound = XML_Parse(parsing.parser, text.ptr, (int)text.len, true) == XML_STATUS_OK ||
			!out->is_junit ||
			fail(err, FAULT_INPUT, "the JUnit report is malformed on line %lu: %s",
			     XML_GetCurrentLineNumber(parsing.parser),
			     XML_ErrorString(XML_GetErrorCode(parsing.parser)));

	if (parsing.depth > MAX_DEPTH)
		is_sound = fail(err, FAULT_INPUT, "the JUnit report is nested more than %d deep",
				MAX_DEPTH);
	XML_ParserFree(parsing.parser);
	settle_counts(&parsing, out);
	return is_sound;
}
