/* Scores of FIRST's Common Vulnerability Scoring System, in tenths. */
#pragma once

enum cvss_version {
	CVSS_INVALID,
	CVSS_2,
	CVSS_3,
	CVSS_4,
};

struct cvss {
	enum cvss_version version;
	int score;
};

/*
 * Versions 2, 3.0 and 3.1 get their base score. Version 4.0 has only one score, which takes in
 * every metric given. A vector that is NULL, lacks a base metric, repeats a metric or gives one a
 * value that it cannot have is invalid.
 */
struct cvss cvss_score(const char *vector);
