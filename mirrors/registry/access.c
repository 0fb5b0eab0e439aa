#include "mirrors/registry/access.h"

#include "base/text/encoding.h"

#include <stdio.h>

#define TOKEN_CHARACTERS LETTERS DIGITS "-._~+/=:"

const char *registry_authorization(struct arena *arena, struct registry *registry,
				   unsigned *version)
{
	struct registry_access *access = &registry->access;

	pthread_mutex_lock(&access->mutex);
	const char *copy = arena_strdup(arena, access->authorization);

	*version = access->version;
	pthread_mutex_unlock(&access->mutex);
	return *copy ? copy : NULL;
}

static bool find_login(struct arena *arena, const struct registry *registry,
		       struct registry_login *out, struct error *err)
{
	if (!registry->mirror)
		return registry_login_find(arena, &registry->settings.login_files, registry->host,
					   registry->path, out, err);
	*out = (struct registry_login){ 0 };
	if (!mirrors_authorization(arena, registry->fetcher->mirrors, registry->mirror,
				   &out->authorization, err))
		return false;
	out->source = out->authorization ? registry->mirror->source : NULL;
	return true;
}

/* Scopes add up, so that threads which pull and push do not take each other's rights away. */
static bool add_scopes(struct arena *arena, struct registry *registry, const char *named)
{
	struct registry_access *access = &registry->access;
	const char *own = arena_printf(arena, "repository:%s:", registry->path);
	const char *all = arena_printf(arena, "%s %s", access->scopes, named ?: "");
	const char *before = arena_strdup(arena, access->scopes);
	struct strings scopes = { 0 };

	for (struct str rest = str_from(all), scope; str_next_word(&rest, &scope);) {
		const char *text = str_dup(arena, scope);
		const char *actions = starts_with(text, own) ? text + strlen(own) : "";

		if (strings_contain(&STRINGS("push", "pull,push", "push,pull"), actions))
			access->wants_push = true;
		else if (!streq(actions, "pull"))
			strings_push(arena, &scopes, text);
	}
	strings_sort_unique(&scopes);
	snprintf(access->scopes, sizeof(access->scopes), "%s", strings_join(arena, &scopes, " "));
	return !streq(before, access->scopes);
}

static struct strings scopes_to_ask_for(struct arena *arena, const struct registry *registry)
{
	struct strings scopes = { 0 };

	strings_pushf(arena, &scopes, "repository:%s:%s", registry->path,
		      registry->access.wants_push ? "pull,push" : "pull");
	for (struct str rest = str_from(registry->access.scopes), scope;
	     str_next_word(&rest, &scope);)
		strings_push(arena, &scopes, str_dup(arena, scope));
	return scopes;
}

static void add_parameter(struct arena *arena, struct strings *form, const char *name,
			  const char *value)
{
	if (value)
		strings_pushf(arena, form, "%s=%s", name, percent_encode(arena, value, ""));
}

/* A password goes with a GET, and a refresh token in an OAuth 2 form. */
static struct http_request token_request(struct arena *arena, const struct registry_access *access,
					 const struct strings *scopes, const char *refresh_token)
{
	struct strings form = { 0 };

	add_parameter(arena, &form, "service", *access->service ? access->service : NULL);
	if (!refresh_token) {
		vec_each (scope, scopes)
			add_parameter(arena, &form, "scope", *scope);
		return (struct http_request){ .url = arena_printf(
						      arena, "%s%c%s", access->realm,
						      strchr(access->realm, '?') ? '&' : '?',
						      strings_join(arena, &form, "&")) };
	}
	add_parameter(arena, &form, "scope", strings_join(arena, scopes, " "));
	add_parameter(arena, &form, "client_id", "imgbuild");
	add_parameter(arena, &form, "grant_type", "refresh_token");
	add_parameter(arena, &form, "refresh_token", refresh_token);
	return (struct http_request){ "POST", access->realm,
				      .body = str_from(strings_join(arena, &form, "&")) };
}

