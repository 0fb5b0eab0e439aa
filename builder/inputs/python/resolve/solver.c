#include "builder/inputs/python/resolve/solver.h"

#include "builder/inputs/python/import/wanted.h"
#include "sbom/versions/pep440.h"

/* Releasing the proxy waits for what uv left unfinished, after which the offer may change. */
static bool ask_once(struct python_solver *solver, const struct uv_question *question,
		     struct uv_answer *answer, struct error *err)
{
	struct python_offer *offer = &solver->offer;
	AUTO(proxy) proxy = { 0 };

	offer->has_withheld = false;
	return proxy_start_routed(solver->arena, offer->indexes->fetcher, python_offer_route, offer,
				  &proxy, err) &&
	       uv_resolve(solver->arena, &proxy, question, answer, err);
}

/* The projects in @answer whose version is an sdist that only the policy SDISTS_ALL offered. */
static bool list_sdist_only(struct python_solver *solver, const struct uv_answer *answer,
			    struct strings *out, struct error *err)
{
	const struct python_offer *offer = &solver->offer;

	vec_each (release, &answer->releases) {
		const struct python_page *page;

		if (python_givens_find(&offer->givens, release->name) ||
		    strings_contain(&offer->with_sdists, release->name))
			continue;
		if (!python_indexes_find(offer->indexes, release->name, &page, err))
			return false;
		const struct distribution *best =
			distributions_best(&page->files, release->version, offer->target);

		if (best && !best->platforms && python_page_has_wheel(page, offer->target))
			strings_push(solver->arena, out, release->name);
	}
	return true;
}

/* Withdraws the sdists of each of @sdist_only in turn, wherever there is a solution without them.
 */
static bool prefer_wheels(struct python_solver *solver, const struct uv_question *question,
			  const struct strings *sdist_only, struct uv_answer *answer,
			  struct error *err)
{
	struct strings *listed = &solver->offer.with_sdists;
	const size_t first = listed->len;

	strings_extend(solver->arena, listed, sdist_only);
	for (size_t i = 0; sdist_only->len > 1 && i < sdist_only->len; i++) {
		struct uv_answer without;

		listed->items[first + i] = "";
		if (!ask_once(solver, question, &without, err))
			return false;
		if (without.conflict)
			listed->items[first + i] = sdist_only->items[i];
		else
			*answer = without;
	}
	return true;
}

/* A version with a wheel is preferred to a newer one with only an sdist. */
static bool ask(struct python_solver *solver, const struct uv_question *question,
		struct uv_answer *answer, struct error *err)
{
	struct strings sdist_only = { 0 };

	if (!ask_once(solver, question, answer, err))
		return false;
	if (!answer->conflict || !solver->offer.has_withheld)
		return true;
	solver->offer.policy = SDISTS_ALL;
	if (!ask_once(solver, question, answer, err))
		return false;
	solver->offer.policy = SDISTS_IF_NEEDED;
	return list_sdist_only(solver, answer, &sdist_only, err) &&
	       prefer_wheels(solver, question, &sdist_only, answer, err);
}

/* A pin that is in the way may move. One that has vanished from the mirror may not. */
static bool check_moves(const struct python_solver *solver, const struct pins *kept,
			const struct python_releases *chosen, struct error *err)
{
	vec_each (pin, kept) {
		const struct python_release *release = python_releases_find(chosen, pin->name);
		const struct python_page *page;
		bool is_listed = false;

		if (!release || !pep440_compare(release->version, pin->version))
			continue;
		if (!python_indexes_find(solver->offer.indexes, pin->name, &page, err))
			return false;
		vec_each (file, &page->files)
			is_listed |= !pep440_compare(file->version, pin->version);
		if (is_listed)
			continue;
		fail(err, FAULT_UNAVAILABLE, "mirror \"%s\" %s the pinned %s %s", page->mirror,
		     streq(page->mirror, pin->mirror) ? "no longer lists" : "does not list",
		     pin->name, pin->version);
		return fail_hint(err, "move the pin with `imgbuild lock RECIPE --update %s`",
				 pin->name);
	}
	return true;
}

