#include "base/toml/advice.h"

#include "base/text/text.h"

enum clue {
	IN_TEXT,
	STARTS_LINE,
	AT_COLUMN,
	IN_PROBLEM
};

#define PLAIN_QUOTES "retype the quotes as plain \" or '"
#define SINGLE_QUOTES "write it as \\\\, or put the string in 'single quotes'"

static const struct habit {
	enum clue clue;
	const char *sign;
	struct toml_advice advice;
} habits[] = {
	{ IN_TEXT, "\n>>>>>>> ", { "the file has a merge conflict", "resolve it" } },
	{ STARTS_LINE,
	  "FROM ",
	  { "this is a Dockerfile, not TOML", "name it Dockerfile, or give it with --file" } },
	{ STARTS_LINE, "-----BEGIN", { "this is a PEM key, not TOML", "a key goes with --key" } },
	{ STARTS_LINE,
	  "```",
	  { "this is a Markdown fence", "keep only the lines between the fences" } },
	{ AT_COLUMN, "\u00a0", { "this is a no-break space", "retype it as a plain one" } },
	{ AT_COLUMN, "“", { "this is a curly quote", PLAIN_QUOTES } },
	{ AT_COLUMN, "‘", { "this is a curly quote", PLAIN_QUOTES } },
	{ IN_TEXT, "\r", { "a line ends in CR alone", "save it with LF or CRLF" } },
	{ IN_PROBLEM,
	  "leading zeroes",
	  { "a number cannot start with 0", "a mode goes in quotes, as mode = \"0644\"" } },
	{ IN_PROBLEM,
	  "saw '@'",
	  { "a name with \"@\" needs quotes",
	    "write it as in [evaluation.require.\"bench@2.0\"]" } },
	{ IN_PROBLEM,
	  "as array-of-tables",
	  { "this table was opened with single brackets before",
	    "give each of them two, as in [[file]]" } },
	{ IN_PROBLEM, "escape sequence", { "a backslash starts an escape here", SINGLE_QUOTES } },
	{ IN_PROBLEM, "unicode scalar", { "a backslash starts an escape here", SINGLE_QUOTES } },
	{ IN_PROBLEM,
	  "expected '=', saw ':'",
	  { "expected \"=\", not \":\"",
	    "this file is TOML, not YAML: write [table], then key = \"value\"" } },
};

struct toml_advice toml_advise(struct str text, unsigned line, unsigned column, const char *problem)
{
	struct str rest = text, row = { 0 };

	while (line-- && str_next_line(&rest, &row))
		;
	struct str spot = row;

	for (; column > 1; column--)
		spot = str_skip(spot, utf8_sequence_len(spot));
	for (const struct habit *habit = habits; habit < habits + ARRAY_LEN(habits); habit++) {
		bool fits = habit->clue == IN_TEXT	 ? str_contains(text, habit->sign)
			    : habit->clue == STARTS_LINE ? str_eat_prefix(&row, habit->sign)
			    : habit->clue == AT_COLUMN	 ? str_eat_prefix(&spot, habit->sign)
							 : strstr(problem, habit->sign) != NULL;

		if (fits)
			return habit->advice;
	}
	return (struct toml_advice){ problem,
				     "this file is TOML: strings need plain \"quotes\", lists "
				     "[brackets] and commas, and a key may stand only once" };
}
