#include "builder/inputs/apt/resolve/solve.h"

#include "builder/inputs/apt/resolve/choose.h"

#include <solv/pool.h>
#include <solv/repo.h>
#include <solv/solver.h>

#define MOST_REASONS 12

struct solving {
	struct arena *arena;
	const struct solver_request *request;
	Pool *pool;
	Repo *installed, *candidates, *others;
	Solver *solver;
	Queue jobs;
	struct map loaded;	      /* names */
	struct deb_packages packages; /* by solvable id, from first_id */
	Id first_id;
};

static void solving_release(struct solving *solving)
{
	if (solving->solver)
		solver_free(solving->solver);
	queue_free(&solving->jobs);
	pool_free(solving->pool);
}

static const struct deb_package *package_of(const struct solving *solving, Id id)
{
	size_t index = id - solving->first_id;

	return id >= solving->first_id && index < solving->packages.len
		       ? solving->packages.items[index]
		       : NULL;
}

static Id relation_id(Pool *pool, const struct relation *relation)
{
	Id name = pool_str2id(pool, relation->name, true);
	int flags = (relation->orders & ORDER_LESS ? REL_LT : 0) |
		    (relation->orders & ORDER_EQUAL ? REL_EQ : 0) |
		    (relation->orders & ORDER_GREATER ? REL_GT : 0);

	return flags ? pool_rel2id(pool, name, pool_str2id(pool, relation->version, true), flags,
				   true)
		     : name;
}

static void add_relations(struct solving *solving, Solvable *solvable, Id key, const char *field)
{
	struct relations relations = { 0 };

	relations_parse(solving->arena, field, &relations);
	vec_each (alternatives, &relations) {
		Id id = 0;

		for (size_t i = alternatives->len; i-- > 0;) {
			Id one = relation_id(solving->pool, &alternatives->items[i]);

			id = id ? pool_rel2id(solving->pool, one, id, REL_OR, true) : one;
		}
		solvable_add_deparray(solvable, key, id, 0);
	}
}

static void add_solvable(struct solving *solving, const struct deb_package *package,
			 bool is_candidate)
{
	Pool *pool = solving->pool;
	Id id = repo_add_solvable(package->is_installed ? solving->installed
				  : is_candidate	? solving->candidates
							: solving->others);
	Solvable *solvable = pool_id2solvable(pool, id);

	solving->first_id = solving->first_id ?: id;
	vec_push(solving->arena, &solving->packages, package);
	solvable->name = pool_str2id(pool, package->name, true);
	solvable->evr = pool_str2id(pool, package->version, true);
	solvable->arch = ARCH_ALL; /* the catalog holds one architecture */
	solvable_add_deparray(solvable, SOLVABLE_PROVIDES,
			      pool_rel2id(pool, solvable->name, solvable->evr, REL_EQ, true), 0);
	add_relations(solving, solvable, SOLVABLE_PROVIDES, package->provides);
	add_relations(solving, solvable, SOLVABLE_REQUIRES, package->pre_depends);
	add_relations(solving, solvable, SOLVABLE_REQUIRES, package->depends);
	add_relations(solving, solvable, SOLVABLE_RECOMMENDS,
		      map_get(&solving->request->recommends, package->name));
	add_relations(solving, solvable, SOLVABLE_CONFLICTS, package->conflicts);
	add_relations(solving, solvable, SOLVABLE_CONFLICTS, package->breaks);
}

static void load_versions(struct solving *solving, const char *name)
{
	if (!map_add(solving->arena, &solving->loaded, name))
		return;
	struct deb_packages versions = catalog_named(solving->request->offered, name);
	const struct deb_package *candidate = choose_version(solving->request->offered, name);

	vec_each (package, &versions)
		add_solvable(solving, *package, *package == candidate);
}

static void load_satisfying(struct solving *solving, const struct relations *needs)
{
	vec_each (alternatives, needs) {
		vec_each (relation, alternatives) {
			struct deb_packages found = catalog_satisfying(
				solving->arena, solving->request->offered, relation);

			vec_each (package, &found)
				load_versions(solving, (*package)->name);
		}
	}
}

/* Only what the requirements can reach: a small part of the archive. */
static void load_pool(struct solving *solving)
{
	Pool *pool = solving->pool;

	pool_setdisttype(pool, DISTTYPE_DEB);
	pool_set_flag(pool, POOL_FLAG_IMPLICITOBSOLETEUSESPROVIDES, false);
	solving->installed = repo_create(pool, "installed");
	solving->candidates = repo_create(pool, "candidates");
	solving->others = repo_create(pool, "other versions");
	solving->candidates->priority = 1;
	pool_set_installed(pool, solving->installed);
	vec_each (package, &solving->request->offered->all)
		if ((*package)->is_installed)
			load_versions(solving, (*package)->name);
	load_satisfying(solving, &solving->request->wanted);
	for (size_t i = 0; i < solving->packages.len; i++) {
		struct relations needs =
			deb_package_needs(solving->arena, solving->packages.items[i]);

		relations_parse(
			solving->arena,
			map_get(&solving->request->recommends, solving->packages.items[i]->name),
			&needs);
		load_satisfying(solving, &needs);
	}
	pool_createwhatprovides(pool);
}

