#include "provenance/junit.h"

#include "base/xml.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_NAMES 100
#define MAX_DEPTH 200

/* In order of precedence, where a test case says several things. */
enum outcome {
	OUTCOME_PASSED,
	OUTCOME_SKIPPED,
	OUTCOME_FAILED,
};

struct counts {
	uint64_t tests, failed, skipped;
};

struct parsing {
	struct arena *arena;
	XML_Parser parser;
	struct junit *out;
	struct counts seen;		  /* of <testcase> elements */
	struct counts of_root, of_suites; /* as the attributes declare them */
	uint64_t nested_failed;		  /* the most that a suite within a suite declares */
	unsigned depth, suite_depth;
	bool lacks_totals; /* some suite declares none, or counts other suites as its tests */
	bool is_pytest;
	char case_name[256];
	bool in_case;
	enum outcome outcome;
};

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static uint64_t excess(uint64_t a, uint64_t b)
{
	return larger(a, b) - b;
}

static void PRINTF(3, 4)
	note_flaw(struct parsing *parsing, enum junit_flaw flaw, const char *fmt, ...)
{
	va_list args;

	if (flaw <= parsing->out->flaw)
		return;
	va_start(args, fmt);
	parsing->out->flaw = flaw;
	parsing->out->flaw_text = arena_vprintf(parsing->arena, fmt, args);
	va_end(args);
}

static uint64_t count_in(struct parsing *parsing, const char **attributes, const char *name)
{
	const char *text = xml_attribute(attributes, name);
	struct str digits = str_trim(str_from(text));
	uint64_t count;

	if (str_to_uint(digits, 10, &count))
		return count < UINT32_MAX ? count : UINT32_MAX;
	if (digits.len)
		note_flaw(parsing, JUNIT_DOUBTFUL, "%s=\"%.40s\" is not a count", name, text);
	return 0;
}

static void add_declared(struct parsing *parsing, struct counts *counts, const char **attributes)
{
	counts->tests += count_in(parsing, attributes, "tests");
	counts->failed += count_in(parsing, attributes, "failures");
	counts->failed += count_in(parsing, attributes, "errors");
	counts->skipped += larger(count_in(parsing, attributes, "skipped"),
				  count_in(parsing, attributes, "skip"));
	counts->skipped += count_in(parsing, attributes, "disabled");
}

static void start_suite(struct parsing *parsing, const char **attributes)
{
	bool is_nested = parsing->suite_depth++;
	struct counts own = { 0 };

	parsing->lacks_totals |= is_nested || !xml_attribute(attributes, "tests");
	add_declared(parsing, is_nested ? &own : &parsing->of_suites, attributes);
	parsing->nested_failed = larger(parsing->nested_failed, own.failed);
}

static void raise_outcome(struct parsing *parsing, enum outcome outcome)
{
	if (outcome > parsing->outcome)
		parsing->outcome = outcome;
}

/* GoogleTest, CTest, Bazel, Ginkgo and behave put the outcome in an attribute. */
static void read_status(struct parsing *parsing, const char **attributes, const char *name)
{
	const struct strings words[] = {
		[OUTCOME_PASSED] =
			STRINGS("", "run", "completed", "pass", "passed", "success", "ok"),
		[OUTCOME_SKIPPED] = STRINGS("notrun", "skip", "skipped", "disabled", "suppressed",
					    "filtered", "ignored", "pending", "untested"),
		[OUTCOME_FAILED] = STRINGS("fail", "failed", "failure", "error", "errored",
					   "panicked", "crashed", "timeout", "timedout", "aborted",
					   "cancelled", "interrupted"),
	};
	const char *status = xml_attribute(attributes, name) ?: "";

	for (enum outcome outcome = 0; outcome < ARRAY_LEN(words); outcome++) {
		vec_each (word, &words[outcome]) {
			if (str_is_nocase(str_from(status), *word)) {
				raise_outcome(parsing, outcome);
				return;
			}
		}
	}
	note_flaw(parsing, JUNIT_DOUBTFUL, "%s has the unknown %s \"%.40s\"", parsing->case_name,
		  name, status);
}

static void start_case(struct parsing *parsing, const char **attributes)
{
	const char *group = xml_attribute(attributes, "classname") ?: "";

	snprintf(parsing->case_name, sizeof(parsing->case_name), "%s%s%s", group, *group ? "." : "",
		 xml_attribute(attributes, "name") ?: "");
	if (!parsing->in_case)
		parsing->outcome = OUTCOME_PASSED;
	parsing->in_case = true;
	parsing->lacks_totals |= !parsing->suite_depth;
	read_status(parsing, attributes, "status");
	read_status(parsing, attributes, "result");
}

