#include "builder/inputs/npm/resolve/registry.h"

#include "base/json/json.h"
#include "base/text/encoding.h"
#include "base/text/path.h"
#include "builder/inputs/git/pinning.h"
#include "sbom/metadata/npm.h"

#define MAX_INDEX_SIZE (256 * MIB)
#define ACCEPT_ABBREVIATED "application/vnd.npm.install-v1+json, application/json;q=0.8, */*;q=0.1"

const char *npm_registry_path(struct arena *arena, const char *name, const char *version)
{
	return arena_printf(arena, "%s/-/%s-%s.tgz", name, path_name(name), version);
}

/* Packages from before 2017 have only a SHA-1, in hexadecimal. */
static const char *integrity_of(struct arena *arena, const cJSON *dist)
{
	char bytes[20];

	if (json_text(dist, "integrity") ||
	    !hex_read(str_from(json_text(dist, "shasum")), bytes, sizeof(bytes)))
		return arena_strdup(arena, json_text(dist, "integrity"));
	return arena_printf(arena, "sha1-%s",
			    base64_encode(arena, (struct str){ bytes, sizeof(bytes) }));
}

bool npm_registry_release(struct arena *arena, const struct fetcher *fetcher, const struct pin *pin,
			  struct npm_release *out, struct error *err)
{
	const struct fetch wanted = { pin->mirror, pin->name, .accept = ACCEPT_ABBREVIATED,
				      .optional = true, .max_size = MAX_INDEX_SIZE };
	AUTO(arena) scratch = { 0 };
	AUTO_JSON index = NULL;
	struct fetched fetched;
	struct str text;
	struct url link;

	*out = (struct npm_release){ 0 };
	if (!fetch(&scratch, fetcher, &wanted, &fetched, err))
		return false;
	if (!digest_is_set(&fetched.blob.digest))
		return true;
	if (!store_read(&scratch, fetcher->store, &fetched.blob.digest, MAX_INDEX_SIZE, &text, err))
		return false;
	if (!npm_manifest_parse(text, &index, err))
		return fail(err, FAULT_UNAVAILABLE,
			    "mirror \"%s\": %s is not an npm package's index", pin->mirror,
			    pin->name);
	const cJSON *dist = json_get(json_get(json_get(index, "versions"), pin->version), "dist");

	if (!json_text(dist, "tarball"))
		return true;
	if (!url_resolve(arena, fetched.url, json_text(dist, "tarball"), &link, err))
		return fail_within(err, "mirror \"%s\": the link to %s", pin->mirror, pin->name);
	*out = (struct npm_release){ integrity_of(arena, dist), link.text };
	return true;
}

bool npm_registry_download(const struct fetcher *fetcher, const struct pin *pin, struct blob *out,
			   struct error *err)
{
	struct fetch wanted = { pin->mirror, pin->path, .expected = pin->file };
	AUTO(error) unlisted = { 0 };
	AUTO(arena) scratch = { 0 };
	struct npm_release release;
	struct fetched fetched;

	if (!fetch(&scratch, fetcher, &wanted, &fetched, err)) {
		if (err->fault != FAULT_UNAVAILABLE ||
		    !npm_registry_release(&scratch, fetcher, pin, &release, &unlisted) ||
		    !release.link || ends_with(release.link, pin->path))
			return false;
		error_release(err);
		wanted = (struct fetch){ pin->mirror, .link = release.link, .expected = pin->file };
		if (!fetch(&scratch, fetcher, &wanted, &fetched, err))
			return false;
	}
	*out = fetched.blob;
	return true;
}

static bool has_hash(struct arena *arena, const char *integrity, const char *prefix,
		     struct str hash)
{
	for (struct str rest = str_from(integrity), word, stated; str_next_word(&rest, &word);)
		if (str_eat_prefix(&word, prefix) &&
		    base64_decode(arena, str_take_until(&word, "?"), &stated) &&
		    str_eq(stated, hash))
			return true;
	return false;
}

static bool compare_hash(const struct store *store, const struct blob *file, const char *integrity,
			 struct error *err)
{
	static const struct {
		const char *prefix;
		enum hash_kind kind;
	} strongest_first[] = { { "sha512-", HASH_SHA512 },
				{ "sha384-", HASH_SHA384 },
				{ "sha256-", HASH_SHA256 },
				{ "sha1-", HASH_SHA1 } };

	for (size_t i = 0; i < ARRAY_LEN(strongest_first); i++) {
		const char *prefix = strongest_first[i].prefix;
		AUTO(hasher) hasher = { strongest_first[i].kind };
		AUTO(arena) scratch = { 0 };

		if (!strstr(integrity, prefix))
			continue;
		if (!store_stream(store, file, hasher_sink(&hasher), err))
			return false;
		struct str hash = hasher_finish_raw(&scratch, &hasher);

		return has_hash(&scratch, integrity, prefix, hash) ||
		       fail(err, FAULT_REJECTED, "expected the integrity %s, got %s%s", integrity,
			    prefix, base64_encode(&scratch, hash));
	}
	return fail(err, FAULT_INPUT, "the integrity \"%s\" holds no hash that imgbuild knows",
		    integrity);
}

bool npm_integrity_check(const struct store *store, const struct blob *file, const char *integrity,
			 struct error *err)
{
	AUTO(hasher) hasher = { 0 };
	AUTO(arena) scratch = { 0 };
	struct str passed;

	hasher_add_text(&hasher, "npm integrity 1");
	hasher_add_text(&hasher, integrity);
	hasher_add_digest(&hasher, &file->digest);
	hasher_add_uint(&hasher, file->size);
	struct digest key = hasher_finish(&hasher);

	return store_load_record(&scratch, store, &key, &passed) ||
	       (compare_hash(store, file, integrity, err) &&
		store_save_record(store, &key, str_from("passed"), err));
}

bool npm_fetch_tarball(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	struct blob file;

	return pin_get(pin, "commit") ? git_fetch_archive(fetcher, pin, err)
				      : npm_registry_download(fetcher, pin, &file, err);
}
