#include "builder/inputs/python/resolve/solver.h"

#include "base/text/path.h"
#include "builder/inputs/python/resolve/index.h"
#include "builder/inputs/python/sdist.h"
#include "sbom/versions/pep440.h"

#include <archive.h>
#include <archive_entry.h>

struct stand_in {
	const char *project;
	const struct distribution *sdist;
	bool is_read;
};

struct search {
	struct python_solver *solver;
	const char *folder;
	VEC(struct stand_in) stand_ins;
	struct strings examined, covered; /* projects */
	bool has_news;			  /* for uv, since it was last asked */
};

static bool write_zip(const char *path, const char *name, struct str content, struct error *err)
{
	struct archive *zip = archive_write_new();
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, S_IFREG | 0644);
	archive_entry_set_size(entry, (la_int64_t)content.len);
	bool written = archive_write_set_format_zip(zip) == ARCHIVE_OK &&
		       archive_write_open_filename(zip, path) == ARCHIVE_OK &&
		       archive_write_header(zip, entry) == ARCHIVE_OK &&
		       archive_write_data(zip, content.ptr, content.len) >= 0 &&
		       archive_write_close(zip) == ARCHIVE_OK;

	archive_entry_free(entry);
	archive_write_free(zip);
	return written || fail_errno(err, "cannot write %s", path);
}

static char *with_underscores(struct arena *arena, const char *text)
{
	char *copy = arena_strdup(arena, text);

	for (char *dash = copy; (dash = strchr(dash, '-'));)
		*dash = '_';
	return copy;
}

/* The build tag tells the second edition from the first, which uv has cached by its name. */
static bool write_stand_in(struct search *search, const struct stand_in *stand_in,
			   const struct python_requirements *dependencies, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) metadata = { 0 };
	const char *version = stand_in->sdist->version;
	const char *stem =
		arena_printf(&scratch, "%s-%s", with_underscores(&scratch, stand_in->project),
			     with_underscores(&scratch, version));

	buf_printf(&metadata, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", stand_in->project,
		   version);
	vec_each (dependency, dependencies)
		buf_printf(&metadata, "Requires-Dist: %s\n",
			   python_requirement_text(&scratch, dependency));
	search->has_news = true;
	return write_zip(arena_printf(&scratch, "%s/%s-%d-py3-none-any.whl", search->folder, stem,
				      stand_in->is_read),
			 arena_printf(&scratch, "%s.dist-info/METADATA", stem), buf_str(&metadata),
			 err);
}

static bool needs_stand_in(const struct distributions *files, const struct distribution *file,
			   const struct python_target *target)
{
	/* A wheel's name cannot spell "1.0-1". */
	return !file->platforms && !file->is_yanked && !strchr(file->version, '-') &&
	       pep440_satisfies(target->version, file->requires_python ?: "") &&
	       distributions_best(files, file->version, target) == file;
}

/* Offers the sdists of @project if it has no wheel for the image at all, or if @insist. */
static bool offer_sdists(struct search *search, const char *project, bool insist, struct error *err)
{
	struct python_solver *solver = search->solver;
	struct distributions files;

	if (strings_contain(insist ? &search->covered : &search->examined, project))
		return true;
	strings_push(solver->arena, &search->examined, project);
	if (!python_index_read(solver->arena, solver->fetcher, solver->mirror, project, &files,
			       err))
		return false;
	vec_each (file, &files)
		if (!insist && file->platforms && distribution_fits(file, solver->target))
			return true;
	strings_push(solver->arena, &search->covered, project);
	vec_each (file, &files) {
		const struct stand_in stand_in = { project, file };

		if (!needs_stand_in(&files, file, solver->target))
			continue;
		vec_push(solver->arena, &search->stand_ins, stand_in);
		if (!write_stand_in(search, &stand_in, &(struct python_requirements){ 0 }, err))
			return false;
	}
	return true;
}

static bool complete_stand_in(struct search *search, struct stand_in *stand_in, struct error *err)
{
	const struct python_solver *solver = search->solver;
	AUTO(arena) scratch = { 0 };
	struct sdist sdist;
	struct pin pin;

	stand_in->is_read = true;
	return python_index_pin(&scratch, solver->fetcher, solver->mirror, stand_in->project,
				stand_in->sdist, &pin, err) &&
	       python_index_fetch(solver->fetcher, &pin, err) &&
	       sdist_read(&scratch, solver->fetcher->store, &pin, &sdist, err) &&
	       write_stand_in(search, stand_in, &sdist.dependencies, err);
}

static const char *chosen_version(const struct uv_answer *answer, const char *project)
{
	vec_each (release, &answer->releases)
		if (streq(release->name, project))
			return release->version;
	return NULL;
}

