#include "builder/inputs/apt/resolve/index.h"

#include "base/io/file.h"
#include "base/text/units.h"
#include "builder/inputs/apt/resolve/release.h"
#include "sbom/metadata/deb822.h"

#define MAX_INDEX_SIZE GIB
#define MAX_STANZA_SIZE (16 * MIB)
#define MAX_PACKAGES 1000000

/* Parses an index as it is decompressed, so that its text is never held whole. */
struct index_reader {
	struct arena *arena;
	struct deb_package template; /* what the suite says of all its packages */
	const char *architecture;
	bool reads_recommends;
	struct deb_packages *packages;
	size_t count; /* of any architecture */
	struct buf pending;
};

static void index_reader_release(struct index_reader *reader)
{
	buf_release(&reader->pending);
}

static bool read_stanzas(struct index_reader *reader, struct str text, struct error *err)
{
	for (struct str stanza; deb822_next_stanza(&text, &stanza);) {
		if (++reader->count > MAX_PACKAGES)
			return fail(err, FAULT_INPUT, "the suites list more than %d packages",
				    MAX_PACKAGES);
		struct deb_package *package =
			arena_copy(reader->arena, &reader->template, sizeof(*package));

		if (!deb_package_parse(reader->arena, stanza, package, err))
			return false;
		if (!package->path)
			return fail(err, FAULT_INPUT, "package \"%s\" has no Filename",
				    package->name);
		if (reader->reads_recommends)
			package->recommends =
				deb822_unfold(reader->arena, deb822_get(stanza, "Recommends"));
		if (!digest_is_set(&package->file.digest))
			package->sha512 =
				deb822_unfold(reader->arena, deb822_get(stanza, "SHA512"));
		if (streq(package->architecture, reader->architecture) ||
		    streq(package->architecture, "all"))
			vec_push(reader->arena, reader->packages, package);
	}
	return true;
}

static bool feed(void *context, const void *bytes, size_t len, struct error *err)
{
	struct index_reader *reader = context;
	struct buf *pending = &reader->pending;
	size_t seen = pending->len;

	buf_append(pending, bytes, len);
	for (size_t end = pending->len; end > seen && end > 1; end--) {
		if (pending->data[end - 1] != '\n' || pending->data[end - 2] != '\n')
			continue;
		if (!read_stanzas(reader, (struct str){ pending->data, end }, err))
			return false;
		memmove(pending->data, pending->data + end, pending->len - end);
		buf_truncate(pending, pending->len - end);
		break;
	}
	return pending->len <= MAX_STANZA_SIZE ||
	       fail(err, FAULT_INPUT, "one package's entry is larger than the limit of %s",
		    size_format(MAX_STANZA_SIZE).text);
}

struct index_file {
	const char *name;
	struct blob blob;
};

/* A Release file with the indexes that it vouches for, all in the store. */
struct suite {
	struct arena *arena;
	const struct fetcher *fetcher;
	const struct apt_source *source;
	const char *architecture;
	struct release release;
	VEC(struct index_file) indexes;
	bool is_inconsistent; /* the Release file was good, but an index did not match it */
};

static bool fail_inconsistent(struct suite *suite, struct error *err)
{
	suite->is_inconsistent = true;
	return err->hint
		       ? false
		       : fail_hint(err, "the index is not the one that the Release file signs; if "
					"the mirror is being updated, try again in a few minutes");
}

/* Release files list forms that the mirror need not have, so each is tried, smallest first. */
static bool fetch_index(struct suite *suite, const char *stem, struct error *err)
{
	static const char *const endings[] = { ".xz", ".zst", ".lzma", ".bz2", ".gz", ".lz4", "" };
	struct arena *arena = suite->arena;
	bool is_listed = false;

	for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
		const char *name = arena_printf(arena, "%s%s", stem, endings[i]);
		struct fetch wanted = { suite->source->mirror, .optional = true };
		struct fetched fetched;

		if (!release_find(arena, &suite->release, name, &wanted))
			continue;
		is_listed = true;
		if (!fetch(arena, suite->fetcher, &wanted, &fetched, err))
			return err->fault == FAULT_REJECTED && fail_inconsistent(suite, err);
		if (digest_is_set(&fetched.blob.digest)) {
			vec_push(arena, &suite->indexes, { name, fetched.blob });
			return true;
		}
	}
	if (!is_listed)
		return true;
	fail(err, FAULT_UNAVAILABLE, "mirror \"%s\": %s%s: not found", suite->source->mirror,
	     suite->release.folder, stem);
	return fail_inconsistent(suite, err);
}

/* Otherwise each architecture's index repeats those packages, and apt reads only that. */
static bool has_index_for_all(const struct release *release)
{
	struct str architectures = deb822_get(release->text, "Architectures");
	bool offers_all = !architectures.len;

	for (struct str word; str_next_word(&architectures, &word);)
		offers_all |= str_is(word, "all");
	return offers_all && !deb822_get(release->text, "No-Support-for-Architecture-all").len;
}

