#include "mirrors/registry/upload.h"

#include "base/io/file.h"
#include "base/text/units.h"
#include "mirrors/registry/client.h"

#include <inttypes.h>

#define OCTET_STREAM "Content-Type: application/octet-stream"
#define LARGEST_CHUNK (64 * MIB)
#define SMALLEST_CHUNK (64 * KIB)
#define BREAKS_BEFORE_CHUNKS 2

/* A registry hashes and moves the whole blob before it answers the last request. */
#define COMMIT_TIMEOUT_MS 60000
#define COMMITTED_BYTES_PER_MS (10 * KIB)

bool registry_has_blob(struct registry *registry, const struct digest *digest, bool *out,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct http_request request = {
		.method = "HEAD",
		.url = arena_printf(&scratch, "blobs/%s", digest_name(digest).text),
	};
	struct http_response response;

	if (!registry_send(&scratch, registry, &request, REGISTRY_ATTEMPTS, &response, err))
		return false;
	*out = response.status == 200;
	return true;
}

/* One attempt. An upload that broke off cannot be trusted to go on, so each opens a new one. */
struct upload {
	struct arena *arena;
	struct registry *registry;
	const struct blob *blob;
	int fd;
	struct url location;
	uint64_t smallest_chunk;
	uint64_t body_size;	       /* of the last request */
	bool is_committing;	       /* the last request was the one that ends the upload */
	struct http_response response; /* to it */
};

/* Sends a request that the registry must answer by saying where the upload goes on. */
static bool advance(struct upload *upload, const struct http_request *request, struct error *err)
{
	struct http_response *response = &upload->response;

	if (!registry_send(upload->arena, upload->registry, request, 1, response, err))
		return false;
	if (response->status / 100 != 2)
		return registry_refuse(upload->registry, response, "upload a blob", err);
	const char *location = http_header(response, "location");

	if (!location)
		return fail(err, FAULT_INPUT,
			    "cannot upload a blob: the registry names no Location");
	return url_resolve(upload->arena, upload->location.text, location, &upload->location, err);
}

static bool begin(struct upload *upload, struct error *err)
{
	uint64_t demanded;

	if (!url_resolve(upload->arena, upload->registry->api.text, "blobs/uploads/",
			 &upload->location, err) ||
	    !advance(upload,
		     &(struct http_request){ .method = "POST", .url = upload->location.text }, err))
		return false;
	if (str_to_uint(str_from(http_header(&upload->response, "oci-chunk-min-length")), 10,
			&demanded) &&
	    demanded > upload->smallest_chunk)
		upload->smallest_chunk = demanded;
	return true;
}

static bool send_chunk(struct upload *upload, uint64_t offset, uint64_t size, struct error *err)
{
	const char *range = arena_printf(upload->arena, "Content-Range: %" PRIu64 "-%" PRIu64,
					 offset, offset + size - 1);
	const struct http_request request = {
		.method = "PATCH",
		.url = upload->location.text,
		.headers = STRINGS(OCTET_STREAM, range),
		.file = &(struct extent){ .fd = upload->fd, .offset = offset, .size = size },
	};

	upload->body_size = size;
	return advance(upload, &request, err);
}

/* Ends the upload, with all of the blob or with none of it. */
static bool commit(struct upload *upload, uint64_t body_size, struct error *err)
{
	const char *location = upload->location.text;
	const struct http_route long_timeout = {
		.stall_timeout = COMMIT_TIMEOUT_MS + upload->blob->size / COMMITTED_BYTES_PER_MS,
	};
	const struct http_request request = {
		.method = "PUT",
		.url = arena_printf(upload->arena, "%s%cdigest=%s", location,
				    strchr(location, '?') ? '&' : '?',
				    digest_name(&upload->blob->digest).text),
		.headers = STRINGS(OCTET_STREAM),
		.route = &long_timeout,
		.file = &(struct extent){ .fd = upload->fd, .size = body_size },
	};

	upload->body_size = body_size;
	upload->is_committing = true;
	if (!registry_send(upload->arena, upload->registry, &request, 1, &upload->response, err))
		return false;
	return upload->response.status == 201 ||
	       registry_refuse(upload->registry, &upload->response, "upload a blob", err);
}

static bool try_upload(struct upload *upload, uint64_t chunk_size, struct error *err)
{
	uint64_t size = upload->blob->size;

	if (!begin(upload, err))
		return false;
	if (chunk_size && chunk_size < upload->smallest_chunk)
		chunk_size = upload->smallest_chunk;
	if (!chunk_size || size <= chunk_size)
		return commit(upload, size, err);
	for (uint64_t offset = 0; offset < size; offset += chunk_size)
		if (!send_chunk(upload, offset,
				size - offset < chunk_size ? size - offset : chunk_size, err))
			return false;
	return commit(upload, 0, err);
}

/* A power of two below the size that failed, as limits are; zero if it cannot get smaller. */
static uint64_t smaller_chunk(const struct upload *upload)
{
	uint64_t size = LARGEST_CHUNK;

	if (upload->body_size <= upload->smallest_chunk)
		return 0;
	while (size >= upload->body_size)
		size /= 2;
	report(upload->registry->settings.reporter, REPORT_DETAIL, "%s: uploading in chunks of %s",
	       upload->registry->host, size_format(size).text);
	return size;
}

/* A proxy or our own timeout may give up on a commit that the registry then finishes. */
static bool has_arrived(const struct upload *upload)
{
	AUTO(error) ignored = { 0 };
	bool is_there;

	return upload->is_committing &&
	       registry_has_blob(upload->registry, &upload->blob->digest, &is_there, &ignored) &&
	       is_there;
}

bool registry_upload(struct registry *registry, const struct store *store, const struct blob *blob,
		     struct error *err)
{
	uint64_t chunk_size = registry->chunk_size;
	AUTO_FD fd = -1;

	if (!store_open_blob(store, &blob->digest, &fd, err))
		return false;
	for (unsigned attempt = 1, breaks = 0;; error_release(err)) {
		AUTO(arena) scratch = { 0 };
		struct upload upload = { .arena = &scratch,
					 .registry = registry,
					 .blob = blob,
					 .fd = fd,
					 .smallest_chunk = SMALLEST_CHUNK };

		if (try_upload(&upload, chunk_size, err))
			return true;
		long status = upload.response.status;

		if (status == 413) {
			chunk_size = smaller_chunk(&upload);
			if (!chunk_size)
				return fail_hint(err, "raise the limit on a request's size in the "
						      "registry or its proxy");
			registry->chunk_size = chunk_size;
			continue;
		}
		/* A refusal is judged by its status, and a broken connection by its error. */
		bool is_refusal = status >= 400;
		bool retries = registry_should_retry(registry, attempt++, REGISTRY_ATTEMPTS,
						     &upload.response,
						     is_refusal ? &(struct error){ 0 } : err);

		if (has_arrived(&upload)) {
			error_release(err);
			return true;
		}
		if (!retries)
			return false;
		/* Some proxies cut off a request that is too large or too slow, without saying so.
		 */
		if ((!is_refusal || status == 502 || status == 504) &&
		    ++breaks >= BREAKS_BEFORE_CHUNKS)
			chunk_size = smaller_chunk(&upload) ?: chunk_size;
	}
}
