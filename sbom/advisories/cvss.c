/* The weights, formulas and tables are from the CVSS specifications, which FIRST.Org, Inc. owns. */
#include "sbom/advisories/cvss.h"

#include "base/text/str.h"

#include <math.h>

#define ABSENT (-1)
#define MALFORMED (-2)

struct metric {
	const char *name;
	const char *values; /* a letter each, the most severe first */
	double weights[4];
};

/* The place of the metric's value among @values. */
static int find_value(struct str vector, const char *name, const char *values)
{
	int place = ABSENT;

	for (struct str part, key, value; str_next(&vector, '/', &part);) {
		if (!str_cut(part, ':', &key, &value) || !str_is(key, name))
			continue;
		const char *found = value.len == 1 ? strchr(values, *value.ptr) : NULL;

		if (!found || place != ABSENT)
			return MALFORMED;
		place = found - values;
	}
	return place;
}

/* NAN, which carries through every formula, unless the vector has a proper value. */
static double weight(struct str vector, struct metric metric)
{
	int place = find_value(vector, metric.name, metric.values);

	return place < 0 ? NAN : metric.weights[place];
}

#define WEIGHT(name, values, ...) weight(vector, (struct metric){ name, values, { __VA_ARGS__ } })

/* The share of confidentiality, integrity and availability that is lost. */
static double harm(struct str vector, const char *values, double most, double some)
{
	return 1 - (1 - WEIGHT("C", values, most, some)) * (1 - WEIGHT("I", values, most, some)) *
			   (1 - WEIGHT("A", values, most, some));
}

/* Version 2, section 3.2.1. */
static int score_2(struct str vector)
{
	double impact = 10.41 * harm(vector, "CPN", 0.66, 0.275);
	double ease = 20 * WEIGHT("AV", "NAL", 1, 0.646, 0.395) *
		      WEIGHT("AC", "LMH", 0.71, 0.61, 0.35) *
		      WEIGHT("Au", "NSM", 0.704, 0.56, 0.45);

	if (isnan(impact + ease))
		return MALFORMED;
	return impact > 0 ? lround((0.6 * impact + 0.4 * ease - 1.5) * 1.176 * 10) : 0;
}

/* Version 3.1, sections 7.1 and 7.4, with the rounding of appendix A. */
static int score_3(struct str vector)
{
	double scope = WEIGHT("S", "CU", 1.08, 1), lost = harm(vector, "HLN", 0.56, 0.22);
	bool changed = scope > 1;
	double impact = changed ? 7.52 * (lost - 0.029) - 3.25 * pow(lost - 0.02, 15) : 6.42 * lost;
	double privileges = changed ? WEIGHT("PR", "NLH", 0.85, 0.68, 0.5)
				    : WEIGHT("PR", "NLH", 0.85, 0.62, 0.27);
	double ease = 8.22 * WEIGHT("AV", "NALP", 0.85, 0.62, 0.55, 0.2) *
		      WEIGHT("AC", "LH", 0.77, 0.44) * privileges * WEIGHT("UI", "NR", 0.85, 0.62);
	double sum = scope * (impact + ease);

	if (isnan(sum))
		return MALFORMED;
	return impact > 0 ? (lround(fmin(sum, 10) * 100000) + 9999) / 10000 : 0;
}

/*
 * Version 4.0, section 8.2. Vectors fall into 270 classes, the "MacroVectors", by six "EQ" levels.
 * A vector's score is its class's, lowered by how far it lies from the worst vector of the class.
 */

// clang-format off
enum metric_4 { AV, PR, UI, AC, AT, VC, VI, VA, CR, IR, AR, SC, SI, SA, E, METRICS_4 };

static const struct {
	const char *name, *values;
} metrics_4[METRICS_4] = {
	[AV] = { "AV", "NALP" }, [PR] = { "PR", "NLH" },  [UI] = { "UI", "NPA" },
	[AC] = { "AC", "LH" },   [AT] = { "AT", "NP" },
	[VC] = { "VC", "HLN" },  [VI] = { "VI", "HLN" },  [VA] = { "VA", "HLN" },
	[CR] = { "CR", "HML" },  [IR] = { "IR", "HML" },  [AR] = { "AR", "HML" },
	[SC] = { "SC", "HLN" },  [SI] = { "SI", "SHLN" }, [SA] = { "SA", "SHLN" },
	[E] = { "E", "APU" },
};

