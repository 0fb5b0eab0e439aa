#include "mirrors/mirrors_file.h"

#include "base/io/file.h"
#include "base/io/user_file.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "base/toml/toml.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>

#define MOST_RETRIES 20
#define NAME_CHARACTERS LETTERS DIGITS "-_"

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

static bool parse_location(struct arena *arena, const char *folder, const char *text,
			   struct url *out, struct error *err)
{
	/* Otherwise a host without its scheme would pass for a folder. */
	if (*text != '/' && *text != '.' && !strstr(text, ":/")) {
		fail(err, FAULT_INPUT, "expected a URL or a folder");
		return fail_hint(err, "begin a URL with https://, and a folder with / or ./");
	}
	return url_parse_location(arena, folder, text, out, err) && is_plain(out, err);
}

/* "host", "host:port", "*.domain", or any of them as a URL with a scheme and a path prefix. */
static bool parse_host(struct arena *arena, const char *folder UNUSED, const char *text,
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
	return read_urls(arena, value, parse_location, out, err);
}

static bool read_hosts(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	return read_urls(arena, value, parse_host, out, err);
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
		{ "keyring", read_local_path, &mirror->keyring },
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

static bool parse_file(struct arena *arena, const char *path, struct str text,
		       struct mirrors_file *out, struct error *err)
{
	const struct toml *tables = &(struct toml){ 0 };
	struct toml document;
	const struct toml_field fields[] = {
		{ "vendor", read_locations, &out->shared.vendors },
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
		vec_push(arena, &out->mirrors, mirror);
	}
	return true;
}

bool mirrors_file_load(struct arena *arena, const char *path, struct mirrors_file *out,
		       struct error *err)
{
	struct str text;

	return text_read_file(arena, path, TOML_MAX_SIZE, &text, err) &&
	       parse_file(arena, path, text, out, err);
}

static bool write_urls(struct buf *out, const char *key, const struct strings *texts,
		       url_reader *parse, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (!texts->len)
		return true;
	buf_printf(out, "%s = [", key);
	vec_each (text, texts) {
		struct url url;

		if (!parse(&scratch, ".", *text, &url, err))
			return false;
		buf_puts(out, text == texts->items ? "" : ", ");
		toml_write_string(out, url_is_file(&url) ? url.text : *text);
	}
	buf_puts(out, "]\n");
	return true;
}

static bool write_mirror(struct buf *out, const struct mirror_addition *addition, struct error *err)
{
	char keyring[PATH_MAX];

	if (!consists_of(addition->name, NAME_CHARACTERS))
		return fail(err, FAULT_INPUT,
			    "a mirror's name is made of letters, digits, - and _");
	buf_printf(out, "[mirror.%s]\n", addition->name);
	if (!write_urls(out, "urls", &addition->urls, parse_location, err) ||
	    !write_urls(out, "hosts", &addition->hosts, parse_host, err))
		return false;
	if (!addition->keyring)
		return true;
	if (!realpath(addition->keyring, keyring) || file_is_folder(keyring))
		return fail(err, FAULT_INPUT, "the keyring %s is not a file", addition->keyring);
	buf_puts(out, "keyring = ");
	toml_write_string(out, keyring);
	buf_putc(out, '\n');
	return true;
}

bool mirrors_file_add(const char *path, const struct mirror_addition *addition, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) table = { 0 };
	struct mirrors_file file;
	struct str old = str_from("");
	char real[PATH_MAX];

	/* A linked file is edited where it lies. */
	if (realpath(path, real))
		path = real;
	if (!write_mirror(&table, addition, err) ||
	    !folder_create(path_parent(&scratch, path), err))
		return false;
	AUTO_FD folder = open(path_parent(&scratch, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	flock(folder, LOCK_EX); /* or two additions at once would lose one */
	if ((file_exists(path) && !text_read_file(&scratch, path, TOML_MAX_SIZE, &old, err)) ||
	    !parse_file(&scratch, path, old, &file, err))
		return false;
	if (str_contains(str_from(arena_printf(&scratch, "\n%s\n\n", old.ptr)),
			 arena_printf(&scratch, "\n%s\n", table.data)))
		return true;
	vec_each (mirror, &file.mirrors)
		if (streq((*mirror)->name, addition->name)) {
			fail(err, FAULT_INPUT, "%s has a mirror \"%s\" already", path,
			     addition->name);
			return fail_hint(err, "edit its table there to change it");
		}
	const char *gap = !old.len ? "" : ends_with(old.ptr, "\n") ? "\n" : "\n\n";
	struct str text = str_from(arena_printf(&scratch, "%s%s%s", old.ptr, gap, table.data));

	return parse_file(&scratch, path, text, &file, err) && file_replace(path, text, err);
}