static bool fetch_token(struct arena *arena, struct registry *registry,
			const struct registry_login *login, const char **out, struct error *err)
{
	struct strings scopes = scopes_to_ask_for(arena, registry);
	struct http_request request =
		token_request(arena, &registry->access, &scopes, login->refresh_token);
	struct http_response response;
	AUTO_JSON answer = NULL;
	struct url url;

	if (!url_parse(arena, request.url, &url, err) ||
	    !registry_exchange(arena, registry, &url, &request,
			       login->refresh_token ? NULL : login->authorization, &response, err))
		return fail_within(err, "the registry's token service");
	if (response.status != 200)
		return registry_refuse(registry, &response, "log in", err);
	const char *token =
		json_parse(response.body, &answer, err)
			? json_text(answer, "token") ?: json_text(answer, "access_token")
			: NULL;

	if (!token || !consists_of(token, TOKEN_CHARACTERS))
		return fail(err, FAULT_INPUT, "the token service at %s sent no usable token",
			    url.host);
	*out = arena_printf(arena, "Bearer %s", token);
	return true;
}

/* A service may send the same token again with more rights behind it, so those count as a change.
 */
static bool renew(struct registry *registry, bool has_new_scopes, struct error *err)
{
	struct registry_access *access = &registry->access;
	AUTO(arena) scratch = { 0 };
	struct registry_login login;

	if (!find_login(&scratch, registry, &login, err))
		return false;
	const char *authorization = login.authorization ?: "";
	bool needs_token = *access->realm && !starts_with(authorization, "Bearer ");

	snprintf(access->source, sizeof(access->source), "%s", login.source ?: "");
	if (needs_token && !fetch_token(&scratch, registry, &login, &authorization, err))
		return false;
	if (strlen(authorization) >= sizeof(access->authorization))
		return fail(err, FAULT_INPUT, "the login for %s is too long", registry->host);
	has_new_scopes |= access->wants_push != access->asked_for_push;
	if ((needs_token && has_new_scopes) || !streq(authorization, access->authorization))
		access->version++;
	access->asked_for_push = access->wants_push;
	snprintf(access->authorization, sizeof(access->authorization), "%s", authorization);
	return true;
}

static bool answer(struct registry *registry, const struct http_response *refusal,
		   struct error *err)
{
	struct registry_access *access = &registry->access;
	struct registry_challenge challenge = { 0 };
	AUTO(arena) scratch = { 0 };

	vec_each (header, &refusal->headers)
		if (starts_with(*header, "www-authenticate="))
			registry_challenge_parse(&scratch, strchr(*header, '=') + 1, &challenge);
	const char *realm = challenge.realm ?: "", *service = challenge.service ?: "";

	if (strlen(realm) >= sizeof(access->realm) || strlen(service) >= sizeof(access->service))
		return fail(err, FAULT_INPUT, "the challenge from %s is too long", registry->host);
	snprintf(access->realm, sizeof(access->realm), "%s", realm);
	snprintf(access->service, sizeof(access->service), "%s", service);
	return renew(registry, add_scopes(&scratch, registry, challenge.scope), err);
}

bool registry_log_in(struct registry *registry, const struct http_response *refusal,
		     unsigned version, enum login_outcome *out, struct error *err)
{
	struct registry_access *access = &registry->access;
	bool answered = true;

	pthread_mutex_lock(&access->mutex);
	*out = LOGIN_BY_OTHER_THREAD;
	if (access->version == version) {
		answered = answer(registry, refusal, err);
		*out = access->version == version ? LOGIN_UNCHANGED : LOGIN_RENEWED;
	}
	pthread_mutex_unlock(&access->mutex);
	return answered;
}

bool registry_ask_for_push(struct registry *registry, struct error *err)
{
	struct registry_access *access = &registry->access;

	pthread_mutex_lock(&access->mutex);
	access->wants_push = true;
	bool is_ready = !*access->realm || access->asked_for_push || renew(registry, false, err);

	pthread_mutex_unlock(&access->mutex);
	return is_ready;
}