static bool add_preference(struct arena *arena, struct uv_question *question, const char *release,
			   struct error *err)
{
	return python_requirements_add(arena, &question->preferences, str_from(release), err);
}

static bool make_question(struct python_solver *solver, const struct python_problem *problem,
			  struct uv_question *question, struct error *err)
{
	struct python_offer *offer = &solver->offer;
	struct arena *arena = solver->arena;

	offer->givens = problem->givens;
	offer->policy = problem->wheels_only ? SDISTS_NONE : SDISTS_IF_NEEDED;
	offer->with_sdists = offer->consulted = (struct strings){ 0 };
	*question = (struct uv_question){ .target = offer->target,
					  .requirements = problem->requirements,
					  .constraints = problem->constraints };
	vec_each (pin, &problem->kept) {
		if (!add_preference(arena, question,
				    arena_printf(arena, "%s==%s", pin->name, pin->version), err))
			return false;
		if (!python_pin_is_wheel(pin))
			strings_push(arena, &offer->with_sdists, pin->name);
	}
	vec_each (release, &problem->installed)
		if (!add_preference(arena, question, *release, err))
			return false;
	return true;
}

/* uv passes over a file whose Requires-Python it cannot read, and then knows of no such version. */
static bool explain_malformed(struct python_solver *solver, const struct python_problem *problem,
			      struct buf *out, struct error *err)
{
	vec_each (wanted, &problem->requirements) {
		const struct python_page *page;

		if (!strings_contain(&solver->offer.consulted, wanted->name))
			continue;
		if (!python_indexes_find(solver->offer.indexes, wanted->name, &page, err))
			return false;
		vec_each (file, &page->files)
			if (file->requires_python &&
			    !python_specifiers_are_valid(file->requires_python) &&
			    pep440_satisfies(file->version, wanted->specifiers))
				buf_printf(out, "\n%s has a malformed Requires-Python: %s",
					   file->filename, file->requires_python);
	}
	return true;
}

static bool fail_unsolvable(struct python_solver *solver, const struct python_problem *problem,
			    const char *conflict, struct error *err)
{
	AUTO(buf) detail = { 0 };

	buf_puts(&detail, conflict);
	if (!explain_malformed(solver, problem, &detail, err))
		return false;
	fail(err, FAULT_INPUT, "no versions on %s satisfy the requirements for %s",
	     python_indexes_text(solver->arena, solver->offer.indexes),
	     python_target_text(solver->arena, solver->offer.target));
	error_set_detail(err, "%s", buf_str(&detail).ptr);
	return fail_hint(err, "check each name's spelling, and loosen the versions that conflict");
}

bool python_solve(struct python_solver *solver, const struct python_problem *problem,
		  struct python_releases *out, struct error *err)
{
	struct uv_question question;
	struct uv_answer answer = { 0 };
	bool holds_pins = problem->kept.len && !problem->is_updating;

	*out = (struct python_releases){ 0 };
	if (!problem->requirements.len)
		return true;
	if (!make_question(solver, problem, &question, err))
		return false;
	if (holds_pins) {
		struct uv_question strict = question;

		strict.constraints = (struct python_requirements){ 0 };
		vec_each (preference, &question.preferences)
			if (pins_find(&problem->kept, preference->name))
				vec_push(solver->arena, &strict.constraints, *preference);
		python_requirements_extend(solver->arena, &strict.constraints,
					   &problem->constraints);
		if (!ask(solver, &strict, &answer, err))
			return false;
	}
	if ((!holds_pins || answer.conflict) && !ask(solver, &question, &answer, err))
		return false;
	if (answer.conflict)
		return fail_unsolvable(solver, problem, answer.conflict, err);
	vec_each (release, &answer.releases)
		if (!python_givens_find(&problem->givens, release->name))
			vec_push(solver->arena, out, *release);
	return check_moves(solver, &problem->kept, out, err);
}
