/* Which packages and licences the signed SBOMs may list. */
#include "gate/checks/checks.h"

#include "base/text/units.h"
#include "gate/checks/contents.h"
#include "sbom/licenses/license.h"
#include "sbom/licenses/match.h"
#include "sbom/packages/table.h"

#include <fnmatch.h>

#define MOST_NAMES_SHOWN 3

struct review {
	struct arena *arena;
	const struct package_rules *rules;
	struct strings problems;
	/* Packages that deny_licenses cannot judge. */
	struct strings unstated, unidentified, doubtful;
};

static bool has_name(struct arena *arena, const struct component *component, const char *pattern)
{
	/* Of a package without a purl, any of Python's spellings may be meant. */
	const char *type =
		streq(component->ecosystem, UNKNOWN_ECOSYSTEM) ? "pypi" : component->ecosystem;
	const char *artifact = streq(type, "maven") ? strpbrk(component->name, "/:") : NULL;

	return fnmatch(package_key(arena, type, pattern), package_key(arena, type, component->name),
		       FNM_CASEFOLD) == 0 ||
	       fnmatch(pattern, component->name, FNM_CASEFOLD) == 0 ||
	       (artifact && fnmatch(pattern, artifact + 1, FNM_CASEFOLD) == 0);
}

static bool is_named(const struct component *component, const struct strings *patterns)
{
	AUTO(arena) scratch = { 0 };

	vec_each (pattern, patterns)
		if (has_name(&scratch, component, *pattern))
			return true;
	return false;
}

static enum license_match best_match(const char *term, const struct strings *patterns)
{
	enum license_match best = LICENSE_UNRELATED;

	vec_each (pattern, patterns) {
		enum license_match match = license_match(term, *pattern);

		best = match > best ? match : best;
	}
	return best;
}

static bool meets_choice(struct arena *arena, struct str *rest, const struct strings *allowed);

static bool meets_term(struct arena *arena, struct str *rest, const struct strings *allowed)
{
	if (str_eat_prefix(rest, "(")) {
		bool is_met = meets_choice(arena, rest, allowed);

		return str_eat_prefix(rest, ")") && is_met;
	}
	const char *term = str_dup(arena, str_take_until(rest, " )"));

	if (str_eat_prefix(rest, " WITH ")) /* an exception only grants more */
		str_take_until(rest, " )");
	return best_match(term, allowed) == LICENSE_IS;
}

/* Reads an expression in canonical spelling, where AND binds closer than OR. */
static bool meets_choice(struct arena *arena, struct str *rest, const struct strings *allowed)
{
	bool any = false;

	do {
		bool all = true;

		do
			all &= meets_term(arena, rest, allowed);
		while (str_eat_prefix(rest, " AND "));
		any |= all;
	} while (str_eat_prefix(rest, " OR "));
	return any;
}

static void require_allowed(struct review *review, const char *title, const char *license)
{
	struct arena *arena = review->arena;
	struct str rest = str_from(license);

	if (!license)
		strings_pushf(arena, &review->problems, "%s states no licence", title);
	else if (!meets_choice(arena, &rest, &review->rules->allow_licenses) || rest.len)
		strings_pushf(arena, &review->problems, "%s is under %s, which is not allowed",
			      title, license);
}

static void refuse_denied(struct review *review, const char *title, const char *license)
{
	struct arena *arena = review->arena;
	const struct strings terms = license_terms(arena, license);

	if (!license)
		strings_push(arena, &review->unstated, title);
	vec_each (term, &terms) {
		enum license_match match = best_match(*term, &review->rules->deny_licenses);

		if (match >= LICENSE_NAMES)
			strings_pushf(arena, &review->problems, "%s is under %s", title, *term);
		else if (match == LICENSE_MAY_NAME)
			strings_pushf(arena, &review->doubtful, "%s (%s)", title, *term);
		else if (starts_with(*term, LICENSE_REF))
			strings_push(arena, &review->unidentified, title);
	}
}

static void review_component(struct review *review, const struct inventory *inventory,
			     const struct component *component)
{
	const struct package_rules *rules = review->rules;
	const char *title = arena_printf(review->arena, "%s %s", component->name,
					 component_stated_version(component) ?: "(no version)");

	if (is_named(component, &rules->deny))
		strings_pushf(review->arena, &review->problems, "%s is denied", title);
	if (is_named(component, &rules->except) || inventory_lists_base(inventory, component))
		return;
	if (rules->deny_licenses.len)
		refuse_denied(review, title, component->license);
	if (rules->allow_licenses.len)
		require_allowed(review, title, component->license);
}

static void warn_of_packages(const struct check_results *results, const char *what,
			     struct strings *titles)
{
	strings_sort_unique(titles);
	struct strings shown = *titles;

	shown.len = titles->len < MOST_NAMES_SHOWN ? titles->len : MOST_NAMES_SHOWN;
	if (titles->len)
		check_warn(results, "the SBOM has %s for %s: %s%s", what,
			   count_of(results->arena, titles->len, "package"),
			   strings_join(results->arena, &shown, ", "),
			   shown.len < titles->len ? ", ..." : "");
}

/* What is not listed has no known licence, which only an allow list refuses. */
static void review_gaps(struct review *review, const struct check_results *results,
			const struct inventory *inventory)
{
	struct coverage_gaps gaps = { 0 };

	gaps_of_inventory(review->arena, inventory, &gaps);
	const struct strings lines = gaps_summary(review->arena, &gaps);

	vec_each (line, &lines) {
		const char *warning =
			arena_printf(review->arena, "not checked against [packages]: %s", *line);

		if (!strings_contain(&results->verdict->warnings, warning))
			check_warn(results, "%s", warning);
	}
	vec_each (gap, &gaps)
		if (review->rules->allow_licenses.len && !gap->component)
			strings_pushf(review->arena, &review->problems,
				      "no licence is known for %s", gap->subject);
}

void check_packages(const struct gate_subject *subject)
{
	const struct package_rules *rules = &subject->set->policy->packages;
	const struct check_results results = subject_results(subject, "packages");
	struct review review = { .arena = results.arena, .rules = rules };
	struct inventories inventories = { 0 };
	bool lists_nothing = true;
	size_t count = 0;

	if ((!rules->deny.len && !rules->deny_licenses.len && !rules->allow_licenses.len) ||
	    !contents_read(subject, &results, &inventories))
		return;
	vec_each (inventory, &inventories) {
		vec_each (component, &inventory->components)
			review_component(&review, inventory, component);
		review_gaps(&review, &results, inventory);
		lists_nothing &=
			!inventory_has_packages(inventory) && !inventory_is_known_empty(inventory);
		count = inventory->components.len > count ? inventory->components.len : count;
	}
	warn_of_packages(&results, "no licence", &review.unstated);
	warn_of_packages(&results, "a licence that may be a denied one", &review.doubtful);
	warn_of_packages(&results, "a licence without an SPDX identifier", &review.unidentified);
	strings_sort_unique(&review.problems);
	if (review.problems.len)
		contents_fail(&results, &review.problems);
	else if (lists_nothing)
		check_fail(&results, "the SBOM lists no package, so nothing was checked");
	else
		check_pass(&results, "nothing is denied among %s",
			   count_of(results.arena, count, "package"));
}
