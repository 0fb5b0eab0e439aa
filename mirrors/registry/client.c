#include "mirrors/registry/client.h"

#include "mirrors/registry/access.h"

#define MAX_REDIRECTS 10
#define MAX_LOGINS 3 /* that one request makes itself */

static bool send_logged_in(struct arena *arena, struct registry *registry,
			   const struct http_request *request, struct http_response *out,
			   struct error *err)
{
	const char *next = request->url;
	bool is_write = request->method && !streq(request->method, "HEAD");

	if (is_write && !registry_ask_for_push(registry, err))
		return false;
	for (unsigned redirects = 0, logins = 0; redirects <= MAX_REDIRECTS;) {
		unsigned version;
		const char *authorization = registry_authorization(arena, registry, &version);
		enum login_outcome outcome;
		struct url url;

		if (!url_resolve(arena, registry->api.text, next, &url, err))
			return false;
		bool is_own = url_same_server(&url, &registry->api);

		if (!registry_exchange(arena, registry, &url, request,
				       is_own ? authorization : NULL, out, err))
			return false;
		if (out->redirect) {
			next = out->redirect;
			redirects++;
			continue;
		}
		if (out->status != 401 || !is_own || logins == MAX_LOGINS)
			return true;
		if (!registry_log_in(registry, out, version, &outcome, err))
			return false;
		/* Asking may have renewed the rights behind the same token, so that is tried once.
		 */
		if (outcome == LOGIN_UNCHANGED && logins)
			return true;
		logins += outcome != LOGIN_BY_OTHER_THREAD;
	}
	return fail(err, FAULT_REJECTED, "the registry redirects more than %d times",
		    MAX_REDIRECTS);
}

/* Passes on only what earlier attempts did not. The caller's digest check covers the seam. */
struct resumption {
	struct sink output;
	uint64_t position, delivered;
};

static bool write_resumed(void *context, const void *bytes, size_t len, struct error *err)
{
	struct resumption *resumption = context;

	resumption->position += len;
	if (resumption->position <= resumption->delivered)
		return true;
	size_t fresh = resumption->position - resumption->delivered;

	resumption->delivered = resumption->position;
	return sink_write(resumption->output, (const char *)bytes + len - fresh, fresh, err);
}

bool registry_send(struct arena *arena, struct registry *registry,
		   const struct http_request *request, unsigned attempts, struct http_response *out,
		   struct error *err)
{
	struct resumption resumption = { request->sink };
	struct http_request resumable = *request;

	if (request->sink.write)
		resumable.sink = (struct sink){ write_resumed, &resumption };
	for (unsigned attempt = 1;; attempt++) {
		AUTO(error) failure = { 0 };

		*out = (struct http_response){ 0 };
		resumption.position = 0;
		bool answered = send_logged_in(arena, registry, &resumable, out, &failure);

		if (registry_should_retry(registry, attempt, attempts, out, &failure))
			continue;
		if (!answered)
			error_move(err, &failure);
		return answered;
	}
}

/* The document's own word is covered by its digest, so it counts for more than the header's. */
static bool describe(struct arena *arena, const struct http_response *response,
		     struct descriptor *out, struct error *err)
{
	struct str header = str_from(http_header(response, "content-type"));
	AUTO_JSON document = NULL;

	if (!json_parse(response->body, &document, err))
		return false;
	*out = (struct descriptor){
		.media_type = arena_strdup(arena, json_text(document, "mediaType"))
				      ?: str_dup(arena, str_take_until(&header, "; ")),
		.blob = { digest_of(response->body), response->body.len },
	};
	return true;
}

bool registry_get_manifest(struct arena *arena, struct registry *registry, const char *reference,
			   struct descriptor *out, struct str *bytes, struct error *err)
{
	const struct http_request request = { .url = arena_printf(arena, "manifests/%s", reference),
					      .headers = STRINGS(ACCEPT_MANIFESTS),
					      .max_size = DOCUMENT_MAX_SIZE };
	struct http_response response;
	struct digest named;

	*out = (struct descriptor){ 0 };
	if (!registry_send(arena, registry, &request, REGISTRY_ATTEMPTS, &response, err))
		return false;
	if (response.status == 404)
		return true;
	if (response.status != 200)
		return registry_refuse(registry, &response,
				       arena_printf(arena, "read %s", reference), err);
	struct digest found = digest_of(response.body);

	*bytes = response.body;
	if (digest_parse_name(str_from(reference), &named) && !digest_expect(&named, &found, err))
		return false;
	return describe(arena, &response, out, err) || fail_within(err, "manifest %s", reference);
}

static bool names_already(struct arena *arena, struct registry *registry, const char *reference,
			  const struct digest *digest, struct digest *other)
{
	AUTO(error) ignored = { 0 };
	struct descriptor found;
	struct str bytes;

	if (!registry_get_manifest(arena, registry, reference, &found, &bytes, &ignored))
		return false;
	*other = found.blob.digest;
	return digest_eq(other, digest);
}

/* Registries word an immutable tag in many ways, and some refuse even the digest that it has. */
static bool accept_refusal(struct arena *arena, struct registry *registry, const char *reference,
			   const struct digest *digest, const struct http_response *refusal,
			   struct error *err)
{
	struct digest other = { 0 };

	if (names_already(arena, registry, reference, digest, &other))
		return true;
	bool refused =
		registry_refuse(registry, refusal, arena_printf(arena, "write %s", reference), err);

	if (digest_is_set(&other) && refusal->status != 401 &&
	    !http_status_may_pass(refusal->status)) {
		error_set_detail(err, "the tag names %s, and may be immutable",
				 digest_name(&other).text);
		err->reason = err->reason ?: REASON_IMMUTABLE;
	}
	return refused;
}

bool registry_put_manifest(struct registry *registry, const char *reference, const char *media_type,
			   struct str bytes, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct http_request request = {
		.method = "PUT",
		.url = arena_printf(&scratch, "manifests/%s", reference),
		.headers = STRINGS(arena_printf(&scratch, "Content-Type: %s", media_type)),
		.body = bytes,
	};
	struct digest digest = digest_of(bytes), stored = digest;
	struct http_response response;
	bool answered =
		registry_send(&scratch, registry, &request, REGISTRY_ATTEMPTS, &response, err);

	registry_forget_tags(registry);
	if (!answered)
		return false;
	if (response.status / 100 != 2)
		return accept_refusal(&scratch, registry, reference, &digest, &response, err);
	digest_parse_name(str_from(http_header(&response, "docker-content-digest")), &stored);
	return digest_expect(&digest, &stored, err) ||
	       fail_within(err, "the registry changed the manifest that it stored as %s",
			   reference);
}

bool registry_put_stored(struct registry *registry, const struct store *store,
			 const struct descriptor *what, const char *reference, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str bytes;

	return store_read(&scratch, store, &what->blob.digest, DOCUMENT_MAX_SIZE, &bytes, err) &&
	       registry_put_manifest(registry, reference, what->media_type, bytes, err);
}
