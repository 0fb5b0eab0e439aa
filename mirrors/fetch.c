#include "mirrors/fetch.h"

#include "base/text/encoding.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "mirrors/lookup.h"
#include "mirrors/request.h"
#include "mirrors/retrieval.h"

struct download {
	const struct fetch *wanted;
	struct store_writer writer;
	struct hasher sha512;
	struct blob blob;
};

static void download_release(struct download *download)
{
	store_writer_release(&download->writer);
	hasher_release(&download->sha512);
	download->sha512 = (struct hasher){ HASH_SHA512 };
}

static bool download_write(void *context, const void *bytes, size_t len, struct error *err)
{
	struct download *download = context;

	if (download->wanted->sha512)
		hasher_update(&download->sha512, bytes, len);
	return store_write(&download->writer, bytes, len, err);
}

static void download_rewind(void *context)
{
	download_release(context);
}

/* Names the record of which blob has a SHA-512. */
static struct digest sha512_key(const char *sha512)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, "blob by SHA-512");
	hasher_add_text(&hasher, sha512);
	return hasher_finish(&hasher);
}

static bool download_finish(void *context, struct error *err)
{
	struct download *download = context;
	const struct digest *expected = &download->wanted->expected.digest;
	const char *sha512 = download->wanted->sha512;
	AUTO(arena) scratch = { 0 };

	if (!digest_is_set(expected))
		expected = NULL;
	if (!sha512)
		return store_commit(&download->writer, expected, &download->blob, err);
	const char *found = hex_encode(&scratch, hasher_finish_raw(&scratch, &download->sha512));
	struct digest key = sha512_key(sha512);

	if (!str_is_nocase(str_from(found), sha512))
		return fail(err, FAULT_REJECTED, "expected sha512:%s, got sha512:%s", sha512,
			    found);
	return store_commit(&download->writer, expected, &download->blob, err) &&
	       store_save_result(download->writer.store, &key, &download->blob, err);
}

static bool is_in_store(const struct store *store, const struct fetch *wanted, struct blob *out)
{
	const struct digest *digest = &wanted->expected.digest;
	AUTO(error) ignored = { 0 };

	if (digest_is_set(digest)) {
		out->digest = *digest;
		return store_has(store, digest) &&
		       store_blob_size(store, digest, &out->size, &ignored);
	}
	if (!wanted->sha512)
		return false;
	struct digest key = sha512_key(wanted->sha512);

	return store_load_result(store, &key, out);
}

static const char *encode_path(struct arena *arena, const char *path)
{
	return path ? percent_encode(arena, path + (*path == '/'), "/@:") : NULL;
}

static void add_sources(struct arena *arena, struct retrieval *retrieval,
			const struct fetch *wanted, const char *matched_path)
{
	const char *by_hash = NULL;

	if (digest_is_set(&wanted->expected.digest)) {
		by_hash = path_join(arena, VENDOR_FILES, digest_hex(&wanted->expected.digest).text);
		retrieval_add_vendors(arena, retrieval, by_hash);
	}
	if (wanted->url) {
		retrieval_add_match(arena, retrieval, matched_path, wanted->url);
		return;
	}
	if (wanted->link)
		vec_push(arena, &retrieval->sources, { wanted->link });
	retrieval_add_urls(arena, retrieval, encode_path(arena, wanted->path),
			   encode_path(arena, wanted->second_path) ?: by_hash);
}

static const char *describe(struct arena *arena, const struct fetch *wanted)
{
	struct str link = str_from(wanted->link ?: wanted->url);

	if (wanted->path)
		return wanted->second_path ?: wanted->path;
	return link.len ? path_name(str_dup(arena, str_take_until(&link, "?#")))
			: arena_strdup(arena, digest_name(&wanted->expected.digest).text);
}

static bool download(struct arena *arena, const struct fetcher *fetcher,
		     const struct mirror_match *match, const struct fetch *wanted,
		     struct fetched *out, struct error *err)
{
	const struct mirror *mirror = match->mirror;
	bool is_pinned = digest_is_set(&wanted->expected.digest) || wanted->sha512;
	AUTO(download) download = { wanted, { fetcher->store }, { HASH_SHA512 } };
	uint64_t size = wanted->expected.size ?: wanted->max_size ?: mirror->max_size;
	struct retrieval retrieval = {
		fetcher,
		mirror,
		.request = { .sink = { download_write, &download },
			     .max_size = size < mirror->max_size ? size : mirror->max_size,
			     /* An index page, unlike an archive, is the same however it is sent. */
			     .allows_compression = wanted->accept && !is_pinned },
		.first_url = wanted->first_url,
		.rewind = download_rewind,
		.finish = download_finish,
		.is_pinned = is_pinned,
	};
	struct retrieved result;

