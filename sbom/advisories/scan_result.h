/* What a scan found. As JSON it is both `scan --json` and the predicate that a scanner signs. */
#pragma once

#include "sbom/advisories/coverage.h"
#include "sbom/advisories/severity.h"

#define PREDICATE_SCAN "urn:imgbuild:scan:v1"

/* Whose word a severity is. Each outranks those before it. */
enum rated_by {
	RATED_BY_ADVISORY,
	RATED_BY_DISTRIBUTION,
	RATED_AS_MALWARE,
};

/* One vulnerability in one package. */
struct finding {
	const char *id;
	struct strings aliases;
	const char *ecosystem, *package, *version, *purl;
	const char *source; /* the distribution's source package, or NULL */
	const char *fixed;  /* the version that fixes it, or NULL */
	enum severity severity;
	enum rated_by rated_by;
	int score;		/* CVSS, in tenths; zero without a vector */
	const char *summary;	/* or NULL */
	const char *suppressed; /* the reason that a VEX statement gives, or NULL */
};

struct findings {
	VEC_OF(struct finding);
};

/* Which advisories a scan knew. */
struct database_facts {
	struct digest digest; /* of the records, however they are packed */
	int64_t date;	      /* when the newest was modified */
	uint64_t records;
};

/* The part of the database that some packages were matched against. */
struct ecosystem_facts {
	const char *name; /* "Debian:12" */
	const char *type; /* of those packages' purls */
	uint64_t packages, records;
	int64_t date; /* when its newest record was modified */
};

struct scan_result {
	int64_t scanned_at;
	struct database_facts database;
	struct digest inventory;    /* inventory_digest() of what was scanned */
	uint64_t packages;	    /* how many were matched against the database */
	struct strings waived;	    /* the waivers that were needed: purl types, or "TYPE:NAME" */
	struct strings unscanned;   /* purls: those waived, and those that no database could name */
	struct findings findings;   /* the worst first */
	struct findings suppressed; /* by VEX statements */

	/* Scans by imgbuild 0.1 have none of these. */
	VEC(struct ecosystem_facts) ecosystems;
	struct findings undecided; /* advisories that name a package, but no versions to compare */
	struct coverage_gaps gaps; /* not read back: scan_find_gaps() derives them */
};

/* Sets the gaps from the rest of @result. */
void scan_find_gaps(struct arena *arena, struct scan_result *result,
		    const struct inventory *inventory);
/* "97 of 101 packages" */
const char *scan_share_matched(struct arena *arena, const struct scan_result *result);

/* True if its id or an alias is from OpenSSF's list of malicious packages. */
bool finding_is_named_as_malware(const struct finding *finding);
void finding_mark_as_malware(struct finding *finding);
/* "fixed in 1.2", "no fix" or "malware" */
const char *finding_remedy(struct arena *arena, const struct finding *finding);

cJSON *findings_to_json(const struct findings *findings);
cJSON *database_facts_to_json(const struct database_facts *database);
cJSON *scan_result_to_json(const struct scan_result *result);
/* Fails with FAULT_INPUT unless all that a gate relies on is there. */
MUST_CHECK bool scan_result_parse(struct arena *arena, const cJSON *predicate,
				  struct scan_result *out, struct error *err);

/* Those at or above @threshold. @ignore_unfixed leaves out those without a fix, but no malware. */
struct findings findings_reaching(struct arena *arena, const struct findings *findings,
				  enum severity threshold, bool ignore_unfixed);
size_t findings_count_unrated(const struct findings *findings);
/* "1 critical, 3 unknown", or "no findings". */
const char *findings_summary(struct arena *arena, const struct findings *findings);
