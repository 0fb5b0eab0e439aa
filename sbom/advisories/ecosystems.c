#include "sbom/advisories/ecosystems.h"

#include "sbom/packages/table.h"

#define SUSE_MODULE "Linux Enterprise Module for "

enum release_style {
	ROLLING,
	MAJOR,	      /* "9" of 9.4 */
	MINOR,	      /* "22.04" of 22.04.3 */
	SERVICE_PACK, /* "15.5" of "15 SP5", and "16" of 16.0 */
	AS_GIVEN,
};

/* The names are from the OSV schema, and their spellings from the published records. */
static const struct distribution {
	const char *name, *type;
	const char *ids; /* in os-release and in other tools' purls */
	enum release_style style;
	const char *product;	   /* what stands before the release in a record */
	const char *other_product; /* or in its place, in records that apply as well */
	bool names_binaries;
} distributions[] = {
	{ "Debian", "deb", "debian", MAJOR },
	{ "Echo", "deb", "echo", ROLLING },
	/* What only Ubuntu Pro mends is still a fault of that release. */
	{ "Ubuntu", "deb", "ubuntu", MINOR, .other_product = "Pro:" },

	{ "Alpaquita", "apk", "alpaquita", MAJOR },
	{ "Alpine", "apk", "alpine", MINOR, .product = "v" },
	{ "BellSoft Hardened Containers", "apk", "bellsoft-hardened-containers", MAJOR },
	{ "Chainguard", "apk", "chainguard", ROLLING, .names_binaries = true },
	{ "CleanStart", "apk", "cleanstart clnstrt", ROLLING, .names_binaries = true },
	{ "MinimOS", "apk", "minimos", ROLLING, .names_binaries = true },
	{ "Wolfi", "apk", "wolfi", ROLLING, .names_binaries = true },

	{ "AlmaLinux", "rpm", "almalinux alma", MAJOR, .names_binaries = true },
	{ "Azure Linux", "rpm", "azurelinux mariner cbl-mariner", MAJOR },
	{ "Mageia", "rpm", "mageia", MAJOR },
	{ "openEuler", "rpm", "openeuler", AS_GIVEN },
	{ "openSUSE", "rpm", "opensuse-leap opensuse.leap", MINOR, .product = "Leap " },
	{ "openSUSE", "rpm", "opensuse-tumbleweed opensuse.tumbleweed", ROLLING,
	  .product = "Tumbleweed" },
	{ "Photon OS", "rpm", "photon", MINOR, .names_binaries = true },
	{ "Red Hat", "rpm", "rhel redhat", MAJOR,
	  .product = "enterprise_linux:", .names_binaries = true },
	{ "Rocky Linux", "rpm", "rocky", MAJOR },
	{ "SUSE", "rpm", "sles", SERVICE_PACK, .product = "Linux Enterprise Server ",
	  .other_product = SUSE_MODULE },
	{ "SUSE", "rpm", "sle-micro sl-micro slem", MINOR, .product = "Linux Micro ",
	  .other_product = "Linux Enterprise Micro " },
};

static const struct distribution *const end = distributions + ARRAY_LEN(distributions);

static const struct distribution *distribution_with_id(const char *id, const char *type)
{
	for (const struct distribution *row = distributions; id && row < end; row++)
		for (struct str ids = str_from(row->ids), word; str_next_word(&ids, &word);)
			if (streq(row->type, type) && str_is_nocase(word, id))
				return row;
	return NULL;
}

static const struct distribution *distribution_of(const char *ecosystem)
{
	struct str rest = str_from(ecosystem), name = str_take_until(&rest, ":");

	for (const struct distribution *row = distributions; row < end; row++)
		if (str_is(name, row->name))
			return row;
	return NULL;
}

