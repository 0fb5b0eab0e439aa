#include "mirrors/mirrors_file.h"

#include "base/text/path.h"
#include "base/text/text.h"
#include "oci/image/reference.h"

#define MOST_RETRIES 20

struct mirror mirror_defaults(void)
{
	return (struct mirror){ .check_valid_until = true, .max_size = 8 * GIB, .retries = 3 };
}

struct mirror *mirror_new(struct arena *arena, const struct mirror *shared, const char *name)
{
	struct mirror *mirror = arena_copy(arena, shared, sizeof(*shared));

	mirror->name = arena_strdup(arena, name);
	mirror->failing = arena_alloc(arena, sizeof(*mirror->failing));
	return mirror;
}

typedef bool url_reader(struct arena *arena, const char *folder, const char *text, struct url *out,
			struct error *err);

static bool is_plain(const struct url *url, struct error *err)
{
	if (url->user || url->password) {
		fail(err, FAULT_INPUT, "a URL may not hold credentials");
		return fail_hint(err, "use username with password_env, or token_env");
	}
	return streq(url->text, url->shown) ||
	       fail(err, FAULT_INPUT, "%s may not have a query, since paths are added to it",
		    url->shown);
}

bool mirror_parse_location(struct arena *arena, const char *folder, const char *text,
			   struct url *out, struct error *err)
{
	/* Otherwise a host without its scheme would pass for a folder. */
	if (*text != '/' && *text != '.' && !strstr(text, ":/")) {
		fail(err, FAULT_INPUT, "expected a URL or a folder");
		return fail_hint(err, "begin a URL with https://, and a folder with / or ./");
	}
	return url_parse_location(arena, folder, text, out, err) && is_plain(out, err);
}

bool mirror_parse_host(struct arena *arena, const char *folder UNUSED, const char *text,
		       struct url *out, struct error *err)
{
	const char *separator = strstr(text, "://");
	struct str scheme = separator ? (struct str){ text, separator - text } : str_from("https");
	struct str rest = str_from(separator ? separator + 3 : text);
	bool is_wildcard = str_eat_prefix(&rest, "*.");

	if (!url_parse(arena, arena_printf(arena, "%.*s://%s", STR_ARG(scheme), rest.ptr), out,
		       err) ||
	    !is_plain(out, err))
		return false;
	if (url_is_file(out) || strchr(out->host, '*'))
		return fail(err, FAULT_INPUT, "expected HOST, HOST:PORT, *.DOMAIN or a URL prefix");
	if (is_wildcard) {
		out->host = arena_printf(arena, "*.%s", out->host);
		out->text = out->shown =
			arena_printf(arena, "%s%s", url_origin(arena, out), out->path);
	}
	return true;
}

bool mirror_add_replaced(struct arena *arena, struct mirror *mirror, const char *text,
			 struct error *err)
{
	struct str prefix = str_from(text);
	struct reference image;
	struct url url;

	if (strstr(text, "://")) {
		if (!url_parse(arena, text, &url, err) || !is_plain(&url, err))
			return false;
		vec_push(arena, &mirror->replaces, url);
		return !url_is_file(&url) || fail(err, FAULT_INPUT, "no step asks for a file: URL");
	}
	/* Two components, so that Docker Hub adds no "library/". */
	str_eat_suffix(&prefix, "/");
	if (!reference_parse(arena, arena_printf(arena, "%.*s/a/b", STR_ARG(prefix)), &image,
			     err)) {
		fail(err, FAULT_INPUT, "expected a URL prefix or REGISTRY[/PATH]");
		return fail_hint(err,
				 "write it like https://index.example.com/simple or docker.io");
	}
	if (reference_is_docker_hub(image.host))
		image.host = DOCKER_HUB;
	prefix = str_from(reference_repository(arena, &image));
	str_eat_suffix(&prefix, "/a/b");
	strings_push(arena, &mirror->registries, str_dup(arena, prefix));
	return true;
}

static bool read_replaces(struct arena *arena, const struct toml *value, void *mirror,
			  struct error *err)
{
	struct strings texts = { 0 };

	if (!toml_read_texts(arena, value, &texts, err))
		return false;
	vec_each (text, &texts)
		if (!mirror_add_replaced(arena, mirror, *text, err))
			return toml_fail_within(value, err);
	return true;
}

static bool read_urls(struct arena *arena, const struct toml *value, url_reader *parse,
		      struct urls *out, struct error *err)
{
	struct strings texts = { 0 };

	if (!toml_read_texts(arena, value, &texts, err))
		return false;
	vec_each (text, &texts) {
		struct url url;

		if (!parse(arena, path_parent(arena, value->file), *text, &url, err))
			return toml_fail_within(value, err);
		vec_push(arena, out, url);
	}
	return true;
}

static bool read_locations(struct arena *arena, const struct toml *value, void *out,
			   struct error *err)
{
	return read_urls(arena, value, mirror_parse_location, out, err);
}

bool mirrors_file_add_registry(struct arena *arena, struct mirrors_file *file, const char *text,
			       struct error *err)
{
	struct reference reference;

	strings_push(arena, &file->vendor_registries, text);
	return reference_parse_repository(arena, text, &reference, err);
}

static bool read_vendors(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	struct mirrors_file *file = out;
	struct strings texts = { 0 };

	if (!toml_read_texts(arena, value, &texts, err))
		return false;
	vec_each (text, &texts) {
		struct url url;

		if (starts_with(*text, VENDOR_REGISTRY_PREFIX)) {
			if (!mirrors_file_add_registry(arena, file, *text, err))
				return toml_fail_within(value, err);
			continue;
		}
		if (!mirror_parse_location(arena, path_parent(arena, value->file), *text, &url,
					   err))
			return toml_fail_within(value, err);
		vec_push(arena, &file->shared.vendors, url);
	}
	return true;
}

