#include "base/io/file.h"
#include "base/text/path.h"
#include "mirrors/registry/attach.h"
#include "mirrors/registry/client.h"
#include "mirrors/registry/referrers.h"
#include "mirrors/registry/upload.h"

static bool is_document(const struct descriptor *what)
{
	return descriptor_is_manifest(what) || descriptor_is_index(what);
}

static const char *content_path(struct arena *arena, const struct descriptor *what)
{
	return arena_printf(arena, "%s/%s", is_document(what) ? "manifests" : "blobs",
			    digest_name(&what->blob.digest).text);
}

static bool resolve(struct arena *arena, struct repository *self, const char *reference,
		    struct descriptor *out, struct error *err)
{
	const char *name = reference ?: DEFAULT_TAG;
	struct str bytes;

	if (!registry_get_manifest(arena, (struct registry *)self, name, out, &bytes, err))
		return fail_within(err, "%s", self->name);
	/* Whatever was attached before a tag moved must be found after the tag was read. */
	if (!starts_with(name, "sha256:") && !starts_with(name, "sha256-"))
		registry_forget_tags((struct registry *)self);
	if (digest_is_set(&out->blob.digest))
		return true;
	fail(err, FAULT_INPUT, "%s holds no image named %s", self->name, name);
	err->reason = REASON_NO_SUCH_IMAGE;
	return false;
}

static bool read_content(struct repository *self, const struct descriptor *what, struct sink sink,
			 struct error *err)
{
	struct registry *registry = (struct registry *)self;
	AUTO(arena) scratch = { 0 };
	struct http_request request = { .url = content_path(&scratch, what),
					.sink = sink,
					.max_size = UINT64_MAX }; /* the caller's sink counts */
	struct http_response response;

	if (is_document(what))
		strings_push(&scratch, &request.headers, ACCEPT_MANIFESTS);
	if (!registry_send(&scratch, registry, &request, REGISTRY_ATTEMPTS, &response, err))
		return false;
	if (response.status == 404)
		return fail(err, FAULT_REJECTED, "the %s %s is missing",
			    is_document(what) ? "manifest" : "blob",
			    digest_name(&what->blob.digest).text);
	return response.status == 200 ||
	       registry_refuse(registry, &response, arena_printf(&scratch, "read %s", request.url),
			       err);
}

/* Only a shortcut, so any refusal means that the blob must be uploaded. */
static bool mount(struct arena *arena, struct registry *registry, const struct registry *origin,
		  const struct digest *digest)
{
	const struct http_request request = {
		"POST", arena_printf(arena, "blobs/uploads/?mount=%s&from=%s",
				     digest_name(digest).text, origin->path)
	};
	AUTO(error) ignored = { 0 };
	struct http_response response;

	return url_same_server(&registry->api, &origin->api) &&
	       registry_send(arena, registry, &request, 1, &response, &ignored) &&
	       response.status == 201;
}

static bool holds(struct repository *self, const struct repository *origin,
		  const struct descriptor *what, bool *out, struct error *err)
{
	struct registry *registry = (struct registry *)self;
	AUTO(arena) scratch = { 0 };

	if (!registry_has_blob(registry, &what->blob.digest, out, err))
		return fail_within(err, "%s", self->name);
	if (!*out && origin && origin->ops == self->ops)
		*out = mount(&scratch, registry, (const struct registry *)origin,
			     &what->blob.digest);
	return true;
}

static bool set_tag(struct repository *self, const struct store *store,
		    const struct descriptor *what, const char *tag, struct error *err)
{
	return registry_put_stored((struct registry *)self, store, what, tag, err) ||
	       fail_within(err, "%s", self->name);
}

static bool write_content(struct repository *self, const struct store *store,
			  const struct descriptor *what, struct error *err)
{
	bool is_there;

	if (is_document(what))
		return set_tag(self, store, what, digest_name(&what->blob.digest).text, err);
	if (!holds(self, NULL, what, &is_there, err))
		return false;
	return is_there || registry_upload((struct registry *)self, store, &what->blob, err) ||
	       fail_within(err, "%s", self->name);
}

static const struct repository_ops registry_ops = {
	.resolve = resolve,
	.read = read_content,
	.referrers = registry_referrers,
	.holds = holds,
	.write = write_content,
	.tag = set_tag,
	.attach = registry_attach,
};

struct registry *registry_new(struct arena *arena, const char *host, const char *path)
{
	struct registry *registry = arena_new(arena, struct registry);

	registry->repository =
		(struct repository){ &registry_ops, arena_printf(arena, "%s/%s", host, path),
				     true };
	registry->host = host;
	registry->path = path;
	registry->access.mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	registry->tags = (struct registry_tags){ .mutex = PTHREAD_MUTEX_INITIALIZER,
						 .arena = arena_new_child(arena) };
	return registry;
}

static bool set_scheme(struct arena *arena, struct registry *registry, const char *scheme,
		       struct error *err)
{
	return url_parse(arena,
			 arena_printf(arena, "%s://%s/v2/%s/", scheme,
				      reference_api_host(registry->host), registry->path),
			 &registry->api, err);
}

/* A server that wants TLS answers a plain request with 400, or hangs up. */
static bool answers_in_the_clear(struct arena *arena, const struct registry *registry)
{
	AUTO(error) ignored = { 0 };
	struct http_response response;
	struct url root;

	return url_resolve(arena, registry->api.text, "/v2/", &root, &ignored) &&
	       registry_exchange(arena, registry, &root, &(struct http_request){ 0 }, NULL,
				 &response, &ignored) &&
	       response.status != 400;
}

bool registry_open(struct arena *arena, const struct registry_settings *settings,
		   const struct reference *reference, struct repository **out, struct error *err)
{
	struct registry *registry = registry_new(arena, reference->host, reference->path);

	*out = &registry->repository;
	if (settings->offline)
		return fail(err, FAULT_UNAVAILABLE, "--offline forbids reaching %s",
			    registry->host);
	registry->settings = *settings;
	registry->access.wants_push = settings->will_write;
	vec_each (folder, &settings->trust_folders) {
		const char *file = arena_printf(arena, "%s/%s/ca.crt", *folder, registry->host);

		if (file_exists(file)) {
			registry->settings.route.ca_file = file;
			break;
		}
	}
	if (!set_scheme(arena, registry, "http", err))
		return false;
	if (settings->plain_http ||
	    (registry_is_loopback(&registry->api) && answers_in_the_clear(arena, registry)))
		return true;
	return set_scheme(arena, registry, "https", err);
}

bool registry_read_tag(struct arena *arena, struct repository *registry, const char *tag,
		       struct descriptor *out, struct str *bytes, struct error *err)
{
	return registry_get_manifest(arena, (struct registry *)registry, tag, out, bytes, err);
}
