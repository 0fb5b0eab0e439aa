#include "builder/inputs/apt/resolve/resolve.h"

#include "base/text/suggest.h"
#include "builder/inputs/apt/pin.h"
#include "builder/inputs/apt/resolve/choose.h"
#include "builder/inputs/apt/resolve/index.h"
#include "builder/inputs/apt/resolve/solve.h"
#include "sbom/metadata/dpkg_database.h"
#include "sbom/versions/deb.h"

struct resolver {
	struct arena *arena;
	const struct apt_config *config;
	const struct resolution *resolution;
	struct catalog archive, installed;
	struct map held;	  /* by name: the one version that it should have */
	bool asked_to_move;	  /* some pin; others may then follow it if they must */
	const char *distribution; /* as the signed Release file names it, or NULL */
};

static const struct relation *exact_requirement(const struct apt_config *config, const char *name)
{
	vec_each (requirement, &config->packages)
		if (requirement->relation.version && streq(requirement->relation.name, name))
			return &requirement->relation;
	return NULL;
}

/* Changing the suite or mirror in a recipe is a way of asking. */
static bool is_still_sourced(const struct apt_config *config, const struct deb_package *pinned)
{
	vec_each (source, &config->sources)
		if (streq(source->mirror, pinned->mirror) && streq(source->suite, pinned->suite))
			return true;
	return false;
}

/* For a package that an advisory names, the fix may also have come with a point release. */
static const struct deb_package *security_fix(const struct resolver *resolver,
					      const struct deb_package *pinned)
{
	struct deb_packages versions = catalog_named(&resolver->archive, pinned->name);
	bool is_named = resolution_may_move(resolver->resolution, pinned->name);
	const struct deb_package *best = pinned;

	vec_each (package, &versions)
		if (((*package)->is_security || (is_named && !(*package)->is_last_resort)) &&
		    deb_version_compare((*package)->version, best->version) > 0)
			best = *package;
	return best == pinned ? NULL : best;
}

static bool must_move(const struct resolver *resolver, const struct deb_package *pinned)
{
	const struct relation *requirement = exact_requirement(resolver->config, pinned->name);

	if (requirement && !relation_allows(requirement, pinned->version))
		return true;
	if (resolver->resolution->security_only)
		return !requirement && security_fix(resolver, pinned);
	return resolution_may_move(resolver->resolution, pinned->name);
}

/* Decides which old pins stay. Packages built from one source move together. */
static bool hold_pins(struct resolver *resolver, struct error *err)
{
	const struct pins *old = &resolver->resolution->old;
	struct deb_package *pinned = arena_array(resolver->arena, struct deb_package, old->len);
	struct map moving_sources = { 0 };

	for (size_t i = 0; i < old->len; i++) {
		if (!deb_package_from_pin(&old->items[i], &pinned[i], err))
			return false;
		if (must_move(resolver, &pinned[i]))
			map_add(resolver->arena, &moving_sources, pinned[i].source);
	}
	resolver->asked_to_move = moving_sources.used;
	for (size_t i = 0; i < old->len; i++) {
		const struct deb_package *held = &pinned[i];

		if (map_get(&moving_sources, held->source))
			held = resolver->resolution->security_only
				       ? security_fix(resolver, held) ?: held
				       : NULL;
		if (held && is_still_sourced(resolver->config, held))
			map_put(resolver->arena, &resolver->held, held->name, held);
	}
	return true;
}

static bool is_offered(const struct resolver *resolver, const struct deb_package *package,
		       bool strict)
{
	const struct deb_package *held = map_get(&resolver->held, package->name);

	if (strings_contain(&resolver->config->exclude, package->name))
		return false;
	if (held)
		return !strict && deb_version_compare(package->version, held->version) > 0;
	/* An update that was asked for by name must not settle for an older version. */
	return !strings_contain(&resolver->resolution->updating, package->name) ||
	       exact_requirement(resolver->config, package->name) ||
	       package == choose_version(&resolver->archive, package->name);
}

/* With @strict, a held package is offered in no other version. */
static struct catalog make_offer(const struct resolver *resolver, bool strict)
{
	struct catalog offered = { 0 };

	vec_each (package, &resolver->installed.all)
		catalog_add(resolver->arena, &offered, *package);
	vec_each (pin, &resolver->resolution->old) {
		const struct deb_package *held = map_get(&resolver->held, pin->name);

		if (held && !strings_contain(&resolver->config->exclude, held->name))
			catalog_add(resolver->arena, &offered, held);
	}
	vec_each (package, &resolver->archive.all)
		if (is_offered(resolver, *package, strict))
			catalog_add(resolver->arena, &offered, *package);
	return offered;
}