static bool learn_from(struct search *search, const struct uv_answer *answer, struct error *err)
{
	/* Even a solution may be a poor one: uv backs away from whatever needs an sdist. */
	vec_each (project, &answer->consulted)
		if (!chosen_version(answer, *project) &&
		    !offer_sdists(search, *project, false, err))
			return false;
	vec_each (project, &answer->unbuilt)
		if (!search->has_news && !offer_sdists(search, *project, true, err))
			return false;
	vec_each (stand_in, &search->stand_ins) {
		const char *version = chosen_version(answer, stand_in->project);

		if (version && !stand_in->is_read &&
		    !pep440_compare(version, stand_in->sdist->version) &&
		    !complete_stand_in(search, stand_in, err))
			return false;
	}
	return true;
}

static bool ask(struct search *search, const struct uv_question *question, struct uv_answer *answer,
		struct error *err)
{
	do {
		search->has_news = false;
		if (!uv_resolve(search->solver->arena, &search->solver->proxy, question, answer,
				err) ||
		    (question->wheel_folder && !learn_from(search, answer, err)))
			return false;
	} while (search->has_news);
	return true;
}

/* A pin that is in the way may move. One that has vanished from the mirror may not. */
static bool check_moves(const struct python_solver *solver, const struct pins *kept,
			const struct uv_answer *answer, struct error *err)
{
	vec_each (pin, kept) {
		const char *version = chosen_version(answer, pin->name);
		AUTO(arena) scratch = { 0 };
		struct distributions files;
		bool is_listed = false;

		if (!version || !pep440_compare(version, pin->version))
			continue;
		if (!python_index_read(&scratch, solver->fetcher, solver->mirror, pin->name, &files,
				       err))
			return false;
		vec_each (file, &files)
			is_listed |= !pep440_compare(file->version, pin->version);
		if (is_listed)
			continue;
		fail(err, FAULT_UNAVAILABLE, "mirror \"%s\" no longer lists the pinned %s %s",
		     solver->mirror, pin->name, pin->version);
		return fail_hint(err, "move the pin with `imgbuild lock RECIPE --update %s`",
				 pin->name);
	}
	return true;
}

static bool start(struct search *search, const struct python_problem *problem,
		  struct uv_question *question, struct error *err)
{
	struct python_solver *solver = search->solver;
	struct arena *arena = solver->arena;

	if ((!solver->proxy.state &&
	     !proxy_start(arena, solver->fetcher, solver->mirror, &solver->proxy, err)) ||
	    !store_scratch_folder(arena, solver->fetcher->store, &search->folder, err))
		return false;
	*question =
		(struct uv_question){ solver->target, problem->requirements, problem->constraints,
				      .wheel_folder =
					      problem->wheels_only ? NULL : search->folder };
	vec_each (pin, &problem->kept) {
		if (!python_requirements_add(
			    arena, &question->preferences,
			    str_from(arena_printf(arena, "%s==%s", pin->name, pin->version)),
			    err) ||
		    (!python_pin_is_wheel(pin) && !offer_sdists(search, pin->name, true, err)))
			return false;
	}
	vec_each (release, &problem->installed)
		if (!python_requirements_add(arena, &question->preferences, str_from(*release),
					     err))
			return false;
	return true;
}

bool python_solve(struct python_solver *solver, const struct python_problem *problem,
		  struct python_releases *out, struct error *err)
{
	struct search search = { solver };
	struct uv_question question;
	struct uv_answer answer = { 0 };
	bool holds_pins = problem->kept.len && !problem->is_updating;

	if (!start(&search, problem, &question, err))
		return false;
	if (holds_pins) {
		struct uv_question strict = question;
		struct python_requirements constraints = { 0 };

		for (size_t i = 0; i < problem->kept.len; i++)
			vec_push(solver->arena, &constraints, question.preferences.items[i]);
		vec_each (constraint, &problem->constraints)
			vec_push(solver->arena, &constraints, *constraint);
		strict.constraints = constraints;
		if (!ask(&search, &strict, &answer, err))
			return false;
	}
	if ((!holds_pins || answer.conflict) && !ask(&search, &question, &answer, err))
		return false;
	*out = answer.releases;
	if (!answer.conflict)
		return check_moves(solver, &problem->kept, &answer, err);
	fail(err, FAULT_INPUT, "no versions on mirror \"%s\" satisfy the requirements for %s",
	     solver->mirror, python_target_text(solver->arena, solver->target));
	error_set_detail(err, "%s", answer.conflict);
	return fail_hint(err, "check each name's spelling, and loosen the versions that conflict");
}

void python_solver_release(struct python_solver *solver)
{
	proxy_release(&solver->proxy);
}