/* Takes the release from the front of @version. */
static const char *spell(struct arena *arena, const struct distribution *row, struct str *version)
{
	if (row->style == ROLLING)
		return row->product ? arena_printf(arena, "%s:%s", row->name, row->product)
				    : row->name;
	struct str major = str_take_until(version, row->style == AS_GIVEN ? "" : "./: -");
	struct str minor = str_from("");

	if (str_eat_prefix(version, ".") || str_eat_prefix(version, " SP"))
		minor = str_take(version, DIGITS);
	if (row->style == MAJOR || (row->style == SERVICE_PACK && str_is(minor, "0")))
		minor.len = 0;
	if (!major.len)
		return NULL;
	return arena_printf(arena, "%s:%s%.*s%s%.*s", row->name, row->product ?: "", STR_ARG(major),
			    minor.len ? "." : "", STR_ARG(minor));
}

const char *osv_name_of(const char *os_name, const char *type)
{
	const struct distribution *row = distribution_with_id(os_name, type);

	return row ? row->name : package_type_named(type)->osv_name;
}

const char *osv_ecosystem_of(struct arena *arena, const struct linux_distribution *os,
			     const char *type)
{
	const struct distribution *row = distribution_with_id(os->name, type);
	struct str version = str_from(os->version), rest = version;
	struct str word = str_take_until(&rest, "/-");

	if (!row)
		return package_type_named(type)->osv_name;
	/* A release may be given by its code name, and then even Ubuntu's as Debian's. */
	struct linux_distribution named;

	if (distribution_of_code_name(word, &named)) {
		const struct distribution *own = distribution_with_id(named.name, "deb");

		if (streq(row->name, "Debian") || row == own)
			return arena_printf(arena, "%s:%s", own->name, named.version);
	}
	str_eat_prefix(&version, row->product ?: "");
	return spell(arena, row, &version);
}

/* "15 SP5" of "Python 3 15 SP5". */
static struct str skip_module_name(struct str text)
{
	for (struct str rest = text, word; str_next_word(&rest, &word);)
		if (strchr(DIGITS, *word.ptr))
			text = str_from(word.ptr);
	return text;
}

/* NULL unless @release is one of this row's. */
static const char *fold_release(struct arena *arena, const struct distribution *row,
				struct str release)
{
	if (row->other_product && str_eat_prefix(&release, row->other_product)) {
		if (streq(row->other_product, SUSE_MODULE))
			release = skip_module_name(release);
	} else if (!str_eat_prefix(&release, row->product ?: "")) {
		return NULL;
	}
	const char *folded = spell(arena, row, &release);

	/* Red Hat adds a repository. Whatever else follows, such as FIPS, is another product. */
	if (!release.len || starts_with(release.ptr, "::") ||
	    strings_contain(&STRINGS(":LTS", "-LTSS", " NonFree"), release.ptr))
		return folded;
	return NULL;
}

const char *osv_ecosystem_fold(struct arena *arena, const char *ecosystem)
{
	struct str name, release;

	if (!str_cut(str_from(ecosystem), ':', &name, &release))
		return ecosystem;
	/* What follows a language's name is a repository's address, which no SBOM gives. */
	if (package_type_of_osv(ecosystem))
		return str_dup(arena, name);
	for (const struct distribution *row = distributions; row < end; row++) {
		const char *folded =
			str_is(name, row->name) ? fold_release(arena, row, release) : NULL;

		if (folded)
			return folded;
	}
	return ecosystem;
}

const char *osv_type_of(const char *ecosystem)
{
	const struct distribution *row = distribution_of(ecosystem);
	const struct package_type *type = package_type_of_osv(ecosystem);

	return row ? row->type : type ? type->name : NULL;
}

bool osv_needs_distribution(const char *type)
{
	for (const struct distribution *row = distributions; row < end; row++)
		if (streq(row->type, type))
			return true;
	return false;
}

bool osv_names_type(const char *word, const char *type)
{
	const char *language = package_type_named(type)->osv_name;

	for (const struct distribution *row = distributions; row < end; row++)
		if (streq(row->type, type) && str_is_nocase(str_from(word), row->name))
			return true;
	return language && str_is_nocase(str_from(word), language);
}

bool osv_names_binaries(const char *ecosystem)
{
	const struct distribution *row = distribution_of(ecosystem);

	return row && row->names_binaries;
}
