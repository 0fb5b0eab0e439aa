#include "sbom/advisories/subject.h"

#include "base/text/pairs.h"
#include "sbom/advisories/ecosystems.h"
#include "sbom/packages/table.h"
#include "sbom/versions/pep440.h"

/* Tools write "debian-12", "opensuse-leap-15.5", or just "bookworm" and leave the name to @vendor.
 */
static struct linux_distribution read_distro(struct arena *arena, const char *distro,
					     const char *vendor)
{
	const char *dash = strchr(distro, '-');

	while (dash && !strchr(DIGITS, dash[1]) && strchr(dash + 1, '-'))
		dash = strchr(dash + 1, '-');
	if (!dash)
		return (struct linux_distribution){ .name = vendor, .version = distro };
	return (struct linux_distribution){
		.name = str_dup(arena, (struct str){ distro, dash - distro }), .version = dash + 1
	};
}

static struct linux_distribution find_distribution(struct arena *arena,
						   const struct inventory *inventory,
						   const struct component *component)
{
	const char *type = component->ecosystem;

	if (!osv_needs_distribution(type))
		return (struct linux_distribution){ 0 };
	const struct purl purl = purl_parts(arena, component->purl);
	const char *distro = pairs_get(&purl.qualifiers, "distro");
	const char *vendor = osv_name_of(purl.namespace, type);
	const struct linux_distribution os = inventory->os;

	if (distro)
		return read_distro(arena, distro, vendor || !os.name ? purl.namespace : os.name);
	if (!os.name || (vendor && !streq(vendor, osv_name_of(os.name, type))))
		return (struct linux_distribution){ .name = purl.namespace };
	return os;
}

const char *subject_ecosystem(struct arena *arena, const struct inventory *inventory,
			      const struct component *component)
{
	const struct linux_distribution os = find_distribution(arena, inventory, component);

	return osv_ecosystem_of(arena, &os, component->ecosystem);
}

const char *subject_osv_name(const struct inventory *inventory, const struct component *component)
{
	AUTO(arena) scratch = { 0 };

	return osv_name_of(find_distribution(&scratch, inventory, component).name,
			   component->ecosystem);
}

bool subject_has_distro(const struct inventory *inventory, const struct component *component,
			const char *distro)
{
	AUTO(arena) scratch = { 0 };
	const struct linux_distribution os =
		read_distro(&scratch, distro, purl_parts(&scratch, component->purl).namespace);
	const char *named = osv_ecosystem_of(&scratch, &os, component->ecosystem);

	return named && osv_needs_distribution(component->ecosystem) &&
	       streq(named, subject_ecosystem(&scratch, inventory, component));
}

/* "go1.21rc2 X:boringcrypto" is 1.21.0-rc.2 in Go's records. */
static const char *go_toolchain_version(struct arena *arena, const char *version)
{
	struct str rest = str_from(version);

	str_take(&rest, "gov");
	struct str numbers = str_take(&rest, DIGITS "."), stage = str_take(&rest, LOWERCASE);
	struct str number = str_take(&rest, DIGITS);

	if (stage.len)
		return arena_printf(arena, "%.*s.0-%.*s.%.*s", STR_ARG(numbers), STR_ARG(stage),
				    STR_ARG(number));
	if (starts_with(rest.ptr, "-rc") || starts_with(rest.ptr, "-beta"))
		return numbers.ptr;
	return str_dup(arena, numbers);
}

const char *version_without_epoch(const char *version)
{
	return strchr(version, ':') ? strchr(version, ':') + 1 : version;
}

static struct osv_subject subject_of(struct arena *arena, const struct component *component,
				     const char *name, const char *version)
{
	struct osv_subject subject = { .type = component->ecosystem,
				       .name = name,
				       .version = version };

	if (streq(subject.type, "golang") && streq(subject.name, "stdlib"))
		subject.version = go_toolchain_version(arena, subject.version);
	if (!streq(subject.type, "rpm"))
		return subject;
	/* A package that has a version of its own, as perl-Errno has, has its own epoch too. */
	if (streq(version_without_epoch(subject.version),
		  version_without_epoch(component->version)))
		subject.version = component->version;
	else
		subject.lacks_epoch = true;
	return subject;
}

/* Only distributions file by source. A placeholder for its version would match no range. */
static struct osv_subject source_of(struct arena *arena, const struct component *component)
{
	const char *type = component->ecosystem;

	if (!osv_needs_distribution(type) || !str_from(component->source_name).len)
		return subject_of(arena, component, component->name, component->version);
	return subject_of(arena, component, component->source_name,
			  version_is_exact(type, component->source_version)
				  ? component->source_version
				  : component->version);
}

struct osv_subjects subjects_of(struct arena *arena, const char *ecosystem,
				const struct component *component)
{
	struct osv_subjects subjects = { 0 };

	vec_push(arena, &subjects, source_of(arena, component));
	if (osv_names_binaries(ecosystem) && !streq(subjects.items->name, component->name))
		vec_push(arena, &subjects,
			 subject_of(arena, component, component->name, component->version));
	/* There syft puts all but the first three parts of a module's path. */
	const char *subpath = streq(component->ecosystem, "golang")
				      ? purl_parts(arena, component->purl).subpath
				      : NULL;

	if (subpath)
		vec_push(arena, &subjects,
			 { .type = component->ecosystem,
			   .name = arena_printf(arena, "%s/%s", component->name, subpath),
			   .version = component->version });
	return subjects;
}

bool version_is_exact(const char *type, const char *version)
{
	struct str rest = str_from(version);

	if (streq(type, "golang") && str_eat_prefix(&rest, "go"))
		rest = str_take_until(&rest, " ");
	if (!version_has_order(type, version) ||
	    strcspn(rest.ptr, BLANKS "<>=*,|[](){}$") < rest.len)
		return false;
	if (streq(type, "pypi"))
		return pep440_is_valid(version);
	/* These may begin with a letter. */
	if (osv_needs_distribution(type) || streq(type, "maven"))
		return strpbrk(version, DIGITS) && !strchr("^~", *version);
	str_eat_prefix(&rest, "v");
	return str_take(&rest, DIGITS ".").len && !(rest.len && strchr("xX", *rest.ptr));
}
