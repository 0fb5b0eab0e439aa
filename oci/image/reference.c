#include "oci/image/reference.h"

#define MAX_PATH_LEN 255
#define MAX_TAG_LEN 128
#define MAX_PORT 65535

#define DOCKER_HUB_INDEX "index." DOCKER_HUB
#define DOCKER_HUB_API "registry-1." DOCKER_HUB

bool reference_is_tag(const char *text)
{
	return consists_of(text, LETTERS DIGITS "_.-") && !strchr(".-", *text) &&
	       strlen(text) <= MAX_TAG_LEN;
}

/* distribution-spec 1.1: words of [a-z0-9], joined by "/", ".", "_", "__" or dashes. */
bool reference_is_path(const char *path)
{
	struct str text = str_from(path);

	if (text.len > MAX_PATH_LEN)
		return false;
	while (str_take(&text, LOWERCASE DIGITS).len) {
		if (!text.len)
			return true;
		if (!str_take(&text, "-").len && !str_eat_prefix(&text, "__") &&
		    !str_eat_prefix(&text, "_") && !str_eat_prefix(&text, ".") &&
		    !str_eat_prefix(&text, "/"))
			return false;
	}
	return false;
}

static bool is_host(struct str text)
{
	uint64_t port;

	if (str_eat_prefix(&text, "[")) {
		if (!str_take(&text, DIGITS "abcdefABCDEF:").len || !str_eat_prefix(&text, "]"))
			return false;
	} else if (!str_take(&text, LETTERS DIGITS).len) {
		return false;
	} else {
		str_take(&text, LETTERS DIGITS ".-");
	}
	return !text.len || (str_eat_prefix(&text, ":") && str_to_uint(text, 10, &port) && port &&
			     port <= MAX_PORT);
}

bool reference_names_host(const char *text)
{
	struct str host, rest;

	return str_cut(str_from(text), '/', &host, &rest) && is_host(host) &&
	       (str_contains(host, ".") || str_contains(host, ":") ||
		str_is_nocase(host, "localhost"));
}

bool reference_is_docker_hub(const char *host)
{
	return streq(host, DOCKER_HUB) || streq(host, DOCKER_HUB_INDEX) ||
	       streq(host, DOCKER_HUB_API);
}

const char *reference_api_host(const char *host)
{
	return streq(host, DOCKER_HUB) ? DOCKER_HUB_API : host;
}

bool reference_parse_path(struct arena *arena, const char *text, struct reference *out,
			  struct error *err)
{
	struct str name, digest, path, tag;

	*out = (struct reference){ 0 };
	if (str_cut(str_from(text), '@', &name, &digest) &&
	    !digest_parse_name(digest, &out->digest))
		return fail(err, FAULT_INPUT,
			    "what follows \"@\" must be sha256: and 64 hexadecimal digits");
	if (str_cut(name, ':', &path, &tag))
		out->tag = str_dup(arena, tag);
	out->path = str_dup(arena, path);
	if (!reference_is_path(out->path)) {
		fail(err, FAULT_INPUT, "\"%s\" cannot be a repository's name", out->path);
		return fail_hint(err, "use lowercase letters and digits, joined by / . _ or -");
	}
	if (out->tag && !reference_is_tag(out->tag)) {
		fail(err, FAULT_INPUT, "\"%s\" cannot be a tag", out->tag);
		return fail_hint(err, "use up to %d letters, digits and _ . -", MAX_TAG_LEN);
	}
	return true;
}

/* Docker Hub keeps its official images, which are named without a namespace, under library/. */
static void set_host(struct arena *arena, struct str host, struct reference *reference)
{
	reference->host = lowercase(arena, host);
	if (reference_is_docker_hub(reference->host) && !strchr(reference->path, '/'))
		reference->path = arena_printf(arena, "library/%s", reference->path);
}

bool reference_parse(struct arena *arena, const char *text, struct reference *out,
		     struct error *err)
{
	struct str rest = str_from(text), host, path;

	str_eat_prefix(&rest, "docker://");
	str_cut(rest, '/', &host, &path);
	/* Neither is quoted, for it may hold a password. */
	if (str_contains(rest, "://") || (path.len && str_contains(host, "@"))) {
		fail(err, FAULT_INPUT, "a registry reference holds neither a scheme nor a login");
		return fail_hint(err, "write HOST/PATH:TAG; --plain-http turns TLS off, and "
				      "`docker login HOST` saves a login");
	}
	if (!reference_names_host(rest.ptr)) {
		fail(err, FAULT_INPUT, "\"%s\" names no registry", text);
		return fail_hint(err,
				 "start with its host, as in registry.example.com/team/app:1.0 "
				 "or " DOCKER_HUB "/debian:12");
	}
	if (!reference_parse_path(arena, path.ptr, out, err))
		return fail_within(err, "%s", text);
	set_host(arena, host, out);
	return true;
}

bool reference_parse_docker(struct arena *arena, const char *text, struct reference *out,
			    struct error *err)
{
	struct str first, rest;
	bool has_slash = str_cut(str_from(text), '/', &first, &rest);
	/* No namespace has a capital, so Docker takes such a word for a host. */
	bool has_capital = !str_is(first, lowercase(arena, first));

	if (has_slash && (reference_names_host(text) || strpbrk(str_dup(arena, first), ":@"))) {
		if (!reference_parse(arena, text, out, err))
			return false;
		if (streq(out->host, DOCKER_HUB_INDEX))
			out->host = DOCKER_HUB;
		return true;
	}
	bool has_host = has_slash && has_capital && is_host(first);

	if (!reference_parse_path(arena, has_host ? rest.ptr : text, out, err))
		return fail_within(err, "%s", text);
	set_host(arena, has_host ? first : str_from(DOCKER_HUB), out);
	return true;
}

const char *reference_repository(struct arena *arena, const struct reference *reference)
{
	return arena_printf(arena, "%s/%s", reference->host, reference->path);
}

const char *reference_target(struct arena *arena, const struct reference *reference)
{
	if (digest_is_set(&reference->digest))
		return arena_strdup(arena, digest_name(&reference->digest).text);
	return reference->tag ?: DEFAULT_TAG;
}

bool reference_parse_repository(struct arena *arena, const char *text, struct reference *out,
				struct error *err)
{
	if (!reference_parse(arena, text, out, err))
		return false;
	if (!out->tag && !digest_is_set(&out->digest))
		return true;
	fail(err, FAULT_USAGE, "%s names an image, where a whole repository is needed", text);
	return fail_hint(err, "leave out the tag or digest: %s", reference_repository(arena, out));
}