static bool read_hosts(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	return read_urls(arena, value, mirror_parse_host, out, err);
}

static bool read_local_path(struct arena *arena, const struct toml *value, void *out,
			    struct error *err)
{
	if (!toml_read_text(arena, value, out, err))
		return false;
	if (!*value->string) {
		toml_fail(value, err, "\"%s\" is empty", value->key);
		return fail_hint(err, "name a file, or drop the key");
	}
	*(const char **)out = path_join(arena, path_parent(arena, value->file), value->string);
	return true;
}

/* The value is not quoted, in case the secret itself was written here. */
static bool read_variable_name(struct arena *arena, const struct toml *value, void *out,
			       struct error *err)
{
	return toml_read_text(arena, value, out, err) &&
	       (consists_of(value->string, LETTERS DIGITS "_") ||
		toml_fail(value, err, "\"%s\" must be the name of an environment variable",
			  value->key));
}

static bool read_retries(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	return toml_read_uint(arena, value, out, err) &&
	       (value->integer <= MOST_RETRIES ||
		toml_fail(value, err, "\"retries\" may be at most %d", MOST_RETRIES));
}

/* The keys that may stand at the top, for every mirror, or in one mirror's table. */
#define SHARED_FIELDS(mirror)                                                 \
	{ "proxy", TOML_TEXT(&(mirror)->route.proxy) },                       \
		{ "ca_file", read_local_path, &(mirror)->route.ca_file },     \
		{ "timeout", TOML_DURATION(&(mirror)->route.stall_timeout) }, \
		{ "retries", read_retries, &(mirror)->retries },              \
	{                                                                     \
		"max_size", TOML_SIZE(&(mirror)->max_size)                    \
	}

static bool check_mirror(const struct toml *table, const struct mirror *mirror, struct error *err)
{
	if (!mirror->urls.len)
		return toml_fail(table, err, "the mirror \"%s\" has no URL", mirror->name);
	if (mirror->token_env && (mirror->username || mirror->password_env))
		return toml_fail(table, err,
				 "give token_env or username with password_env, not both");
	if (!mirror->username != !mirror->password_env)
		return toml_fail(table, err, "username and password_env go together");
	if (mirror->route.client_key && !mirror->route.client_cert)
		return toml_fail(table, err, "client_key needs client_cert");
	return mirror->max_size || toml_fail(table, err, "max_size may not be zero");
}

static bool parse_mirror(struct arena *arena, const struct toml *table, struct mirror *mirror,
			 struct error *err)
{
	const struct toml_field fields[] = {
		{ "urls", read_locations, &mirror->urls, .required = true },
		{ "hosts", read_hosts, &mirror->hosts },
		{ "replaces", read_replaces, mirror },
		{ "keyring", read_local_path, &mirror->keyring },
		{ "signer", TOML_ANY(&mirror->signer) },
		{ "check_valid_until", TOML_FLAG(&mirror->check_valid_until) },
		{ "token_env", read_variable_name, &mirror->token_env },
		{ "username", TOML_TEXT(&mirror->username) },
		{ "password_env", read_variable_name, &mirror->password_env },
		{ "client_cert", read_local_path, &mirror->route.client_cert },
		{ "client_key", read_local_path, &mirror->route.client_key },
		SHARED_FIELDS(mirror),
		{ 0 },
	};

	if (!toml_read(arena, table, fields, err))
		return false;
	mirror->http_proxy = mirror->route.proxy;
	return check_mirror(table, mirror, err);
}

/* Which of two mirrors answered would otherwise depend on their names. */
static const char *replaced_by_both(const struct mirror *a, const struct mirror *b)
{
	vec_each (prefix, &a->registries)
		if (strings_contain(&b->registries, *prefix))
			return *prefix;
	vec_each (prefix, &a->replaces)
		vec_each (other, &b->replaces)
			if (url_beneath(prefix, other) && url_beneath(other, prefix))
				return prefix->shown;
	return NULL;
}

bool mirrors_file_parse(struct arena *arena, const char *path, struct str text,
			struct mirrors_file *out, struct error *err)
{
	const struct toml *tables = &(struct toml){ 0 };
	struct toml document;
	const struct toml_field fields[] = {
		{ "vendor", read_vendors, out },
		{ "mirror", TOML_SUBTABLE(&tables) },
		SHARED_FIELDS(&out->shared),
		{ 0 },
	};

	*out = (struct mirrors_file){ mirror_defaults() };
	if (!toml_parse(arena, path, text, &document, err) ||
	    !toml_read(arena, &document, fields, err))
		return false;
	out->shared.source = path;
	out->shared.http_proxy = out->shared.route.proxy;
	vec_each (table, tables) {
		struct mirror *mirror = mirror_new(arena, &out->shared, table->key);

		if (!parse_mirror(arena, table, mirror, err))
			return false;
		vec_each (other, &out->mirrors)
			if (replaced_by_both(mirror, *other))
				return toml_fail(table, err, "\"%s\" and \"%s\" both replace %s",
						 (*other)->name, mirror->name,
						 replaced_by_both(mirror, *other));
		vec_push(arena, &out->mirrors, mirror);
	}
	return true;
}

bool mirrors_file_load(struct arena *arena, const char *path, struct mirrors_file *out,
		       struct error *err)
{
	struct str text;

	return text_read_file(arena, path, TOML_MAX_SIZE, &text, err) &&
	       mirrors_file_parse(arena, path, text, out, err);
}
