#include "sbom/formats/reading.h"

#include "base/text/pairs.h"
#include "base/text/units.h"
#include "sbom/formats/stated_version.h"
#include "sbom/licenses/license.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/table.h"
#include "sbom/purl.h"

/* Keeps sums of sizes far from overflow. */
#define LARGEST_SIZE (1024 * GIB)
#define MAX_SHOWN_ID_LEN 200

void reading_release(struct reading *reading)
{
	arena_release(&reading->scratch);
}

/* trivy moves a Debian or RPM epoch out of the version and into a qualifier. */
static const char *full_version(struct arena *arena, const struct purl *purl)
{
	const char *epoch = pairs_get(&purl->qualifiers, "epoch");

	if (purl->version && epoch && !streq(epoch, "0") && !strchr(purl->version, ':'))
		return arena_printf(arena, "%s:%s", epoch, purl->version);
	return arena_strdup(arena, purl->version);
}

/* "NAME-VERSION-RELEASE.src.rpm" lacks the epoch, so the package's own version is better if it
 * fits. */
static void set_source_rpm(struct arena *arena, struct component *component, const char *file)
{
	struct str own = str_from(component->version), stem = str_from(file), epoch, name, version;

	str_eat_suffix(&stem, ".src.rpm");
	if (!split_name_version_release(stem, &name, &version))
		return;
	if (str_contains(own, ":"))
		str_cut(own, ':', &epoch, &own);
	component->source_name = str_dup(arena, name);
	component->source_version = str_eq(version, own) ? NULL : str_dup(arena, version);
}

static void set_source(struct arena *arena, struct component *component, const struct purl *purl,
		       const struct component *stated)
{
	const char *upstream = pairs_get(&purl->qualifiers, "upstream");
	struct str name, version;

	if (stated->source_name) {
		component->source_name = arena_strdup(arena, stated->source_name);
		component->source_version = arena_strdup(arena, stated->source_version);
	} else if (upstream && ends_with(upstream, ".src.rpm")) {
		set_source_rpm(arena, component, upstream);
	} else if (upstream) {
		if (str_cut(str_from(upstream), '@', &name, &version))
			component->source_version = str_dup(arena, version);
		component->source_name = str_dup(arena, name);
	}
	if (component->source_name && !component->source_version)
		component->source_version = component->version;
}

/* A purl's "distro" is "debian-12", or only a code name. */
static void note_distribution(struct reading *reading, const struct purl *purl)
{
	const char *distro = pairs_get(&purl->qualifiers, "distro");
	struct inventory *inventory = reading->inventory;
	struct str name, release;

	if (!distro || inventory->os.name)
		return;
	if (!str_cut(str_from(distro), '-', &name, &release)) {
		release = name;
		name = str_from(purl->namespace);
	}
	inventory->os.name = str_dup(reading->arena, name);
	inventory->os.version = str_dup(reading->arena, release);
}

/* Completes @purl's version from the stated one. Returns it if it is a range, otherwise NULL. */
static const char *settle_version(struct arena *arena, struct purl *purl,
				  const struct component *stated)
{
	const struct package_type *type = package_type_named(purl->type);

	/* A download's or an image's version is a label, which may be any text. */
	if (type->has_no_advisories) {
		if (!purl->version && stated->version && *stated->version)
			purl->version = stated->version;
		return NULL;
	}
	struct stated_version version = stated_version_parse(arena, type, purl->version);

	if (!version.text)
		version = stated_version_parse(arena, type, stated->version);
	if (!version.text && stated->version_range)
		version =
			(struct stated_version){ .text = stated->version_range, .is_range = true };
	purl->version = version.text;
	return version.is_range ? version.text : NULL;
}

void reading_reserve(struct reading *reading, const cJSON *packages)
{
	size_t count = 1; /* for the document's own subject */

	json_each (package, packages)
		count += json_text(package, "name") != NULL;
	vec_reserve(reading->arena, &reading->inventory->components, count);
}

void reading_add(struct reading *reading, const char *id, const struct component *stated)
{
	struct arena *arena = reading->arena;
	AUTO(arena) scratch = { 0 };
	struct purl purl = purl_parts(&scratch, stated->purl);

	if (!purl.type)
		purl = (struct purl){ .type = stated->ecosystem ?: UNKNOWN_ECOSYSTEM,
				      .name = stated->name };
	if (streq(purl.type, "alpine")) /* as syft once called it */
		purl.type = "apk";
	const char *range = settle_version(&scratch, &purl, stated);
	struct component component = {
		.ecosystem = arena_strdup(arena, purl.type),
		.name = arena_strdup(arena, purl_package_name(&scratch, &purl)),
		.version = range ? NULL : full_version(arena, &purl),
		.version_range = arena_strdup(arena, range),
		.purl = purl_format(arena, &purl),
		.supplier = arena_strdup(arena, stated->supplier),
		.homepage = arena_strdup(arena, stated->homepage),
		.summary = arena_strdup(arena, stated->summary),
		.license = license_expression(arena, str_from(stated->license)),
		.artifact = stated->artifact,
		.origin = stated->origin,
		.found_at = arena_strdup(arena, stated->found_at),
		.size = stated->size,
		.other_hash = arena_strdup(arena, stated->other_hash),
	};

	set_source(arena, &component, &purl, stated);
	note_distribution(reading, &purl);
	if (id)
		map_put(&reading->scratch, &reading->places, id,
			arena_copy(&reading->scratch, &reading->inventory->components.len,
				   sizeof(size_t)));
	vec_push(arena, &reading->inventory->components, component);
}

