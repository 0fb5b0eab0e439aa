#include "mirrors/mirrors.h"

#include "base/encoding.h"
#include "base/path.h"
#include "base/toml.h"
#include "mirrors/adopt.h"

#include <pthread.h>

#define DEFAULT_MAX_SIZE (8 * GIB)

struct mirrors {
	const char *path;
	variable_lookup *variable;
	struct reporter *reporter;
	pthread_mutex_t mutex;
	struct arena *arena; /* used only under the mutex */
	VEC(struct mirror *) known;
};

static struct mirror *new_mirror(struct arena *arena, const char *name)
{
	struct mirror *mirror = arena_new(arena, struct mirror);

	*mirror = (struct mirror){ arena_strdup(arena, name), .check_valid_until = true,
				   .max_size = DEFAULT_MAX_SIZE };
	return mirror;
}

static bool read_local_path(struct arena *arena, const struct toml *value, void *out,
			    struct error *err)
{
	if (!toml_read_text(arena, value, out, err))
		return false;
	*(const char **)out = path_join(arena, path_parent(arena, value->file), value->string);
	return true;
}

static bool parse_mirror(struct arena *arena, const struct toml *table, struct mirror *mirror,
			 struct error *err)
{
	struct strings urls = { 0 };
	const struct toml_field fields[] = {
		{ "urls", TOML_TEXTS(&urls), .required = true },
		{ "hosts", TOML_TEXTS(&mirror->hosts) },
		{ "keyring", read_local_path, &mirror->keyring },
		{ "check_valid_until", TOML_FLAG(&mirror->check_valid_until) },
		{ "token_env", TOML_TEXT(&mirror->token_env) },
		{ "username", TOML_TEXT(&mirror->username) },
		{ "password_env", TOML_TEXT(&mirror->password_env) },
		{ "ca_file", read_local_path, &mirror->route.ca_file },
		{ "client_cert", read_local_path, &mirror->route.client_cert },
		{ "max_size", TOML_SIZE(&mirror->max_size) },
		{ 0 },
	};

	if (!toml_read(arena, table, fields, err))
		return false;
	vec_each (text, &urls) {
		struct url url;

		if (!url_parse(arena, *text, &url, err))
			return toml_fail_within(toml_get(table, "urls"), err);
		if (url.user) {
			toml_fail(toml_get(table, "urls"), err, "a URL may not hold credentials");
			return fail_hint(err, "use username with password_env, or token_env");
		}
		vec_push(arena, &mirror->urls, url);
	}
	return urls.len || toml_fail(table, err, "the mirror \"%s\" has no URL", mirror->name);
}

static bool load_file(struct arena *arena, struct mirrors *mirrors, struct error *err)
{
	const struct toml *tables = &(struct toml){ 0 };
	const char *proxy = NULL;
	struct toml document;
	const struct toml_field fields[] = {
		{ "proxy", TOML_TEXT(&proxy) },
		{ "mirror", TOML_SUBTABLE(&tables) },
		{ 0 },
	};

	if (!toml_load(arena, mirrors->path, &document, err) ||
	    !toml_read(arena, &document, fields, err))
		return false;
	vec_each (table, tables) {
		struct mirror *mirror = new_mirror(arena, table->key);

		mirror->source = mirrors->path;
		mirror->route.proxy = proxy;
		if (!parse_mirror(arena, table, mirror, err))
			return false;
		vec_push(arena, &mirrors->known, mirror);
	}
	return true;
}

bool mirrors_open(struct arena *arena, const char *path, variable_lookup *variable,
		  struct reporter *reporter, struct mirrors **out, struct error *err)
{
	*out = arena_new(arena, struct mirrors);
	**out = (struct mirrors){ path, variable, reporter, PTHREAD_MUTEX_INITIALIZER, arena };
	return !path || load_file(arena, *out, err);
}

bool mirrors_are_adopted(const struct mirrors *mirrors)
{
	return !mirrors->path;
}

static const struct mirror *find_or_adopt(struct mirrors *mirrors, const char *name)
{
	vec_each (mirror, &mirrors->known)
		if (streq((*mirror)->name, name))
			return *mirror;
	if (mirrors->path)
		return NULL;
	struct mirror *mirror = new_mirror(mirrors->arena, name);

	if (!adopt_mirror(mirrors->arena, mirrors->variable, mirror))
		return NULL;
	report(mirrors->reporter, REPORT_NOTE, "no mirrors file, so \"%s\" is adopted from %s: %s",
	       name, mirror->source, mirror->urls.items[0].text);
	vec_push(mirrors->arena, &mirrors->known, mirror);
	return mirror;
}

bool mirrors_find(struct mirrors *mirrors, const char *name, const struct mirror **out,
		  struct error *err)
{
	pthread_mutex_lock(&mirrors->mutex);
	*out = find_or_adopt(mirrors, name);
	pthread_mutex_unlock(&mirrors->mutex);
	if (*out)
		return true;
	if (mirrors->path)
		fail(err, FAULT_INPUT, "the mirror \"%s\" is not approved in %s", name,
		     mirrors->path);
	else
		fail(err, FAULT_INPUT,
		     "there is no mirrors file, and this machine's settings name no mirror \"%s\"",
		     name);
	return fail_hint(err, "approve one: imgbuild mirrors add %s https://mirror.example.com/%s",
			 name, name);
}

bool mirrors_authorization(struct arena *arena, const struct mirrors *mirrors,
			   const struct mirror *mirror, const char **out, struct error *err)
{
	const char *name = mirror->token_env ?: mirror->password_env;
	const char *secret = name ? mirrors->variable(name) : NULL;

	*out = NULL;
	if (!name)
		return true;
	if (!secret || !*secret || strpbrk(secret, "\r\n")) {
		fail(err, FAULT_INPUT, "the mirror \"%s\" needs a secret in the variable %s",
		     mirror->name, name);
		return fail_hint(err, "set %s, on one line", name);
	}
	const char *login = arena_printf(arena, "%s:%s", mirror->username ?: "", secret);

	*out = mirror->token_env
		       ? arena_printf(arena, "Bearer %s", secret)
		       : arena_printf(arena, "Basic %s", base64_encode(arena, str_from(login)));
	return true;
}
