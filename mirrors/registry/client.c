#include "mirrors/registry/client.h"

#include "mirrors/registry/access.h"

#define MAX_REDIRECTS 10
#define MAX_LOGINS 3 /* for one request: another thread's token may have too narrow a scope */

static bool send_logged_in(struct arena *arena, struct registry *registry,
			   const struct http_request *request, struct http_response *out,
			   struct error *err)
{
	const char *next = request->url;

	for (unsigned redirects = 0, challenges = 0; redirects <= MAX_REDIRECTS;) {
		unsigned logins;
		const char *authorization = registry_authorization(arena, registry, &logins);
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
		if (out->status != 401 || !is_own || challenges++ == MAX_LOGINS)
			return true;
		if (!registry_log_in(registry, out, logins, err))
			return false;
		if (streq(authorization, registry_authorization(arena, registry, &logins)))
			return true; /* there is nothing new to offer */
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

bool registry_put_manifest(struct arena *arena, struct registry *registry, const char *reference,
			   const char *media_type, struct str bytes, struct http_response *out,
			   struct error *err)
{
	const struct http_request request = {
		"PUT", arena_printf(arena, "manifests/%s", reference),
		STRINGS(arena_printf(arena, "Content-Type: %s", media_type)), .body = bytes
	};

	if (!registry_send(arena, registry, &request, REGISTRY_ATTEMPTS, out, err))
		return false;
	return out->status / 100 == 2 ||
	       registry_refuse(registry, out, arena_printf(arena, "write %s", reference), err);
}
