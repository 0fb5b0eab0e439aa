#include "mirrors/registry/access.h"

#include "base/text/encoding.h"

#include <stdio.h>

#define TOKEN_CHARACTERS LETTERS DIGITS "-._~+/=:"

const char *registry_authorization(struct arena *arena, struct registry *registry, unsigned *logins)
{
	struct registry_access *access = &registry->access;

	pthread_mutex_lock(&access->mutex);
	const char *copy = arena_strdup(arena, access->authorization);

	*logins = access->logins;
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
static struct strings widen_scopes(struct arena *arena, struct registry *registry,
				   const char *asked)
{
	char *kept = registry->access.scopes;
	const char *all =
		arena_printf(arena, "repository:%s:pull %s %s", registry->path, kept, asked ?: "");
	struct strings scopes = { 0 };

	for (struct str rest = str_from(all), scope; str_next_word(&rest, &scope);)
		strings_push(arena, &scopes, str_dup(arena, scope));
	strings_sort_unique(&scopes);
	snprintf(kept, REGISTRY_MAX_SCOPES_SIZE, "%s", strings_join(arena, &scopes, " "));
	return scopes;
}

static void add_parameter(struct arena *arena, struct strings *form, const char *name,
			  const char *value)
{
	if (value)
		strings_pushf(arena, form, "%s=%s", name, percent_encode(arena, value, ""));
}

/* A password goes with a GET, and a refresh token in an OAuth 2 form. */
static struct http_request token_request(struct arena *arena,
					 const struct registry_challenge *challenge,
					 const struct strings *scopes, const char *refresh_token)
{
	struct strings form = { 0 };

	add_parameter(arena, &form, "service", challenge->service);
	if (!refresh_token) {
		vec_each (scope, scopes)
			add_parameter(arena, &form, "scope", *scope);
		return (struct http_request){ .url = arena_printf(
						      arena, "%s%c%s", challenge->realm,
						      strchr(challenge->realm, '?') ? '&' : '?',
						      strings_join(arena, &form, "&")) };
	}
	add_parameter(arena, &form, "scope", strings_join(arena, scopes, " "));
	add_parameter(arena, &form, "client_id", "imgbuild");
	add_parameter(arena, &form, "grant_type", "refresh_token");
	add_parameter(arena, &form, "refresh_token", refresh_token);
	return (struct http_request){ "POST", challenge->realm,
				      .body = str_from(strings_join(arena, &form, "&")) };
}

static bool fetch_token(struct arena *arena, struct registry *registry,
			const struct registry_challenge *challenge,
			const struct registry_login *login, const char **out, struct error *err)
{
	struct strings scopes = widen_scopes(arena, registry, challenge->scope);
	struct http_request request =
		token_request(arena, challenge, &scopes, login->refresh_token);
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

static bool answer(struct registry *registry, const struct http_response *refusal,
		   struct error *err)
{
	struct registry_access *access = &registry->access;
	struct registry_challenge challenge = { 0 };
	AUTO(arena) scratch = { 0 };
	struct registry_login login;

	vec_each (header, &refusal->headers)
		if (starts_with(*header, "www-authenticate="))
			registry_challenge_parse(&scratch, strchr(*header, '=') + 1, &challenge);
	if (!find_login(&scratch, registry, &login, err))
		return false;
	const char *authorization = login.authorization ?: "";

	snprintf(access->source, sizeof(access->source), "%s", login.source ?: "");
	if (challenge.realm && !starts_with(authorization, "Bearer ") &&
	    !fetch_token(&scratch, registry, &challenge, &login, &authorization, err))
		return false;
	if (strlen(authorization) >= sizeof(access->authorization))
		return fail(err, FAULT_INPUT, "the login for %s is too long", registry->host);
	snprintf(access->authorization, sizeof(access->authorization), "%s", authorization);
	access->logins++;
	return true;
}

bool registry_log_in(struct registry *registry, const struct http_response *refusal,
		     unsigned logins, struct error *err)
{
	pthread_mutex_lock(&registry->access.mutex);
	bool answered = registry->access.logins != logins || answer(registry, refusal, err);

	pthread_mutex_unlock(&registry->access.mutex);
	return answered;
}