static bool fail_unknown(const struct resolver *resolver, const struct apt_requirement *requirement,
			 struct error *err)
{
	const char *name = requirement->relation.name;
	struct deb_packages versions = catalog_named(&resolver->archive, name);
	struct strings known = { 0 };

	if (strings_contain(&resolver->config->exclude, name))
		return toml_fail(requirement->node, err, "\"%s\" is both wanted and excluded",
				 name);
	vec_each (package, versions.len ? &versions : &resolver->archive.all)
		strings_push(resolver->arena, &known,
			     versions.len ? (*package)->version : (*package)->name);
	strings_sort_unique(&known);
	if (versions.len) {
		toml_fail(requirement->node, err, "no suite has version %s of \"%s\"",
			  requirement->relation.version, name);
		return fail_hint(err, "on offer: %s", strings_join(resolver->arena, &known, ", "));
	}
	const char *near = suggest(resolver->arena, name, &known);

	toml_fail(requirement->node, err, "%s has no package \"%s\" for %s",
		  resolver->config->sources.items[0].suite, name,
		  resolver->resolution->platform->name);
	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(err, "check the name, and \"components\" in [apt]");
}

static bool check_requirement(const struct resolver *resolver, const struct catalog *offered,
			      const struct apt_requirement *requirement, struct error *err)
{
	struct deb_packages found =
		catalog_satisfying(resolver->arena, offered, &requirement->relation);
	struct strings providers = { 0 };

	if (!found.len)
		return fail_unknown(resolver, requirement, err);
	vec_each (package, &found) {
		if (streq((*package)->name, requirement->relation.name) || (*package)->is_pinned ||
		    (*package)->is_installed)
			return true;
		strings_push(resolver->arena, &providers, (*package)->name);
	}
	strings_sort_unique(&providers);
	if (providers.len == 1)
		return true;
	toml_fail(requirement->node, err, "\"%s\" is a virtual package",
		  requirement->relation.name);
	return fail_hint(err, "name one that provides it: %s",
			 strings_join(resolver->arena, &providers, ", "));
}

static int compare_requirements(const void *a, const void *b)
{
	return strcmp(((const struct alternatives *)a)->items->name,
		      ((const struct alternatives *)b)->items->name);
}

static void want(struct arena *arena, struct relations *wanted, struct relation relation)
{
	vec_push(arena, wanted, { arena_copy(arena, &relation, sizeof(relation)), 1, 1 });
}

static struct relations essential_requirements(const struct resolver *resolver,
					       const struct catalog *offered)
{
	struct relations wanted = { 0 };

	/* A base image that dpkg made has its Essential set, or chose to do without. */
	if (resolver->config->essential && !resolver->installed.all.len)
		vec_each (package, &offered->all)
			if ((*package)->essential &&
			    *package == choose_version(offered, (*package)->name))
				want(resolver->arena, &wanted,
				     (struct relation){ (*package)->name });
	vec_sort(&wanted, compare_requirements);
	return wanted;
}

/*
 * As for apt-get in a container, what is there from the start recommends nothing. A pin has no such
 * field, so it goes by the index's entry for its version, or else for the best one.
 */
static struct map recommendations(const struct resolver *resolver, const struct catalog *offered,
				  const struct relations *essential)
{
	struct arena *arena = resolver->arena;
	struct map by_name = { 0 };
	const struct deb_packages beneath = choose_packages(arena, offered, essential, &by_name);

	vec_each (item, &resolver->archive.all) {
		const struct deb_package *package = *item,
					 *held = map_get(&resolver->held, package->name);

		if ((held && streq(held->version, package->version)) ||
		    (!map_get(&by_name, package->name) &&
		     package == choose_version(&resolver->archive, package->name)))
			map_put(arena, &by_name, package->name, package->recommends ?: "");
	}
	vec_each (package, &beneath)
		map_put(arena, &by_name, (*package)->name, NULL);
	return by_name;
}

static bool attempt(const struct resolver *resolver, bool strict, struct deb_packages *out,
		    struct error *err)
{
	struct catalog offered = make_offer(resolver, strict);
	const struct relations essential = essential_requirements(resolver, &offered);
	struct solver_request request = { &offered, .excluded = &resolver->config->exclude };

