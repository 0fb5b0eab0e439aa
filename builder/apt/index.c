#include "builder/apt/index.h"

#include "base/file.h"
#include "builder/apt/deb822.h"
#include "builder/apt/release.h"

#define MAX_INDEX_SIZE GIB
#define MAX_STANZA_SIZE (16 * MIB)

/* Parses an index as it is decompressed, so that its text is never held whole. */
struct index_reader {
	struct arena *arena;
	struct deb_package template; /* what the suite says of all its packages */
	const char *architecture;
	struct deb_packages *packages;
	struct buf pending;
};

static void index_reader_release(struct index_reader *reader)
{
	buf_release(&reader->pending);
}

static bool read_stanzas(struct index_reader *reader, struct str text, struct error *err)
{
	for (struct str stanza; deb822_next_stanza(&text, &stanza);) {
		struct deb_package *package =
			arena_copy(reader->arena, &reader->template, sizeof(*package));

		if (!deb_package_parse(reader->arena, stanza, package, err))
			return false;
		if (!package->path || !digest_is_set(&package->file.digest))
			return fail(err, FAULT_REJECTED,
				    "package \"%s\" has no file name or no SHA256", package->name);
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
	       fail(err, FAULT_INPUT, "one package's entry is too long");
}

static bool fetch_index(struct arena *arena, const struct fetcher *fetcher,
			const struct apt_source *source, const struct release *release,
			const char *stem, struct fetched *out, struct error *err)
{
	static const char *const endings[] = { ".xz", ".zst", ".gz", ".bz2", "" };

	for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
		const char *name = arena_printf(arena, "%s%s", stem, endings[i]);
		struct fetch wanted = { source->mirror,
					arena_printf(arena, "dists/%s/%s", source->suite, name) };

		if (release_find(release, name, &wanted.expected))
			return fetch(arena, fetcher, &wanted, out, err);
	}
	fail(err, FAULT_INPUT, "the suite \"%s\" has no %s", source->suite, stem);
	return fail_hint(err, "check \"components\" and \"platforms\"");
}

static bool load_component(struct index_reader *reader, const struct fetcher *fetcher,
			   const struct apt_source *source, const struct release *release,
			   const char *component, struct error *err)
{
	const char *stem = arena_printf(reader->arena, "%s/binary-%s/Packages", component,
					reader->architecture);
	struct fetched fetched;
	AUTO_FD fd = -1;

	report(fetcher->reporter, REPORT_PROGRESS, "reading %s/%s", source->suite, stem);
	if (!fetch_index(reader->arena, fetcher, source, release, stem, &fetched, err) ||
	    !store_open_blob(fetcher->store, &fetched.blob.digest, &fd, err))
		return false;
	buf_truncate(&reader->pending, 0);
	return (decompress((struct extent){ fd, 0, fetched.blob.size }, MAX_INDEX_SIZE,
			   (struct sink){ feed, reader }, err) &&
		read_stanzas(reader, buf_str(&reader->pending), err)) ||
	       fail_within(err, "mirror \"%s\": %s/%s", source->mirror, source->suite, stem);
}

bool apt_index_load(struct arena *arena, const struct fetcher *fetcher,
		    const struct apt_config *config, const struct platform *platform,
		    struct apt_index *out, struct error *err)
{
	AUTO(index_reader) reader = { arena, .architecture = platform->architecture,
				      .packages = &out->packages };

	*out = (struct apt_index){ 0 };
	vec_each (source, &config->sources) {
		struct release release;

		if (!release_fetch(arena, fetcher, source, &release, err))
			return false;
		if (source == config->sources.items)
			out->date = release.date;
		reader.template = (struct deb_package){ .mirror = source->mirror,
							.suite = source->suite,
							.is_last_resort = release.is_last_resort,
							.is_security = source->is_security };
		vec_each (component, &source->components)
			if (!load_component(&reader, fetcher, source, &release, *component, err))
				return false;
	}
	return true;
}