static void end_case(struct parsing *parsing)
{
	struct strings *names = &parsing->out->failed_names;

	parsing->in_case = false;
	/* pytest names a test only once it has an outcome. */
	if (!*parsing->case_name && parsing->outcome == OUTCOME_PASSED) {
		note_flaw(parsing, JUNIT_UNFINISHED,
			  "a test has no name and no outcome, as when a run is interrupted");
		return;
	}
	parsing->seen.tests++;
	parsing->seen.failed += parsing->outcome == OUTCOME_FAILED;
	parsing->seen.skipped += parsing->outcome == OUTCOME_SKIPPED;
	if (parsing->outcome == OUTCOME_FAILED && names->len < MOST_NAMES)
		strings_push(parsing->arena, names,
			     arena_strdup(parsing->arena, parsing->case_name));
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
	if (streq(name, "testsuites")) {
		parsing->is_pytest |= streq(xml_attribute(attributes, "name"), "pytest tests");
		add_declared(parsing, &parsing->of_root, attributes);
	} else if (streq(name, "testsuite")) {
		start_suite(parsing, attributes);
	} else if (streq(name, "testcase")) {
		start_case(parsing, attributes);
	} else if (streq(name, "skipped")) {
		raise_outcome(parsing, OUTCOME_SKIPPED);
	} else if (streq(name, "failure") || streq(name, "error")) {
		raise_outcome(parsing, OUTCOME_FAILED);
		parsing->seen.failed += !parsing->in_case; /* a whole suite that could not start */
	}
}

static void end_element(void *context, const char *name)
{
	struct parsing *parsing = context;

	parsing->depth -= parsing->depth <= MAX_DEPTH; /* an excess stays, to be reported */
	parsing->suite_depth -= streq(name, "testsuite");
	if (streq(name, "testcase"))
		end_case(parsing);
}

/* Returns how many tests there were, of which skipped ones need not be listed. */
static uint64_t compare_totals(struct parsing *parsing, const struct counts *declared)
{
	const struct counts *seen = &parsing->seen;
	uint64_t listed = seen->tests + excess(declared->skipped, seen->skipped);
	enum junit_flaw flaw = JUNIT_SOUND;

	/* pytest counts what it ran, subtests included, so its total never tells of a lost test. */
	if (declared->tests > listed)
		flaw = parsing->is_pytest ? JUNIT_ODD : JUNIT_UNFINISHED;
	else if (declared->tests < seen->tests - seen->skipped && !parsing->lacks_totals)
		flaw = JUNIT_DOUBTFUL;
	note_flaw(parsing, flaw, "it declares %" PRIu64 " tests, but lists %" PRIu64,
		  declared->tests, seen->tests);
	return declared->tests > listed ? listed : larger(declared->tests, seen->tests);
}

/* Some tools write only the totals, and where totals and cases disagree the worse one stands. */
static void settle_counts(struct parsing *parsing, struct junit *out)
{
	const struct counts *root = &parsing->of_root, *suites = &parsing->of_suites;
	const struct counts declared = {
		.tests = larger(root->tests, suites->tests),
		.failed = larger(larger(root->failed, suites->failed), parsing->nested_failed),
		.skipped = larger(root->skipped, suites->skipped),
	};
	uint64_t tests = declared.tests;

	if (parsing->seen.tests)
		tests = compare_totals(parsing, &declared);
	else if (suites->tests &&
		 root->tests > suites->tests + excess(root->skipped, suites->skipped))
		note_flaw(parsing, JUNIT_UNFINISHED,
			  "it declares %" PRIu64 " tests, but its suites have %" PRIu64,
			  root->tests, suites->tests);
	out->failed = larger(parsing->seen.failed, declared.failed);
	out->skipped = larger(parsing->seen.skipped, declared.skipped);
	out->passed = excess(tests, out->failed + out->skipped);
}

bool junit_parse(struct arena *arena, struct str text, struct junit *out, struct error *err)
{
	struct parsing parsing = { .arena = arena, .parser = XML_ParserCreate(NULL), .out = out };

	if (!parsing.parser)
		out_of_memory();
	*out = (struct junit){ 0 };
	str_take(&text, BLANKS);
	XML_SetUserData(parsing.parser, &parsing);
	XML_SetElementHandler(parsing.parser, start_element, end_element);
	bool is_sound = true;

	if (!xml_parse(parsing.parser, text) && out->is_junit)
		is_sound = fail(err, FAULT_INPUT, "the JUnit report is malformed on line %lu: %s",
				xml_error_line(parsing.parser), xml_error_text(parsing.parser));
	if (parsing.depth > MAX_DEPTH)
		is_sound = fail(err, FAULT_INPUT, "the JUnit report is nested more than %d deep",
				MAX_DEPTH);
	XML_ParserFree(parsing.parser);
	settle_counts(&parsing, out);
	if (!out->is_junit && str_contains(text, "<testsuite"))
		note_flaw(&parsing, JUNIT_ODD,
			  "it holds JUnit XML, which was not read because other text comes first");
	return is_sound;
}
