#include "mirrors/fetch.h"

#include "base/encoding.h"
#include "base/path.h"
#include "mirrors/transfer.h"

struct download {
	struct store_writer writer;
	const struct digest *expected; /* or NULL */
	struct blob blob;
};

static void download_release(struct download *download)
{
	store_writer_release(&download->writer);
}

static bool download_write(void *context, const void *bytes, size_t len, struct error *err)
{
	return store_write(&((struct download *)context)->writer, bytes, len, err);
}

static void download_rewind(void *context)
{
	download_release(context);
}

static bool download_finish(void *context, struct error *err)
{
	struct download *download = context;

	return store_commit(&download->writer, download->expected, &download->blob, err);
}

static void add_sources(struct arena *arena, struct transfer *transfer, const struct fetch *wanted)
{
	const char *path = wanted->path, *by_hash = NULL;

	if (transfer->is_pinned) {
		by_hash = path_join(arena, VENDOR_FILES, digest_hex(&wanted->expected.digest).text);
		vec_each (vendor, &transfer->mirror->vendors)
			vec_push(arena, &transfer->sources,
				 { url_join(arena, vendor->text, by_hash) });
	}
	if (wanted->link)
		vec_push(arena, &transfer->sources, { wanted->link });
	if (path)
		path = percent_encode(arena, path + (*path == '/'), "/@:");
	transfer_add_urls(arena, transfer, path, by_hash);
}

static const char *describe(struct arena *arena, const struct fetch *wanted)
{
	struct str link = str_from(wanted->link);

	if (wanted->path)
		return wanted->path;
	return link.len ? path_name(str_dup(arena, str_take_until(&link, "?#")))
			: arena_strdup(arena, digest_name(&wanted->expected.digest).text);
}

static bool download(struct arena *arena, const struct fetcher *fetcher,
		     const struct mirror *mirror, const struct fetch *wanted, struct fetched *out,
		     struct error *err)
{
	bool is_pinned = digest_is_set(&wanted->expected.digest);
	AUTO(download) download = { { fetcher->store },
				    is_pinned ? &wanted->expected.digest : NULL };
	uint64_t size = wanted->expected.size ?: wanted->max_size ?: mirror->max_size;
	struct transfer transfer = {
		fetcher,
		mirror,
		.request = { .sink = { download_write, &download },
			     .max_size = size < mirror->max_size ? size : mirror->max_size,
			     /* An index page, unlike an archive, is the same however it is sent. */
			     .allows_compression = wanted->accept && !is_pinned },
		.rewind = download_rewind,
		.finish = download_finish,
		.is_pinned = is_pinned,
	};
	struct transferred result;

	if (wanted->accept)
		strings_pushf(arena, &transfer.request.headers, "Accept: %s", wanted->accept);
	add_sources(arena, &transfer, wanted);
	if (!transfer_run(arena, &transfer, &result, err))
		return false;
	if (result.response.status / 100 == 2) {
		*out = (struct fetched){ download.blob, result.url,
					 http_header(&result.response, "content-type") };
		return true;
	}
	if (wanted->optional && status_is_missing(result.response.status))
		return true;
	fail_status(mirror, &result.response, err);
	error_set_detail(err, "%s", result.history);
	return false;
}

bool fetch(struct arena *arena, const struct fetcher *fetcher, const struct fetch *wanted,
	   struct fetched *out, struct error *err)
{
	bool is_pinned = digest_is_set(&wanted->expected.digest);
	const struct mirror *mirror;

	*out = (struct fetched){ 0 };
	if (is_pinned && store_has(fetcher->store, &wanted->expected.digest)) {
		out->blob = wanted->expected;
		return true;
	}
	if (!(is_pinned ? mirrors_find_pinned : mirrors_find)(fetcher->mirrors, wanted->mirror,
							      &mirror, err))
		return false;
	if (download(arena, fetcher, mirror, wanted, out, err))
		return true;

	/* A guess by hash alone means nothing to most servers, whatever they make of it. */
	if (wanted->optional && !wanted->path && !wanted->link && err->fault != FAULT_SYSTEM &&
	    mirror->urls.len) {
		error_release(err);
		return true;
	}
	return fail_within(err, "mirror \"%s\": %s", mirror->name, describe(arena, wanted));
}

bool fetch_send(struct arena *arena, const struct fetcher *fetcher, const struct mirror *mirror,
		const struct http_request *request, struct http_response *out,
		const char **final_url, struct error *err)
{
	struct transfer transfer = { fetcher, mirror, .request = *request };
	struct transferred result;

	vec_push(arena, &transfer.sources, { request->url });
	bool answered = transfer_run(arena, &transfer, &result, err);

	*out = result.response;
	*final_url = result.url;
	return answered;
}
