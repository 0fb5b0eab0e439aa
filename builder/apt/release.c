#include "builder/apt/release.h"

#include "base/units.h"
#include "builder/apt/deb822.h"
#include "builder/apt/signature.h"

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

/* The archive's key signs every suite, so a signature alone does not say that this is ours. */
static bool check_suite(const struct release *release, const char *wanted, struct error *err)
{
	struct str suite = deb822_get(release->text, "Suite"),
		   codename = deb822_get(release->text, "Codename");

	return str_is(suite, wanted) || str_is(codename, wanted) || (!suite.len && !codename.len) ||
	       fail(err, FAULT_REJECTED, "it is for \"%.*s\"",
		    STR_ARG(codename.len ? codename : suite));
}

static bool check_release(struct arena *arena, const struct mirror *mirror, const char *suite,
			  struct release *release, struct error *err)
{
	int64_t valid_until = INT64_MAX;

	if (!check_suite(release, suite, err) ||
	    !read_date(arena, release, "Date", &release->date, err) ||
	    !read_date(arena, release, "Valid-Until", &valid_until, err))
		return false;
	release->is_last_resort = str_is(deb822_get(release->text, "NotAutomatic"), "yes");
	if (!mirror->check_valid_until || time(NULL) <= valid_until)
		return true;
	fail(err, FAULT_REJECTED, "it expired on %s", time_format(valid_until).text);
	return fail_hint(err, "the mirror is out of date or the clock is wrong; for a snapshot, "
			      "set check_valid_until = false in the mirrors file");
}

bool release_fetch(struct arena *arena, const struct fetcher *fetcher,
		   const struct apt_source *source, struct release *out, struct error *err)
{
	const struct fetch wanted = { source->mirror,
				      arena_printf(arena, "dists/%s/InRelease", source->suite),
				      .optional = true };
	const struct mirror *mirror;
	struct str message, signature;
	struct fetched fetched;

	*out = (struct release){ 0 };
	if (!mirrors_find(fetcher->mirrors, source->mirror, &mirror, err) ||
	    !fetch(arena, fetcher, &wanted, &fetched, err))
		return false;
	if (!digest_is_set(&fetched.blob.digest)) {
		fail(err, FAULT_INPUT, "the mirror \"%s\" has no suite \"%s\"", source->mirror,
		     source->suite);
		return fail_hint(
			err,
			source->is_implied
				? "if this release has no such suite, set updates = false in [apt]"
				: "check the suite's name and the mirror's URL");
	}
	return (store_read(arena, fetcher->store, &fetched.blob.digest, MAX_RELEASE_SIZE, &message,
			   err) &&
		signature_split_cleartext(arena, message, &out->text, &signature, err) &&
		signature_verify(fetcher->store, mirror->keyring ?: DEBIAN_KEYRING, out->text,
				 signature, err) &&
		check_release(arena, mirror, source->suite, out, err)) ||
	       fail_within(err, "mirror \"%s\": %s", source->mirror, wanted.path);
}

bool release_find(const struct release *release, const char *path, struct blob *out)
{
	struct str list = deb822_get(release->text, "SHA256"), hash, size, name;

	while (str_next_word(&list, &hash) && str_next_word(&list, &size) &&
	       str_next_word(&list, &name))
		if (str_is(name, path))
			return digest_parse_hex(hash, &out->digest) &&
			       digest_is_set(&out->digest) && str_to_uint(size, 10, &out->size);
	return false;
}
