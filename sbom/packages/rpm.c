/* The packages of Red Hat, SUSE and the other distributions that use RPM. */
#include "sbom/versions/rpm.h"
#include "base/text/path.h"
#include "sbom/licenses/license.h"
#include "sbom/metadata/rpm_database.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"

/* NAME-VERSION-RELEASE.ARCHITECTURE.rpm */
static bool recognize(struct arena *arena UNUSED, const char *path, struct artifact_name *out)
{
	struct str stem;

	if (!file_stem(path, ".rpm", &stem) || !take_last_field(&stem, '.').len)
		return false;
	return split_name_version_release(stem, &out->name, &out->version);
}

/* As others write it: with the epoch as a qualifier, and the source package as its file. */
static const char *package_purl(const struct package_file *file, const struct rpm_header *header,
				const char *version)
{
	struct arena *arena = file->scratch;
	const char *os = file->search->found->os.name;
	uint32_t epoch = rpm_header_number(header, RPM_EPOCH);
	struct purl purl = {
		.type = "rpm",
		.namespace = streq(os, "rhel") ? "redhat"
			     : os	       ? lowercase(arena, str_from(os))
					       : NULL,
		.name = rpm_header_text(arena, header, RPM_NAME) ?: "",
		.version = version,
		.qualifiers = search_qualifiers(file->search,
						rpm_header_text(arena, header, RPM_ARCHITECTURE)),
	};

	if (epoch)
		strings_pushf(arena, &purl.qualifiers, "epoch=%u", epoch);
	strings_pushf(arena, &purl.qualifiers, "rpmmod=%s",
		      rpm_header_text(arena, header, RPM_MODULARITY_LABEL) ?: "");
	strings_pushf(arena, &purl.qualifiers, "upstream=%s",
		      rpm_header_text(arena, header, RPM_SOURCE_RPM) ?: "");
	return purl_format(file->search->arena, &purl);
}

static void add_package(const struct package_file *file, const struct rpm_header *header)
{
	struct arena *arena = file->search->arena;
	const char *version = rpm_header_text(file->scratch, header, RPM_VERSION);
	const char *release = rpm_header_text(file->scratch, header, RPM_RELEASE);
	const char *plain =
		version && release ? arena_printf(arena, "%s-%s", version, release) : NULL;
	uint32_t epoch = rpm_header_number(header, RPM_EPOCH);
	struct component component = {
		.name = rpm_header_text(arena, header, RPM_NAME),
		.version = plain && epoch ? arena_printf(arena, "%u:%s", epoch, plain) : plain,
		.purl = package_purl(file, header, plain),
		.supplier = rpm_header_text(arena, header, RPM_VENDOR),
		.homepage = rpm_header_text(arena, header, RPM_URL),
		.summary = rpm_header_text(arena, header, RPM_SUMMARY),
		.license = license_expression(
			arena, str_from(rpm_header_text(file->scratch, header, RPM_LICENSE))),
	};
	struct artifact_name source;

	if (streq(component.name, "gpg-pubkey")) /* a trusted key, kept as if it were a package */
		return;
	if (recognize(arena, rpm_header_text(file->scratch, header, RPM_SOURCE_RPM) ?: "",
		      &source)) {
		component.source_name = str_dup(arena, source.name);
		/* The file's name has no epoch. */
		component.source_version = str_is(source.version, plain ?: "")
						   ? component.version
						   : str_dup(arena, source.version);
	}
	search_add(file, component);
}

static bool lists_os_release(const struct rpm_header *header)
{
	AUTO(arena) scratch = { 0 };
	struct strings paths = rpm_header_paths(&scratch, header);

	return strings_contain(&paths, "/etc/os-release") ||
	       strings_contain(&paths, "/usr/lib/os-release");
}

/* The distribution's own packages have the vendor of the one that holds os-release. */
static void note_files(const struct package_file *file, const struct rpm_headers *headers)
{
	const char *vendor = NULL;

	vec_each (header, headers)
		if (!vendor && lists_os_release(header))
			vendor = rpm_header_text(file->scratch, header, RPM_VENDOR);
	vec_each (header, headers) {
		AUTO(arena) scratch = { 0 };

		if (!vendor || !streq(rpm_header_text(&scratch, header, RPM_VENDOR), vendor))
			continue;
		struct strings paths = rpm_header_paths(&scratch, header);

		vec_each (path, &paths)
			search_note_owned(file->search, *path);
	}
}

static bool read_database(const struct package_file *file, struct error *err)
{
	struct package_search *search = file->search;
	const struct tree_entry *log =
		tree_follow(search->tree, arena_printf(file->scratch, "%s-wal", file->entry->path));
	struct rpm_headers headers = { 0 };
	bool is_whole = rpm_database_read(file->scratch, search->store, file->entry,
					  log && S_ISREG(log->mode) ? log : NULL, &headers, err);

	vec_each (header, &headers)
		add_package(file, header);
	if (search->wants_owners)
		note_files(file, &headers);
	return is_whole;
}

static bool refuse_database(const struct package_file *file, struct error *err)
{
	return fail(err, FAULT_INPUT, "imgbuild reads RPM's database only as SQLite, not as %s",
		    ends_with(file->entry->path, ".db") ? "ndb" : "Berkeley DB");
}

static bool find(struct package_search *search, struct error *err)
{
	const struct strings folders =
		STRINGS("/var/lib/rpm", "/usr/lib/sysimage/rpm", "/usr/share/rpm");
	static const struct {
		const char *name;
		package_reader *read;
	} kinds[] = { { "rpmdb.sqlite", read_database },
		      { "Packages.db", refuse_database },
		      { "Packages", refuse_database } };

	vec_each (folder, &folders) {
		for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
			const struct tree_entry *entry = search_take_database(
				search, path_join(&search->scratch, *folder, kinds[i].name));

			if (!search_read(search, "rpm", entry, kinds[i].read, err))
				return false;
		}
	}
	return true;
}

const struct package_type rpm_type = {
	.name = "rpm",
	.namespace = NAMESPACE_IS_VENDOR,
	.compare_versions = rpm_version_compare,
	.versions_are_values = true,
	.recognize = recognize,
	.find = find,
};