static bool fetch_component(struct suite *suite, const char *component, struct error *err)
{
	const char *stem = component ? arena_printf(suite->arena, "%s/binary-%s/Packages",
						    component, suite->architecture)
				     : "Packages";
	size_t before = suite->indexes.len;

	if (!fetch_index(suite, stem, err))
		return false;
	if (component && has_index_for_all(&suite->release) &&
	    !fetch_index(suite, arena_printf(suite->arena, "%s/binary-all/Packages", component),
			 err))
		return false;
	if (suite->indexes.len > before)
		return true;
	fail(err, FAULT_INPUT, "the suite \"%s\" has no %s", suite->source->suite, stem);
	return fail_hint(err, "check \"components\" and \"platforms\"");
}

static bool fetch_suite_from(struct suite *suite, size_t first_url, struct error *err)
{
	suite->indexes.len = 0;
	suite->is_inconsistent = false;
	if (!release_fetch(suite->arena, suite->fetcher, suite->source, first_url, &suite->release,
			   err))
		return false;
	if (release_is_flat(suite->source))
		return fetch_component(suite, NULL, err);
	vec_each (component, &suite->source->components)
		if (!fetch_component(suite, *component, err))
			return false;
	return true;
}

/*
 * A mirror that is being updated serves files of two generations, and a neglected one an expired
 * Release file. So each URL's own gets its chance, and then the first's again, which may be new.
 */
static bool fetch_suite(struct suite *suite, struct error *err)
{
	const struct mirror *mirror;

	if (!mirrors_find(suite->fetcher->mirrors, suite->source->mirror, &mirror, err))
		return false;
	if (fetch_suite_from(suite, 0, err))
		return true;
	if (err->fault != FAULT_REJECTED && !suite->is_inconsistent)
		return false;
	for (size_t next = 1; next < mirror->urls.len + (mirror->retries > 0); next++) {
		AUTO(error) again = { 0 };

		if (!fetch_suite_from(suite, next % mirror->urls.len, &again))
			continue;
		report(suite->fetcher->reporter, REPORT_WARNING, "%s; a later try succeeded",
		       err->message);
		error_release(err);
		return true;
	}
	return false;
}

static bool read_index(struct index_reader *reader, const struct suite *suite,
		       const struct index_file *file, struct error *err)
{
	const char *path = arena_printf(suite->arena, "%s%s", suite->release.folder, file->name);
	AUTO_FD fd = -1;

	report(suite->fetcher->reporter, REPORT_PROGRESS, "reading %s", path);
	if (!store_open_blob(suite->fetcher->store, &file->blob.digest, &fd, err))
		return false;
	buf_truncate(&reader->pending, 0);
	return (decompress((struct extent){ fd, 0, file->blob.size }, MAX_INDEX_SIZE,
			   (struct sink){ feed, reader }, err) &&
		read_stanzas(reader, buf_str(&reader->pending), err)) ||
	       fail_within(err, "mirror \"%s\": %s", suite->source->mirror, path);
}

bool apt_index_load(struct arena *arena, const struct fetcher *fetcher,
		    const struct apt_config *config, const struct platform *platform,
		    struct apt_index *out, struct error *err)
{
	AUTO(index_reader) reader = { arena, .architecture = platform->architecture,
				      .reads_recommends = config->recommends,
				      .packages = &out->packages };

	*out = (struct apt_index){ 0 };
	vec_each (source, &config->sources) {
		struct suite suite = { arena, fetcher, source, platform->architecture };

		if (!fetch_suite(&suite, err))
			return false;
		if (source == config->sources.items) {
			out->date = suite.release.date;
			out->distribution = release_distribution(arena, &suite.release);
		}
		reader.template = (struct deb_package){
			.mirror = source->mirror,
			.suite = source->suite,
			.is_last_resort = suite.release.is_last_resort,
			.is_security = source->is_security,
		};
		vec_each (file, &suite.indexes)
			if (!read_index(&reader, &suite, file, err))
				return false;
	}
	return true;
}

bool apt_index_complete(const struct fetcher *fetcher, struct deb_package *package,
			struct error *err)
{
	const struct fetch wanted = { package->mirror, package->path, .expected = package->file,
				      .sha512 = package->sha512 };
	AUTO(arena) scratch = { 0 };
	struct fetched fetched;

	if (digest_is_set(&package->file.digest))
		return true;
	if (!package->sha512)
		return fail(
			err, FAULT_REJECTED,
			"mirror \"%s\": package \"%s\" has no SHA256 or SHA512, and weak hashes "
			"prove nothing",
			package->mirror, package->name);
	if (!fetch(&scratch, fetcher, &wanted, &fetched, err))
		return fail_within(err, "package \"%s\" %s", package->name, package->version);
	package->file = fetched.blob;
	return true;
}
