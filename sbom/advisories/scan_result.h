/* What a scan found. As JSON it is both `scan --json` and the predicate that a scanner signs. */
#pragma once

#include "base/json/json.h"
#include "sbom/advisories/severity.h"

#define PREDICATE_SCAN "urn:imgbuild:scan:v1"

/* One vulnerability in one package. */
struct finding {
	const char *id;
	struct strings aliases;
	const char *ecosystem, *package, *version, *purl;
	const char *source; /* Debian's source package, or NULL */
	const char *fixed;  /* the version that fixes it, or NULL */
	enum severity severity;
	int score;		/* CVSS 3, in tenths; zero without a vector */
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

struct scan_result {
	int64_t scanned_at;
	struct database_facts database;
	struct digest inventory;    /* inventory_digest() of what was scanned */
	uint64_t packages;	    /* how many were matched against the database */
	struct strings waived;	    /* ecosystems that the database has no record for */
	struct strings unscanned;   /* purls: those waived, and those that no database could name */
	struct findings findings;   /* the worst first */
	struct findings suppressed; /* by VEX statements */
};

cJSON *findings_to_json(const struct findings *findings);
cJSON *database_facts_to_json(const struct database_facts *database);
cJSON *scan_result_to_json(const struct scan_result *result);
/* Fails with FAULT_INPUT unless all that a gate relies on is there. */
MUST_CHECK bool scan_result_parse(struct arena *arena, const cJSON *predicate,
				  struct scan_result *out, struct error *err);

/* The findings at or above @threshold, leaving out those without a fix if @ignore_unfixed. */
struct findings findings_reaching(struct arena *arena, const struct findings *findings,
				  enum severity threshold, bool ignore_unfixed);
size_t findings_count_unrated(const struct findings *findings);
/* "1 critical, 3 unknown", or "no findings". */
const char *findings_summary(struct arena *arena, const struct findings *findings);
