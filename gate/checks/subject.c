#include "gate/checks/subject.h"

#include "base/text/units.h"

#define CLOCK_SKEW_SECONDS 300

struct check_results subject_results(const struct gate_subject *subject, const char *name)
{
	struct check_results results = verification_results(subject->verification, name);

	if (subject->set != subject->verification->root)
		results.scope = subject->manifest->platform;
	return results;
}

struct attestations subject_require(const struct gate_subject *subject,
				    const struct check_results *results, const char *type,
				    enum role role, const char *noun)
{
	struct attestations trusted =
		attestations_trusted(results->arena, subject->set, type, role);

	if (!trusted.len)
		check_fail(results, "%s",
			   attestations_explain_absence(results->arena, subject->set, type, role,
							noun));
	return trusted;
}

const char *subject_date_problem(const struct gate_subject *subject, int64_t date, uint64_t max_age)
{
	struct arena *arena = subject->verification->arena;
	int64_t age = subject->verification->options->now - date;

	if (age < -CLOCK_SKEW_SECONDS)
		return arena_printf(arena, "is dated %s, in the future", time_format(date).text);
	if (max_age && age > 0 && (uint64_t)age * 1000 > max_age)
		return arena_printf(arena, "has expired: it is dated %s, and max_age is %s",
				    time_format(date).text, duration_format(max_age).text);
	return NULL;
}