	vec_each (requirement, &resolver->config->packages) {
		if (!check_requirement(resolver, &offered, requirement, err))
			return false;
		want(resolver->arena, &request.wanted, requirement->relation);
	}
	vec_each (requirement, &essential)
		vec_push(resolver->arena, &request.wanted, *requirement);
	if (resolver->config->recommends)
		request.recommends = recommendations(resolver, &offered, &essential);
	/* The order of a recipe's list must not matter. */
	vec_sort(&request.wanted, compare_requirements);
	return solve(resolver->arena, &request, out, err);
}

/* Adding a package may need newer versions of pinned ones, which only the user can allow. */
static bool fail_pins_in_the_way(const struct resolver *resolver,
				 const struct deb_packages *solution, struct error *err)
{
	struct strings names = { 0 };

	vec_each (package, solution)
		if (!(*package)->is_pinned && map_get(&resolver->held, (*package)->name))
			strings_push(resolver->arena, &names, (*package)->name);
	return fail_hint(
		err,
		"locked versions change only with --update; run `imgbuild lock %s --update %s`",
		resolver->resolution->plan->path, strings_join(resolver->arena, &names, " "));
}

static bool load(struct resolver *resolver, int64_t *date, struct error *err)
{
	const struct resolution *resolution = resolver->resolution;
	struct apt_index index;

	if (!apt_index_load(resolver->arena, resolution->fetcher, resolver->config,
			    resolution->platform, &index, err))
		return false;
	vec_each (package, &index.packages)
		catalog_add(resolver->arena, &resolver->archive, *package);
	*date = index.date;
	resolver->distribution = index.distribution;
	return dpkg_read_installed(resolver->arena, resolution->beneath, resolution->ctx->store,
				   &resolver->installed, err);
}

static bool has_os_release(const struct resolver *resolver, const struct deb_packages *solution)
{
	vec_each (package, solution)
		if (streq((*package)->name, "base-files"))
			return true;
	return catalog_named(&resolver->installed, "base-files").len > 0;
}

bool apt_resolve(const void *config, struct resolution *resolution, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) loose_error = { 0 };
	struct resolver resolver = { &scratch, config, resolution };
	struct deb_packages solution;

	if (!apt_check_architectures(config, resolution->platform, err))
		return false;
	if (!load(&resolver, &resolution->release_date, err) || !hold_pins(&resolver, err))
		return false;
	if (!attempt(&resolver, true, &solution, err)) {
		if (!resolver.held.used || !attempt(&resolver, false, &solution, &loose_error))
			return false;
		if (!resolver.asked_to_move)
			return fail_pins_in_the_way(&resolver, &solution, err);
		error_release(err);
	}
	const char *distribution =
		has_os_release(&resolver, &solution) ? NULL : resolver.distribution;

	vec_each (package, &solution) {
		struct deb_package chosen = **package;

		if (!apt_index_complete(resolution->fetcher, &chosen, err))
			return false;
		struct pin pin = deb_package_to_pin(resolution->arena, &chosen);

		pin_set(resolution->arena, &pin, PIN_DISTRIBUTION, distribution);
		vec_push(resolution->arena, &resolution->pins, pin);
	}
	return true;
}

/* The suite is left out: a point release moves packages between suites. */
static bool is_same_pin(struct arena *arena, const struct deb_package *pinned,
			const struct deb_package *listed)
{
	struct deb_package moved = *listed;

	moved.suite = pinned->suite;
	struct pin a = deb_package_to_pin(arena, pinned), b = deb_package_to_pin(arena, &moved);

	return digest_eq(&a.file.digest, &b.file.digest) && a.file.size == b.file.size &&
	       strings_equal(&a.attributes, &b.attributes);
}

bool apt_verify(const void *config, struct resolution *resolution, struct strings *problems,
		struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct resolver resolver = { &scratch, config, resolution };

	if (!load(&resolver, &resolution->release_date, err))
		return false;
	vec_each (pin, &resolution->old) {
		struct deb_packages versions = catalog_named(&resolver.archive, pin->name);
		bool is_listed = false, matches = false;
		struct deb_package pinned;

		if (!deb_package_from_pin(pin, &pinned, err))
			return false;
		vec_each (package, &versions) {
			struct deb_package listed = **package;

			if (!streq(listed.version, pin->version))
				continue;
			if (!apt_index_complete(resolution->fetcher, &listed, err))
				return false;
			is_listed = true;
			matches |= is_same_pin(&scratch, &pinned, &listed);
		}
		if (!matches)
			strings_pushf(resolution->arena, problems, "%s %s %s", pin->name,
				      pin->version,
				      is_listed ? "differs from the signed index"
						: "is no longer in the signed index");
	}
	return true;
}
