#include "sbom/advisories/rating.h"

#include "sbom/advisories/cvss.h"

#define CWE_MALICIOUS_CODE "CWE-506"
#define RED_HAT_RATING_LINK "/security/updates/classification/#"

/* Debian writes "low**" for a provisional rating. */
static enum severity first_rating(const struct strings *ratings)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	enum severity severity;

	vec_each (rating, ratings) {
		struct str rest = str_from(*rating);
		const char *word = str_dup(&scratch, str_take_until(&rest, "*"));

		if (severity_parse(word, &severity, &ignored) && severity != SEVERITY_UNKNOWN)
			return severity;
	}
	return SEVERITY_UNKNOWN;
}

static const char *ubuntu_priority(const cJSON *holder)
{
	json_each (rating, json_get(holder, "severity"))
		if (streq(json_text(rating, "type"), "Ubuntu"))
			return json_text(rating, "score");
	return NULL;
}

static const char *red_hat_rating(const cJSON *record)
{
	json_each (reference, json_get(record, "references")) {
		const char *link = strstr(json_text(reference, "url") ?: "", RED_HAT_RATING_LINK);

		if (link)
			return link + strlen(RED_HAT_RATING_LINK);
	}
	return NULL;
}

static enum severity distribution_rating(const cJSON *record, const cJSON *affected)
{
	const cJSON *specific = json_get(affected, "ecosystem_specific");
	struct str heading, rest; /* "Important: bcel security update", from AlmaLinux and Rocky */
	bool has_heading = str_cut(str_from(json_text(record, "summary")), ':', &heading, &rest);
	AUTO(arena) scratch = { 0 };

	return first_rating(
		&STRINGS(json_text(specific, "urgency"), json_text(specific, "ubuntu_priority"),
			 ubuntu_priority(affected), ubuntu_priority(record), red_hat_rating(record),
			 has_heading ? str_dup(&scratch, heading) : NULL));
}

static enum severity database_rating(const cJSON *record, const cJSON *affected)
{
	const cJSON *specific = json_get(affected, "ecosystem_specific");

	return first_rating(&STRINGS(json_text(specific, "severity"),
				     json_text(specific, "urgency"),
				     json_text(json_get(affected, "database_specific"), "severity"),
				     json_text(json_get(record, "database_specific"), "severity")));
}

static int worst_score(const cJSON *holder, enum cvss_version version)
{
	int worst = -1;

	json_each (rating, json_get(holder, "severity")) {
		struct cvss cvss = cvss_score(json_text(rating, "score"));

		if (cvss.version == version && cvss.score > worst)
			worst = cvss.score;
	}
	return worst;
}

/* Negative if there is none. */
static int score_of(const cJSON *record, const cJSON *affected, enum cvss_version version)
{
	int own = worst_score(affected, version);

	return own >= 0 ? own : worst_score(record, version);
}

static bool lists(const cJSON *holder, const char *key, const char *word)
{
	json_each (item, json_get(json_get(holder, "database_specific"), key))
		if (streq(cJSON_GetStringValue(item) ?: json_text(item, "cweId"), word))
			return true;
	return false;
}

/* As OpenSSF's, GitHub's and RustSec's databases mark it. */
static bool is_malware(const cJSON *record, const cJSON *affected, const struct finding *finding)
{
	return finding_is_named_as_malware(finding) ||
	       lists(affected, "cwes", CWE_MALICIOUS_CODE) ||
	       lists(record, "cwe_ids", CWE_MALICIOUS_CODE) ||
	       lists(affected, "categories", "malicious");
}

void rating_apply(const cJSON *record, const cJSON *affected, bool is_distribution,
		  struct finding *finding)
{
	int v3 = score_of(record, affected, CVSS_3), v4 = score_of(record, affected, CVSS_4);
	int score = v3 > v4 ? v3 : v4;
	enum severity severity = severity_of_score(score);
	enum severity stated = database_rating(record, affected);
	enum severity own = is_distribution ? distribution_rating(record, affected) : 0;

	/* A score of version 4 may be lowered by the threat of the day; one of zero says nothing.
	 */
	if (v3 <= 0 && stated > severity)
		severity = stated;
	if (severity == SEVERITY_UNKNOWN) {
		score = score_of(record, affected, CVSS_2);
		severity = severity_of_score(score);
	}
	finding->score = score > 0 ? score : 0;
	finding->severity = own ?: severity;
	finding->rated_by = own ? RATED_BY_DISTRIBUTION : RATED_BY_ADVISORY;
	if (is_malware(record, affected, finding))
		finding_mark_as_malware(finding);
}
