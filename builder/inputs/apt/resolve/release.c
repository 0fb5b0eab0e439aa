#include "builder/inputs/apt/resolve/release.h"

#include "base/text/path.h"
#include "base/text/units.h"
#include "builder/inputs/apt/resolve/signature.h"
#include "sbom/metadata/deb822.h"

#include <time.h>

#define DEBIAN_KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"
#define MAX_RELEASE_SIZE (16 * MIB)

static bool read_date(struct arena *arena, const struct release *release, const char *field,
		      int64_t *out, struct error *err)
{
	const char *text = deb822_unfold(arena, deb822_get(release->text, field));

	return !text || time_parse_rfc2822(text, out) ||
	       fail(err, FAULT_INPUT, "cannot read its %s, \"%s\"", field, text);
}

bool release_is_flat(const struct apt_source *source)
{
	return ends_with(source->suite, "/");
}

/* Of a nested suite such as "bookworm/updates", repositories name the whole or the first part. */
static bool names_suite(struct str name, const char *wanted)
{
	return name.len && strncmp(wanted, name.ptr, name.len) == 0 &&
	       (!wanted[name.len] || wanted[name.len] == '/');
}

/*
 * apt only warns of another suite, and many vendors' files name one. But a distribution's key signs
 * every release, so there a mirror could pass an old one off as ours.
 */
static bool check_suite(struct reporter *reporter, const struct mirror *mirror,
			const struct release *release, const struct apt_source *source,
			struct error *err)
{
	const struct str suite = deb822_get(release->text, "Suite"),
			 codename = deb822_get(release->text, "Codename"),
			 origin = deb822_get(release->text, "Origin"),
			 named = codename.len ? codename : suite;

	if (release_is_flat(source) || !named.len || names_suite(suite, source->suite) ||
	    names_suite(codename, source->suite))
		return true;
	if (!mirror->keyring || source->is_security || str_contains(origin, "Debian") ||
	    str_contains(origin, "Ubuntu"))
		return fail(err, FAULT_REJECTED, "it is for \"%.*s\"", STR_ARG(named));
	report(reporter, REPORT_WARNING,
	       "mirror \"%s\": the Release file of \"%s\" says that it is for \"%.*s\"",
	       mirror->name, source->suite, STR_ARG(named));
	return true;
}

static bool check_hashes(const struct release *release, struct error *err)
{
	if (deb822_get(release->text, "SHA256").len || deb822_get(release->text, "SHA512").len)
		return true;
	fail(err, FAULT_REJECTED, "it has no SHA256 or SHA512 list, and weak hashes prove nothing");
	return fail_hint(err, "ask the repository's owner to publish SHA256");
}

static bool check_release(struct arena *arena, struct reporter *reporter,
			  const struct mirror *mirror, const struct apt_source *source,
			  struct release *release, struct error *err)
{
	int64_t valid_until = INT64_MAX;
	AUTO(error) unreadable = { 0 };

	if (!check_suite(reporter, mirror, release, source, err) || !check_hashes(release, err) ||
	    !read_date(arena, release, "Valid-Until", &valid_until, err))
		return false;
	if (!read_date(arena, release, "Date", &release->date, &unreadable)) {
		release->date = 0;
		report(reporter, REPORT_WARNING, "mirror \"%s\": the Release file of \"%s\": %s",
		       mirror->name, source->suite, unreadable.message);
	}
	release->is_last_resort = str_is(deb822_get(release->text, "NotAutomatic"), "yes");
	if (!mirror->check_valid_until || time(NULL) <= valid_until)
		return true;
	fail(err, FAULT_REJECTED, "it expired on %s", time_format(valid_until).text);
	return fail_hint(err, "the mirror is out of date or the clock is wrong; for a snapshot, "
			      "set check_valid_until = false in the mirrors file");
}

struct signed_file {
	const char *path;
	struct str text, signature; /* the text is unset if the mirror has no such file */
};

/* Leaves @out unset if there is none. */
static bool read_file(struct arena *arena, const struct fetcher *fetcher, struct fetch wanted,
		      const char *path, struct str *out, struct error *err)
{
	struct fetched fetched;

	wanted.path = path;
	*out = (struct str){ 0 };
	return fetch(arena, fetcher, &wanted, &fetched, err) &&
	       (!digest_is_set(&fetched.blob.digest) ||
		store_read(arena, fetcher->store, &fetched.blob.digest, MAX_RELEASE_SIZE, out,
			   err));
}

static bool read_inline(struct arena *arena, const struct fetcher *fetcher, struct fetch wanted,
			const char *folder, struct signed_file *out, struct error *err)
{
	struct str message;

	*out = (struct signed_file){ arena_printf(arena, "%sInRelease", folder) };
	if (!read_file(arena, fetcher, wanted, out->path, &message, err))
		return false;
	return !message.ptr ||
	       signature_split_cleartext(arena, message, &out->text, &out->signature, err) ||
	       fail_within(err, "mirror \"%s\": %s", wanted.mirror, out->path);
}