	if (wanted->expected.size > mirror->max_size) {
		fail(err, FAULT_REJECTED, "it is %s, which is over the limit",
		     size_format(wanted->expected.size).text);
		return fail_hint(err, "raise the mirror's max_size");
	}
	if (wanted->accept)
		strings_pushf(arena, &retrieval.request.headers, "Accept: %s", wanted->accept);
	add_sources(arena, &retrieval, wanted, match->path);
	if (!retrieval_run(arena, &retrieval, &result, err))
		return false;
	if (result.response.status / 100 == 2) {
		*out = (struct fetched){ download.blob, result.url };
		return true;
	}
	if (wanted->optional && status_is_missing(result.response.status))
		return true;
	if (wanted->optional && wanted->was_forbidden && result.response.status == 403) {
		*wanted->was_forbidden = true;
		return true;
	}
	fail_status(mirror, &result.response, err);
	error_set_detail(err, "%s", result.history);
	return false;
}

static bool choose_mirror(struct arena *arena, const struct fetcher *fetcher,
			  const struct fetch *wanted, struct mirror_match *out, struct error *err)
{
	bool is_pinned = digest_is_set(&wanted->expected.digest);
	struct url url;

	if (!wanted->url)
		return (is_pinned ? mirrors_find_pinned : mirrors_find)(
			fetcher->mirrors, wanted->mirror, &out->mirror, err);
	if (!url_parse(arena, wanted->url, &url, err))
		return false;
	if (mirrors_match_url(arena, fetcher->mirrors, &url, out))
		return true;
	if (is_pinned && mirrors_have_vendor(fetcher->mirrors))
		return mirrors_find_pinned(fetcher->mirrors, VENDOR_MIRROR, &out->mirror, err);
	mirrors_fail_unmatched(&url, err);
	return request_log_refusal(fetcher, NULL, "GET", &url, err);
}

bool fetch(struct arena *arena, const struct fetcher *fetcher, const struct fetch *wanted,
	   struct fetched *out, struct error *err)
{
	const struct vendor_registries *vendors = fetcher->vendor_registries;
	bool is_vendored = vendors && digest_is_set(&wanted->expected.digest);
	AUTO(error) unvendored = { 0 };
	struct mirror_match match = { 0 };

	*out = (struct fetched){ 0 };
	if (is_in_store(fetcher->store, wanted, &out->blob))
		return true;
	if (is_vendored && vendors->get(vendors, fetcher, &wanted->expected, &unvendored)) {
		out->blob.digest = wanted->expected.digest;
		return store_blob_size(fetcher->store, &out->blob.digest, &out->blob.size, err);
	}
	out->blob = (struct blob){ 0 };
	if (!choose_mirror(arena, fetcher, wanted, &match, err))
		return false;
	const struct mirror *mirror = match.mirror;

	if (is_vendored && !mirror->urls.len && !mirror->vendors.len && !mirror->is_public_only) {
		error_move(err, &unvendored);
		return false;
	}
	if (download(arena, fetcher, &match, wanted, out, err))
		return true;

	/* A guess by hash alone means nothing to most servers, whatever they make of it. */
	if (wanted->optional && !wanted->path && !wanted->link && !wanted->url &&
	    err->fault != FAULT_SYSTEM && mirror->urls.len) {
		error_release(err);
		return true;
	}
	return fail_within(err, "mirror \"%s\": %s", mirror->name, describe(arena, wanted));
}

bool fetch_send(struct arena *arena, const struct fetcher *fetcher, const struct mirror *mirror,
		const struct http_request *request, struct http_response *out,
		const char **final_url, struct error *err)
{
	struct retrieval retrieval = { fetcher, mirror, .request = *request };
	struct retrieved result;

	vec_push(arena, &retrieval.sources, { request->url });
	bool answered = retrieval_run(arena, &retrieval, &result, err);

	*out = result.response;
	*final_url = result.url;
	return answered;
}