static void add_jobs(struct solving *solving)
{
	const struct solver_request *request = solving->request;
	struct deb_packages favoured = choose_packages(solving->arena, request->offered,
						       &request->wanted, &request->recommends);
	struct map is_favoured = { 0 };

	vec_each (requirement, &request->wanted) {
		bool is_real = catalog_named(request->offered, requirement->items->name).len;

		queue_push2(&solving->jobs,
			    SOLVER_INSTALL |
				    (is_real ? SOLVER_SOLVABLE_NAME : SOLVER_SOLVABLE_PROVIDES),
			    relation_id(solving->pool, requirement->items));
	}
	vec_each (package, &favoured)
		map_put_str(solving->arena, &is_favoured,
			    (struct str){ (const char *)package, sizeof(*package) }, package);
	vec_each (package, &solving->packages)
		if (map_get_str(&is_favoured,
				(struct str){ (const char *)package, sizeof(*package) }))
			queue_push2(&solving->jobs, SOLVER_FAVOR | SOLVER_SOLVABLE,
				    solving->first_id + (Id)(package - solving->packages.items));
}

static const char *named(const struct solving *solving, Id id)
{
	const struct deb_package *package = package_of(solving, id);

	if (!package)
		return "a package";
	return arena_printf(solving->arena, "%s %s%s", package->name, package->version,
			    package->is_installed ? " (in the base image)"
			    : package->is_pinned  ? " (pinned)"
						  : "");
}

static const char *why_missing(const struct solving *solving, const char *dependency)
{
	const char *name = arena_copy(solving->arena, dependency, strcspn(dependency, " "));
	const struct deb_package *other = choose_version(solving->request->offered, name);

	if (strings_contain(solving->request->excluded, name))
		return "which the recipe excludes";
	if (strchr(name, ':'))
		return "which is of a foreign architecture";
	return other ? arena_printf(solving->arena, "but %s is at %s", name, other->version)
		     : "which no suite offers";
}

static const char *explain_rule(const struct solving *solving, Id rule)
{
	struct arena *arena = solving->arena;
	Id from, to, dependency_id;
	SolverRuleinfo kind = solver_ruleinfo(solving->solver, rule, &from, &to, &dependency_id);

	if (kind == SOLVER_RULE_UPDATE || kind == SOLVER_RULE_FEATURE)
		return arena_printf(arena, "%s must stay", named(solving, from));
	if (kind == SOLVER_RULE_PKG_SAME_NAME)
		return arena_printf(arena, "%s conflicts with %s", named(solving, from),
				    named(solving, to));
	const char *dependency =
		dependency_id ? arena_strdup(arena, pool_dep2str(solving->pool, dependency_id))
			      : "";

	switch (kind) {
	case SOLVER_RULE_JOB:
		return arena_printf(arena, "%s is wanted", dependency);
	case SOLVER_RULE_PKG_REQUIRES:
		return arena_printf(arena, "%s needs %s", named(solving, from), dependency);
	case SOLVER_RULE_PKG_NOTHING_PROVIDES_DEP:
		return arena_printf(arena, "%s needs %s, %s", named(solving, from), dependency,
				    why_missing(solving, dependency));
	case SOLVER_RULE_PKG_CONFLICTS:
		return arena_printf(arena, "%s conflicts with %s", named(solving, from),
				    named(solving, to));
	default:
		return arena_strdup(arena, solver_problemruleinfo2str(solving->solver, kind, from,
								      to, dependency_id));
	}
}

static bool fail_unsolvable(const struct solving *solving, struct error *err)
{
	const char *crux = explain_rule(solving, solver_findproblemrule(solving->solver, 1));
	struct strings reasons = { 0 };
	Queue rules;

	queue_init(&rules);
	solver_findallproblemrules(solving->solver, 1, &rules);
	for (int i = rules.count - 1; i >= 0 && reasons.len < MOST_REASONS; i--) {
		const char *reason = explain_rule(solving, rules.elements[i]);

		if (!strings_contain(&reasons, reason))
			strings_push(solving->arena, &reasons, reason);
	}
	queue_free(&rules);
	fail(err, FAULT_INPUT, "the packages cannot be installed together: %s", crux);
	error_set_detail(err, "%s", strings_join(solving->arena, &reasons, "\n"));
	return fail_hint(err, "change \"packages\" or \"exclude\" in [apt], or add the suite or "
			      "component that is missing");
}

bool solve(struct arena *arena, const struct solver_request *request, struct deb_packages *out,
	   struct error *err)
{
	AUTO(solving) solving = { arena, request, pool_create() };

	load_pool(&solving);
	add_jobs(&solving);
	solving.solver = solver_create(solving.pool);
	solver_set_flag(solving.solver, SOLVER_FLAG_IGNORE_RECOMMENDED, !request->recommends.used);
	if (solver_solve(solving.solver, &solving.jobs))
		return fail_unsolvable(&solving, err);
	*out = (struct deb_packages){ 0 };
	vec_each (package, &solving.packages)
		if (!(*package)->is_installed &&
		    solver_get_decisionlevel(solving.solver,
					     solving.first_id +
						     (Id)(package - solving.packages.items)) > 0)
			vec_push(arena, out, *package);
	deb_packages_sort(out);
	return true;
}