void reading_set_root(struct reading *reading, const char *id, const struct component *stated)
{
	struct inventory *inventory = reading->inventory;
	const struct purl purl = purl_parts(reading->arena, stated->purl);

	reading->root = id;
	inventory->name = arena_strdup(reading->arena, stated->name);
	inventory->version = arena_strdup(reading->arena, stated->version);
	inventory->digest = stated->artifact.digest;
	inventory->size = stated->size;
	inventory->architecture = pairs_get(&purl.qualifiers, "arch");
	if (!digest_is_set(&inventory->digest))
		digest_parse_name(str_from(purl.version), &inventory->digest);
}

void reading_add_gap(struct reading *reading, struct str text)
{
	vec_push(reading->arena, &reading->inventory->gaps, gap_parse(reading->arena, text));
}

void reading_note_partial(struct reading *reading, const char *reason)
{
	vec_push(reading->arena, &reading->inventory->gaps,
		 { .ecosystem = UNKNOWN_ECOSYSTEM,
		   .path = "the SBOM",
		   .reason = arena_strdup(reading->arena, reason) });
}

void reading_set_os(struct reading *reading, const struct component *stated)
{
	struct linux_distribution *os = &reading->inventory->os;

	/* Packages whose purls name no release would be matched against the wrong one. */
	if (reading->has_os &&
	    (!streq(os->name, stated->name) || !streq(os->version, stated->version)))
		reading->has_other_os = true;
	reading->has_os = true;
	os->name = arena_strdup(reading->arena, stated->name);
	os->version = arena_strdup(reading->arena, stated->version);
}

void reading_set_tool(struct reading *reading, const char *name)
{
	struct str rest = str_trim(str_from(name));

	if (rest.len && !reading->inventory->tool)
		reading->inventory->tool = lowercase(reading->arena, str_take_until(&rest, "- "));
}

static struct component *find(const struct reading *reading, const char *id)
{
	const size_t *place = id ? map_get(&reading->places, id) : NULL;

	return place ? &reading->inventory->components.items[*place] : NULL;
}

void reading_link(struct reading *reading, const char *from, const char *to)
{
	struct component *needer = find(reading, from), *needed = find(reading, to);

	if (needed && needer)
		strings_push(reading->arena, &needer->depends_on, needed->purl);
	if (needed && from && streq(from, reading->root))
		needed->requested = true;
}

void reading_define(struct reading *reading, const char *id)
{
	if (id)
		map_add(&reading->scratch, &reading->defined, id);
}

void reading_expect(struct reading *reading, const char *id)
{
	if (id && !map_get(&reading->defined, id))
		strings_push(&reading->scratch, &reading->missing, id);
}

void reading_finish(struct reading *reading, const cJSON *list)
{
	const struct inventory *inventory = reading->inventory;
	struct arena *scratch = &reading->scratch;
	bool says_none =
		streq(inventory->tool, "imgbuild") || (cJSON_IsArray(list) && !json_first(list));

	strings_sort_unique(&reading->missing);
	if (reading->missing.len)
		reading_note_partial(
			reading,
			arena_printf(scratch, "it refers to %s that it does not hold, such as %.*s",
				     count_of(scratch, reading->missing.len, "element"),
				     MAX_SHOWN_ID_LEN, reading->missing.items[0]));
	if (reading->has_other_os)
		reading_note_partial(reading, "it names several operating systems");
	if (!inventory->components.len && !says_none)
		reading_note_partial(reading, "it has no list of packages");
}

bool reading_is_package_purl(const char *text)
{
	AUTO(arena) scratch = { 0 };
	const char *type = purl_parts(&scratch, text).type;

	return type && !package_type_named(type)->has_no_advisories;
}

void reading_note_hash(struct reading *reading, struct component *component, const char *algorithm,
		       const char *hex)
{
	struct arena *scratch = &reading->scratch;
	struct str bits = str_from(algorithm);
	const char *family = lowercase(scratch, str_take(&bits, LETTERS));

	str_eat_prefix(&bits, "-");
	const char *value = lowercase(scratch, str_from(hex));

	if (!*value)
		return;
	if (streq(family, "sha") && str_is(bits, "256")) {
		digest_parse_hex(str_from(value), &component->artifact.digest);
		return;
	}
	const char *hash = arena_printf(scratch, "%s%.*s:%s", family, STR_ARG(bits), value);

	if (strlen(hash) > str_from(component->other_hash).len) /* the longer is the stronger */
		component->other_hash = hash;
}

uint64_t reading_size(const char *digits)
{
	uint64_t size;

	return str_to_uint(str_from(digits), 10, &size) && size <= LARGEST_SIZE ? size : 0;
}