static bool read_detached(struct arena *arena, const struct fetcher *fetcher, struct fetch wanted,
			  const char *folder, struct signed_file *out, struct error *err)
{
	*out = (struct signed_file){ arena_printf(arena, "%sRelease", folder) };
	if (!read_file(arena, fetcher, wanted, out->path, &out->text, err))
		return false;
	if (!out->text.ptr)
		return true;
	return read_file(arena, fetcher, wanted, arena_printf(arena, "%s.gpg", out->path),
			 &out->signature, err) &&
	       (out->signature.ptr ||
		fail(err, FAULT_REJECTED, "mirror \"%s\": %s is not signed: it has no Release.gpg",
		     wanted.mirror, out->path));
}

static bool read_signed(struct arena *arena, const struct fetcher *fetcher,
			const struct mirror *mirror, size_t first_url, const char *folder,
			struct signed_file *out, struct error *err)
{
	const struct fetch wanted = { mirror->name, .optional = true, .max_size = MAX_RELEASE_SIZE,
				      .first_url = first_url };
	AUTO(error) ignored = { 0 };

	if (read_inline(arena, fetcher, wanted, folder, out, err))
		return out->text.ptr || read_detached(arena, fetcher, wanted, folder, out, err);

	/* A bucket answers 403 for a missing file, and a dead URL hides that the others lack it. */
	if (err->fault != FAULT_UNAVAILABLE ||
	    (!streq(err->reason, REASON_FORBIDDEN) && mirror->urls.len == 1) ||
	    !read_detached(arena, fetcher, wanted, folder, out, &ignored) || !out->text.ptr)
		return false;
	error_release(err);
	return true;
}

static const char *suite_folder(struct arena *arena, const struct apt_source *source)
{
	const char *folder = source->suite;

	if (!release_is_flat(source))
		return arena_printf(arena, "dists/%s/", folder);
	return folder + (starts_with(folder, "./") ? 2 : starts_with(folder, "/"));
}

bool release_fetch(struct arena *arena, const struct fetcher *fetcher,
		   const struct apt_source *source, size_t first_url, struct release *out,
		   struct error *err)
{
	const struct mirror *mirror;
	struct signed_file file;

	*out = (struct release){ .folder = suite_folder(arena, source) };
	if (!mirrors_find(fetcher->mirrors, source->mirror, &mirror, err) ||
	    !read_signed(arena, fetcher, mirror, first_url, out->folder, &file, err))
		return false;
	if (!file.text.ptr) {
		fail(err, FAULT_INPUT, "the mirror \"%s\" has no suite \"%s\"", source->mirror,
		     source->suite);
		return fail_hint(
			err,
			source->is_implied
				? "if this release has no such suite, set updates = false in [apt]"
				: "check the suite's name and the mirror's URL");
	}
	out->text = file.text;
	return (signature_verify(fetcher->store, mirror->keyring ?: DEBIAN_KEYRING, file.text,
				 file.signature, err) &&
		check_release(arena, fetcher->reporter, mirror, source, out, err)) ||
	       fail_within(err, "mirror \"%s\": %s", source->mirror, file.path);
}

const char *release_distribution(struct arena *arena, const struct release *release)
{
	struct str origin = deb822_get(release->text, "Origin");
	struct str version = deb822_get(release->text, "Version");
	bool is_debian = str_is(origin, "Debian");

	if (!is_debian && !str_is(origin, "Ubuntu"))
		return NULL;
	if (!version.len) /* testing has no number yet */
		version = deb822_get(release->text, "Codename");
	/* Debian's second number is the point release. */
	version = str_take(&version, is_debian ? LOWERCASE DIGITS : LOWERCASE DIGITS ".");
	return version.len
		       ? arena_printf(arena, "%s-%.*s", lowercase(arena, origin), STR_ARG(version))
		       : NULL;
}

static bool find_listed(struct str list, const char *wanted, struct str *hash, uint64_t *size)
{
	for (struct str digits, name; str_next_word(&list, hash) && str_next_word(&list, &digits) &&
				      str_next_word(&list, &name);) {
		str_eat_prefix(&name, "./");
		if (str_is(name, wanted))
			return str_to_uint(digits, 10, size);
	}
	return false;
}

bool release_find(struct arena *arena, const struct release *release, const char *name,
		  struct fetch *out)
{
	struct blob *expected = &out->expected;
	struct str sha256, sha512;
	bool has_sha256 =
		find_listed(deb822_get(release->text, "SHA256"), name, &sha256, &expected->size) &&
		digest_parse_hex(sha256, &expected->digest) && digest_is_set(&expected->digest);

	if (!has_sha256) {
		if (!find_listed(deb822_get(release->text, "SHA512"), name, &sha512,
				 &expected->size))
			return false;
		expected->digest = (struct digest){ 0 };
		out->sha512 = lowercase(arena, sha512);
	}
	out->path = arena_printf(arena, "%s%s", release->folder, name);

	/* Under its hash, an index outlives the sync that replaces it under its name. */
	if (str_is(deb822_get(release->text, "Acquire-By-Hash"), "yes")) {
		out->second_path = out->path;
		out->path = arena_printf(arena, "%.*sby-hash/%s/%s",
					 (int)(path_name(out->path) - out->path), out->path,
					 has_sha256 ? "SHA256" : "SHA512",
					 has_sha256 ? str_dup(arena, sha256) : out->sha512);
	}
	return true;
}
