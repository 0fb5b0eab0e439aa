#include "sbom/advisories/severity.h"

#include "base/text/str.h"

#include <math.h>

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

enum metric {
	VECTOR,
	COMPLEXITY,
	PRIVILEGES,
	INTERACTION,
	SCOPE,
	CONFIDENTIALITY,
	INTEGRITY,
	AVAILABILITY,
	METRICS
};

/* CVSS 3.1 specification, section 7.4. */
static const struct {
	const char *name, *values;
	double weights[4];
} metrics[METRICS] = {
	[VECTOR] = { "AV", "NALP", { 0.85, 0.62, 0.55, 0.2 } },
	[COMPLEXITY] = { "AC", "LH", { 0.77, 0.44 } },
	[PRIVILEGES] = { "PR", "NLH", { 0.85, 0.62, 0.27 } },
	[INTERACTION] = { "UI", "NR", { 0.85, 0.62 } },
	[SCOPE] = { "S", "UC", { 0, 1 } },
	[CONFIDENTIALITY] = { "C", "HLN", { 0.56, 0.22, 0 } },
	[INTEGRITY] = { "I", "HLN", { 0.56, 0.22, 0 } },
	[AVAILABILITY] = { "A", "HLN", { 0.56, 0.22, 0 } },
};
static const double privileges_if_scope_changes[] = { 0.85, 0.68, 0.5 };

/* The place of the metric's value among those it can have, or -1. */
static int find_value(struct str vector, enum metric metric)
{
	for (struct str part, name, value; str_next(&vector, '/', &part);) {
		if (!str_cut(part, ':', &name, &value) || !str_is(name, metrics[metric].name))
			continue;
		const char *found =
			value.len == 1 ? strchr(metrics[metric].values, *value.ptr) : NULL;

		return found ? found - metrics[metric].values : -1;
	}
	return -1;
}

/* Section 7.1, with the rounding of appendix A. */
int cvss3_score(const char *vector)
{
	struct str rest = str_from(vector);
	double weight[METRICS];

	if (!str_eat_prefix(&rest, "CVSS:3.0/") && !str_eat_prefix(&rest, "CVSS:3.1/"))
		return -1;
	bool changed = find_value(rest, SCOPE) == 1;

	for (enum metric metric = 0; metric < METRICS; metric++) {
		int value = find_value(rest, metric);

		if (value < 0)
			return -1;
		weight[metric] = metric == PRIVILEGES && changed
					 ? privileges_if_scope_changes[value]
					 : metrics[metric].weights[value];
	}
	double harm = 1 - (1 - weight[CONFIDENTIALITY]) * (1 - weight[INTEGRITY]) *
				  (1 - weight[AVAILABILITY]);
	double impact = changed ? 7.52 * (harm - 0.029) - 3.25 * pow(harm - 0.02, 15) : 6.42 * harm;
	double ease = 8.22 * weight[VECTOR] * weight[COMPLEXITY] * weight[PRIVILEGES] *
		      weight[INTERACTION];

	if (impact <= 0)
		return 0;
	return (lround(fmin((changed ? 1.08 : 1) * (impact + ease), 10) * 100000) + 9999) / 10000;
}

enum severity severity_of_score(int tenths)
{
	return tenths >= 90   ? SEVERITY_CRITICAL
	       : tenths >= 70 ? SEVERITY_HIGH
	       : tenths >= 40 ? SEVERITY_MEDIUM
	       : tenths > 0   ? SEVERITY_LOW
	       : tenths == 0  ? SEVERITY_NONE
			      : SEVERITY_UNKNOWN;
}