/* By EQ1, EQ2, EQ3 and EQ6, then EQ4 and EQ5. Zero where there is no such class. */
static const unsigned char class_scores[4][3][4][3][4][4] = {
	[0][0][0][0] = { { 100, 98, 95 }, { 100, 93, 91 }, { 93, 89, 81 } },
	[0][0][0][1] = { { 99, 95, 92 }, { 96, 87, 81 }, { 90, 80, 68 } },
	[0][0][1][0] = { { 98, 95, 90 }, { 93, 89, 81 }, { 88, 78, 69 } },
	[0][0][1][1] = { { 95, 92, 84 }, { 92, 81, 65 }, { 80, 70, 48 } },
	[0][0][2][1] = { { 92, 82, 72 }, { 79, 69, 50 }, { 69, 55, 27 } },
	[0][1][0][0] = { { 99, 95, 92 }, { 95, 90, 84 }, { 92, 82, 72 } },
	[0][1][0][1] = { { 97, 92, 85 }, { 91, 83, 71 }, { 81, 71, 53 } },
	[0][1][1][0] = { { 95, 92, 85 }, { 92, 80, 70 }, { 84, 71, 50 } },
	[0][1][1][1] = { { 93, 85, 73 }, { 82, 72, 59 }, { 70, 52, 30 } },
	[0][1][2][1] = { { 86, 75, 52 }, { 71, 52, 29 }, { 63, 29, 17 } },
	[1][0][0][0] = { { 98, 94, 91 }, { 94, 86, 77 }, { 87, 74, 63 } },
	[1][0][0][1] = { { 95, 87, 81 }, { 89, 74, 64 }, { 75, 63, 49 } },
	[1][0][1][0] = { { 94, 88, 76 }, { 86, 74, 59 }, { 72, 57, 52 } },
	[1][0][1][1] = { { 89, 77, 67 }, { 76, 58, 50 }, { 57, 52, 25 } },
	[1][0][2][1] = { { 83, 70, 54 }, { 65, 58, 26 }, { 53, 21, 13 } },
	[1][1][0][0] = { { 95, 88, 76 }, { 90, 75, 61 }, { 77, 68, 52 } },
	[1][1][0][1] = { { 90, 76, 70 }, { 77, 62, 53 }, { 66, 59, 30 } },
	[1][1][1][0] = { { 89, 76, 62 }, { 74, 57, 47 }, { 61, 57, 24 } },
	[1][1][1][1] = { { 78, 67, 58 }, { 59, 57, 23 }, { 52, 29, 16 } },
	[1][1][2][1] = { { 71, 59, 30 }, { 58, 26, 15 }, { 23, 13, 6 } },
	[2][0][0][0] = { { 93, 86, 75 }, { 86, 74, 56 }, { 70, 52, 40 } },
	[2][0][0][1] = { { 87, 72, 58 }, { 74, 61, 34 }, { 54, 40, 22 } },
	[2][0][1][0] = { { 85, 74, 62 }, { 72, 55, 46 }, { 53, 34, 19 } },
	[2][0][1][1] = { { 75, 55, 51 }, { 57, 41, 19 }, { 36, 19, 8 } },
	[2][0][2][1] = { { 64, 51, 20 }, { 47, 21, 11 }, { 24, 9, 4 } },
	[2][1][0][0] = { { 88, 73, 60 }, { 73, 59, 41 }, { 54, 45, 20 } },
	[2][1][0][1] = { { 75, 53, 50 }, { 55, 40, 20 }, { 43, 22, 11 } },
	[2][1][1][0] = { { 75, 58, 40 }, { 61, 48, 20 }, { 46, 17, 8 } },
	[2][1][1][1] = { { 55, 45, 21 }, { 51, 18, 9 }, { 18, 7, 2 } },
	[2][1][2][1] = { { 53, 24, 14 }, { 24, 12, 5 }, { 10, 3, 1 } },
};
// clang-format on

struct class
{
	int eq1, eq2, eq3, eq4, eq5, eq6;
};

/*
 * For each level, the steps from the most severe values down to the level's worst vectors, and
 * from those down through the whole level.
 */
struct span {
	int start, depth;
};

static const struct span eq1_spans[] = { { 0, 1 }, { 1, 4 }, { 3, 5 } };
static const struct span eq2_spans[] = { { 0, 1 }, { 1, 2 } };
static const struct span eq3_eq6_spans[][2] = { { { 0, 7 }, { 3, 6 } },
						{ { 1, 8 }, { 3, 8 } },
						{ [1] = { 3, 10 } } };
static const struct span eq4_spans[] = { { 0, 6 }, { 2, 5 }, { 5, 4 } };

