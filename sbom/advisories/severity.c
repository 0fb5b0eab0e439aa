#include "sbom/advisories/severity.h"

#include "base/text/str.h"

/* The first row of each level holds its name. */
static const struct {
	const char *word;
	enum severity severity;
} ratings[] = {
	{ "unknown", SEVERITY_UNKNOWN }, { "none", SEVERITY_NONE },
	{ "low", SEVERITY_LOW },	 { "medium", SEVERITY_MEDIUM },
	{ "high", SEVERITY_HIGH },	 { "critical", SEVERITY_CRITICAL },
	{ "negligible", SEVERITY_LOW },	 { "unimportant", SEVERITY_LOW },
	{ "moderate", SEVERITY_MEDIUM }, { "important", SEVERITY_HIGH },
};

const char *severity_name(enum severity severity)
{
	return ratings[severity].word;
}

bool severity_parse(const char *text, enum severity *out, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(ratings); i++) {
		if (str_is_nocase(str_from(text), ratings[i].word)) {
			*out = ratings[i].severity;
			return true;
		}
	}
	return fail(err, FAULT_INPUT,
		    "\"%s\" is not a severity: use critical, high, medium, low or unknown", text);
}

enum severity severity_of_score(int tenths)
{
	static const int lowest[SEVERITIES] = {
		[SEVERITY_NONE] = 0,  [SEVERITY_LOW] = 1,	[SEVERITY_MEDIUM] = 40,
		[SEVERITY_HIGH] = 70, [SEVERITY_CRITICAL] = 90,
	};
	enum severity severity = SEVERITY_CRITICAL;

	while (severity > SEVERITY_UNKNOWN && tenths < lowest[severity])
		severity--;
	return severity;
}