/* The steps from the metric's most severe value. A modified metric, such as MAV, overrides. */
static int read_steps(struct str vector, enum metric_4 metric)
{
	AUTO(arena) scratch = { 0 };
	const char *name = metrics_4[metric].name, *values = metrics_4[metric].values;
	const char *or_undefined = arena_printf(&scratch, "%sX", values);
	int undefined = strlen(values);

	if (metric == E || (metric >= CR && metric <= AR)) {
		int steps = find_value(vector, name, or_undefined);

		return steps == ABSENT || steps == undefined ? 0 : steps;
	}
	int base = find_value(vector, name, values);
	int modified = find_value(vector, arena_printf(&scratch, "M%s", name), or_undefined);

	return base < 0 || modified == ABSENT || modified == undefined ? base : modified;
}

static struct class classify(const int *steps)
{
	bool is_open = !steps[AV] && !steps[PR] && !steps[UI];
	bool is_partly_open = (!steps[AV] || !steps[PR] || !steps[UI]) && steps[AV] < 3;
	bool is_any_high = !steps[VC] || !steps[VI] || !steps[VA];
	bool harms_safety = !steps[SI] || !steps[SA];
	bool harms_others = !steps[SC] || steps[SI] <= 1 || steps[SA] <= 1;

	return (struct class){
		.eq1 = !is_open + !is_partly_open,
		.eq2 = steps[AC] || steps[AT],
		.eq3 = (steps[VC] || steps[VI]) + !is_any_high,
		.eq4 = !harms_safety + !harms_others,
		.eq5 = steps[E],
		.eq6 = (steps[VC] || steps[CR]) && (steps[VI] || steps[IR]) &&
		       (steps[VA] || steps[AR]),
	};
}

static int sum_steps(const int *steps, enum metric_4 first, enum metric_4 last)
{
	int sum = 0;

	for (enum metric_4 metric = first; metric <= last; metric++)
		sum += steps[metric];
	return sum;
}

/* Of the class that lies the given levels below @class. */
#define BELOW(class, ...) class_score(class, (struct class){ __VA_ARGS__ })

static int class_score(struct class class, struct class down)
{
	return class_scores[class.eq1 + down.eq1][class.eq2 + down.eq2][class.eq3 + down.eq3]
			   [class.eq6 + down.eq6][class.eq4 + down.eq4][class.eq5 + down.eq5];
}

static int score_4(struct str vector)
{
	int steps[METRICS_4];

	for (enum metric_4 metric = 0; metric < METRICS_4; metric++)
		if ((steps[metric] = read_steps(vector, metric)) < 0)
			return MALFORMED;
	if (sum_steps(steps, VC, VA) == 6 && sum_steps(steps, SC, SA) == 8) /* no impact at all */
		return 0;
	const struct class class = classify(steps);
	const struct {
		int next_score, steps;
		struct span span;
	} groups[] = {
		{ BELOW(class, .eq1 = 1), sum_steps(steps, AV, UI), eq1_spans[class.eq1] },
		{ BELOW(class, .eq2 = 1), sum_steps(steps, AC, AT), eq2_spans[class.eq2] },
		{ fmax(BELOW(class, .eq3 = 1), BELOW(class, .eq6 = 1)), sum_steps(steps, VC, AR),
		  eq3_eq6_spans[class.eq3][class.eq6] },
		{ BELOW(class, .eq4 = 1), sum_steps(steps, SC, SA), eq4_spans[class.eq4] },
		{ BELOW(class, .eq5 = 1), 0, { 0, 1 } },
	};
	int worst = BELOW(class, 0), count = 0;
	double drop = 0;

	for (size_t i = 0; i < ARRAY_LEN(groups); i++) {
		if (!groups[i].next_score)
			continue;
		drop += (double)(worst - groups[i].next_score) *
			(groups[i].steps - groups[i].span.start) / groups[i].span.depth;
		count++;
	}
	/* The nudge makes an exact half round up, whatever binary fractions made of it. */
	return lround(worst - (count ? drop / count : 0) + 1e-5);
}

struct cvss cvss_score(const char *vector)
{
	struct str rest = str_trim(str_from(vector));
	struct cvss cvss;

	if (str_eat_prefix(&rest, "CVSS:4.0/"))
		cvss = (struct cvss){ .version = CVSS_4, .score = score_4(rest) };
	else if (str_eat_prefix(&rest, "CVSS:3.0/") || str_eat_prefix(&rest, "CVSS:3.1/"))
		cvss = (struct cvss){ .version = CVSS_3, .score = score_3(rest) };
	else
		cvss = (struct cvss){ .version = CVSS_2, .score = score_2(rest) };
	return cvss.score < 0 ? (struct cvss){ 0 } : cvss;
}
